ibv_create_ah(3)

# NAME

ibv_create_ah, ibv_destroy_ah - create and destroy an address handle

# SYNOPSIS

```
#include <infiniband/verbs.h>

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd,
                             struct ibv_ah_attr *attr);
int ibv_destroy_ah(struct ibv_ah *ah);
```

# DESCRIPTION

An address handle describes the path to a port or a multicast group. Each send
on a UD QP names one from the QP's PD. Creating one may be slow, so keep one for
each destination.

_attr_ has these fields. A connected QP takes the same structure in
*ibv_modify_qp*(3).

_port_num_
	The local port, counted from 1.

_dlid_
	The destination's LID. RoCE ignores it.

_sl_
	The service level, 0 to 15.

_src_path_bits_
	The low bits of the source LID, where the port has several.

_static_rate_
	An *enum ibv_rate* that limits the speed, or 0 for the port's own.

_is_global_
	Whether _grh_ is set, and packets carry a routing header. It is needed on
	RoCE, for multicast, between subnets, and on a port with
	*IBV_QPF_GRH_REQUIRED*.

_grh.dgid_
	The destination's GID.

_grh.sgid_index_
	The source's index in the port's GID table. On RoCE it also chooses the
	version and the interface, and must be of the same IP family as _dgid_.

_grh.hop_limit_, _grh.traffic_class_, _grh.flow_label_
	As in IPv6. Only the low 20 bits of the label are sent.

*ibv_destroy_ah*() destroys _ah_. Wait first for the completion of the sends
that name it.

# RETURN VALUE

*ibv_create_ah*() returns the handle, or NULL with _errno_ set. Success does not
show that the destination exists.

*ibv_destroy_ah*() returns 0 or an errno value.

# ERRORS

*EINVAL*
	An argument is NULL; the device has no such port; _is_global_ is 0 on a port
	that needs it; _sgid_index_ names no GID; or the two GIDs differ in IP
	family. soft0 and mlx5 also refuse an _sl_ above 15.

*ENODATA*
	The kernel found a gap in the table at _sgid_index_.

*ENETUNREACH*
	On RoCE, there is no route from the source to _dgid_.

*EHOSTUNREACH*, *ETIMEDOUT*
	On RoCE, the next hop does not answer. Learning this takes some seconds.

*EOPNOTSUPP*
	The device has no datagrams, as with iWARP.

*ENOMEM*
	The device's _max_ah_ is reached, or memory is short.

*EAGAIN*
	On a kernel device, a limit of the rdma cgroup (_rdma.max_) is reached.

*EIO*
	The adapter has been removed or has failed.

A kernel driver may give other values. *verbena_last_error*(3) names the cause.

# NOTES

On soft0 the port is 1 and _sgid_index_ is 0. All the processes of a fabric have
the same LID and GID.

softroce0 gives *EINVAL* for a gap in the table, and *ENETUNREACH* while its
port is down. It does not wait for the next hop.

# EXAMPLE

```
#include <infiniband/verbs.h>

/* Suits both InfiniBand and RoCE. */
struct ibv_ah *address(struct ibv_pd *pd, uint8_t gid_index,
                       uint16_t lid, union ibv_gid gid)
{
    struct ibv_ah_attr attr = {
        .port_num = 1,
        .dlid = lid,
        .is_global = 1,
        .grh = {
            .dgid = gid,
            .sgid_index = gid_index,
            .hop_limit = 64,
        },
    };

    return ibv_create_ah(pd, &attr);
}
```

# SEE ALSO

*ibv_create_ah_from_wc*(3), *ibv_post_send*(3), *ibv_query_gid*(3),
*ibv_query_port*(3), *ibv_rate_to_mbps*(3)
