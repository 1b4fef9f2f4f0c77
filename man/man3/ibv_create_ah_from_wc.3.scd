ibv_create_ah_from_wc(3)

# NAME

ibv_create_ah_from_wc, ibv_init_ah_from_wc - address the sender of a datagram

# SYNOPSIS

```
#include <infiniband/verbs.h>

struct ibv_ah *ibv_create_ah_from_wc(struct ibv_pd *pd,
                                     struct ibv_wc *wc,
                                     struct ibv_grh *grh,
                                     uint8_t port_num);
int ibv_init_ah_from_wc(struct ibv_context *context,
                        uint8_t port_num, struct ibv_wc *wc,
                        struct ibv_grh *grh,
                        struct ibv_ah_attr *ah_attr);
```

# DESCRIPTION

These calls work out the way back from _wc_, the successful completion of a UD
receive on port _port_num_. *ibv_init_ah_from_wc*() stores it in _ah_attr_;
*ibv_create_ah_from_wc*() goes on to create a handle in _pd_. The reply also
needs the sender's QP number, _wc->src_qp_, and its Q_Key.

_grh_ points to the first 40 bytes of the receive buffer, at any alignment. It
is read only if _wc->wc_flags_ has *IBV_WC_GRH*, and may otherwise be NULL. For
RoCE v2 over IPv4 those bytes end with an IPv4 header, which the calls
recognise.

The address has the sender's LID and service level. With a routing header it
also has the sender's GID, traffic class and flow label, the index of the local
GID that the datagram was sent to, and a hop limit of 255.

# RETURN VALUE

*ibv_create_ah_from_wc*() returns the handle, or NULL with _errno_ set.

*ibv_init_ah_from_wc*() returns 0, or -1 with _errno_ set.

# ERRORS

*EINVAL*
	A pointer that is needed is NULL. With *IBV_WC_GRH*: the device has no such
	port, _grh_ holds no routing header, or the local GID's index is above 255.

*ENOENT*
	The datagram was sent to a GID that is not in the port's table. That is so
	for every multicast datagram: answer one with *ibv_create_ah*(3), taking
	_dgid_ from _grh->sgid_.

*ibv_create_ah_from_wc*() also has the errors of *ibv_create_ah*(3).
*verbena_last_error*(3) names the cause.

# SEE ALSO

*ibv_create_ah*(3), *ibv_poll_cq*(3), *ibv_post_recv*(3)
