umad_get_ca_device_list(3)

# NAME

umad_get_ca_device_list, umad_sort_ca_device_list, umad_free_ca_device_list,
umad_get_cas_names - list the adapters

# SYNOPSIS

```
#include <infiniband/umad.h>

struct umad_device_node *umad_get_ca_device_list(void);
int umad_sort_ca_device_list(struct umad_device_node **head,
        size_t size);
void umad_free_ca_device_list(struct umad_device_node *head);
int umad_get_cas_names(char cas[][UMAD_CA_NAME_LEN], int max);
```

# DESCRIPTION

*umad_get_ca_device_list*() lists the channel adapters, switches and routers:
the kernel's in its own order, and then the software devices. Each node has
_next_ and _ca_name_. iWARP devices are left out.

*umad_sort_ca_device_list*() sorts a list by *strcmp*(3). _size_ is its length,
or 0 to have it counted. *umad_free_ca_device_list*() frees each node.

*umad_get_cas_names*() fills in up to _max_ names: the kernel's sorted, and then
the software devices. It leaves out a name of 20 bytes or more.

# RETURN VALUE

*umad_get_ca_device_list*() gives the first node. If it gives NULL, _errno_ is 0
when there is no device.

*umad_sort_ca_device_list*() gives 0 or a positive error. *umad_get_cas_names*()
gives the count, or -1 with _errno_ set.

# ERRORS

*EINVAL*
	_head_ or _cas_ is NULL, or _size_ is above 1 and is not the list's
	length.

*ENOMEM, EMFILE, ENFILE*
	Out of memory or descriptors.

*EACCES*
	/sys/class/infiniband cannot be listed.

# SEE ALSO

*umad_get_ca*(3), *umad*(7)
