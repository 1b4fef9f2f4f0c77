ibv_get_device_list(3)

# NAME

ibv_get_device_list, ibv_free_device_list - list the RDMA devices

# SYNOPSIS

```
#include <infiniband/verbs.h>

struct ibv_device **ibv_get_device_list(int *num_devices);
void ibv_free_device_list(struct ibv_device **list);
```

# DESCRIPTION

*ibv_get_device_list*() returns an array of devices that ends with NULL, and
stores their number in _num_devices_ unless that is NULL. The software devices
that *VERBENA_DEVICES* asks for come first. The kernel's follow, in the order of
their indices. Every call asks the kernel again, so a new list shows what was
plugged in, removed or renamed.

A kernel device is left out if it has no provider, if its provider lacks its ABI
version, or if it has no node in _/dev/infiniband_. With *VERBENA_LOG=warn* the
library says which.

The caller may read these fields of a *struct ibv_device*:

_name_
	Such as "mlx5_0" or "soft0".

_node_type_
	*IBV_NODE_CA* for InfiniBand and RoCE, *IBV_NODE_RNIC* for iWARP. See
	*ibv_node_type_str*(3).

_transport_type_
	*IBV_TRANSPORT_IB*, which includes RoCE, or *IBV_TRANSPORT_IWARP*.

_dev_name_
	The name of its node in _/dev/infiniband_.

_dev_path_, _ibdev_path_
	The sysfs directories of that node and of the device.

*ibv_free_device_list*() frees the array. It accepts NULL.

# RETURN VALUE

*ibv_get_device_list*() returns the array, or NULL with _errno_ set and a count
of 0. A host without devices gives an empty array, which must be freed too;
*verbena_last_error*(3) then says why it is empty.

# ERRORS

*EINVAL*
	*VERBENA_DEVICES* names an unknown kind, gives an argument to a kind that
	takes none, or has *none* beside other items. *local* is unknown where the
	software provider is not installed. Also, where a software device reads
	them, *VERBENA_COPY* is neither *auto* nor *ring*; *VERBENA_PTRACEABLE* or
	*VERBENA_IWARP_CRC* neither *on* nor *off*; or *VERBENA_FAULT* is not a list
	of faults.

*EACCES*
	soft0 is asked for, and the fabric directory belongs to another user, or
	grants any right to group or others.

*ENOENT*
	The providers' directory, _verbena_ beside the library, is missing; or the
	parent of the fabric directory is.

*ENODEV*
	*VERBENA_DEVICES* names a network interface that does not exist. One that is
	down gives a device whose port is down.

*ELIBACC*
	A device on an interface is asked for, and _libisal.so.2_ cannot be loaded.

*ENOMEM*, *EMFILE*, *ENFILE*
	Memory or descriptors are short.

Other failures to create or open the fabric directory, or to ask the kernel,
keep the system call's value. *verbena_last_error*(3) names the cause.

# NOTES

Verbena keeps every *struct ibv_device* for the life of the process. A program
that must also run on rdma-core opens the devices that it wants before it frees
the list.

These variables affect the list. A set-user-ID program ignores them.

*VERBENA_DEVICES*
	A list with commas. *local* adds soft0; *roce:*_netdev_ and *iwarp:*_netdev_
	add softroce0 and softiwarp0, and so on, on that network interface. *none*,
	or no value, adds nothing, and hides no kernel device.

*VERBENA_FABRIC*
	The directory through which soft0's processes meet; _/tmp/verbena-UID_ by
	default.

*SYSFS_PATH*
	Finds the kernel's devices in the sysfs under this root, not by netlink.
	They then come in the order of their names.

# EXAMPLE

```
#include <string.h>
#include <infiniband/verbs.h>

struct ibv_context *open_by_name(const char *name)
{
    struct ibv_device **list = ibv_get_device_list(NULL);
    struct ibv_context *context = NULL;

    if (!list)
        return NULL;
    for (int i = 0; list[i] && !context; i++) {
        if (!strcmp(ibv_get_device_name(list[i]), name))
            context = ibv_open_device(list[i]);
    }
    ibv_free_device_list(list);
    return context;
}
```

# SEE ALSO

*verbena*(1), *ibv_get_device_name*(3), *ibv_open_device*(3)
