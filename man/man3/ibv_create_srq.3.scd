ibv_create_srq(3)

# NAME

ibv_create_srq, ibv_create_srq_ex, ibv_get_srq_num, ibv_destroy_srq - make and end a shared receive queue

# SYNOPSIS

```
#include <infiniband/verbs.h>

struct ibv_srq *
ibv_create_srq(struct ibv_pd *pd,
               struct ibv_srq_init_attr *srq_init_attr);
struct ibv_srq *ibv_create_srq_ex(struct ibv_context *context,
                                  struct ibv_srq_init_attr_ex *attr);
int ibv_get_srq_num(struct ibv_srq *srq, uint32_t *srq_num);
int ibv_destroy_srq(struct ibv_srq *srq);
```

# DESCRIPTION

A shared receive queue (SRQ) is one pool of receives for many QPs, so that
buffers grow with the traffic and not with the number of peers. A QP joins it at
creation, and *ibv_post_srq_recv*(3) fills it. A receive completes on the
_recv_cq_ of the QP that took it, with that QP's _qp_num_. So receives need not
complete in the order of posting.

*ibv_create_srq*() makes an SRQ for buffers in _pd_.

_srq_context_
	A pointer of the program's, kept in the SRQ.

_attr.max_wr_, _attr.max_sge_
	The number of entries, and the longest _sg_list_. Both are overwritten
	with what was granted.

_attr.srq_limit_
	Leave it 0. Set a limit with *ibv_modify_srq*(3), once receives are posted.

*ibv_create_srq_ex*() has those fields too, and reads each of these if its bit is
in _comp_mask_:

_pd_ (*IBV_SRQ_INIT_ATTR_PD*)
	Always required.

_srq_type_ (*IBV_SRQ_INIT_ATTR_TYPE*)
	*IBV_SRQT_BASIC*, the default; *IBV_SRQT_XRC*; or *IBV_SRQT_TM*, for tag
	matching, which no provider has.

_xrcd_ (*IBV_SRQ_INIT_ATTR_XRCD*), _cq_ (*IBV_SRQ_INIT_ATTR_CQ*)
	An XRC SRQ needs both: its domain, and the CQ on which its receives
	complete. No QP joins it; senders name it.

_tm_cap_ (*IBV_SRQ_INIT_ATTR_TM*)
	The sizes of a tag-matching SRQ.

*ibv_get_srq_num*() stores the number by which senders name an XRC SRQ.

*ibv_destroy_srq*() drops the remaining receives, without completions. It blocks
until the asynchronous events that were read for the SRQ have been acknowledged.

# RETURN VALUE

The calls that create return the SRQ, or NULL with _errno_ set. The others return
0 or an errno value.

# ERRORS

*EINVAL*
	_max_wr_ is 0 or above the device's _max_srq_wr_, or _max_sge_ is above
	its _max_srq_sge_.

*EINVAL*
	A required pointer is NULL, lacks its bit or belongs to another context;
	_comp_mask_ has an undefined bit; or _srq_type_ is unknown.

*EOPNOTSUPP*
	The device has no SRQs of that type. For *ibv_get_srq_num*(), the SRQ is
	not an XRC one.

*ENOMEM*
	Memory is short, or _max_srq_ is reached. On an adapter, check
	*ulimit -l* as well.

*EBUSY*
	*ibv_destroy_srq*(): a QP still uses it.

*EIO*
	The adapter has been removed or has failed.

# NOTES

A QP that fails flushes only the receives that it had already taken, and then
raises *IBV_EVENT_QP_LAST_WQE_REACHED*. The rest stay for the other QPs.

soft0 allows 32,768 entries of 30 elements.

# EXAMPLE

```
#include <infiniband/verbs.h>

struct ibv_srq *make_pool(struct ibv_pd *pd)
{
    struct ibv_srq_init_attr init = {
        .attr = { .max_wr = 1024, .max_sge = 1 },
    };

    return ibv_create_srq(pd, &init);
}
```

# SEE ALSO

*ibv_create_qp*(3), *ibv_modify_srq*(3), *ibv_open_xrcd*(3),
*ibv_post_srq_recv*(3)
