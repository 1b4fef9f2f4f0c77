/*
 * The send queue, which is in the kernel. Much that an adapter would fail later, with a completion,
 * is refused here as it is posted. An entry is free once its request ends, polled or not.
 */
#include <errno.h>
#include <stdlib.h>

#include "tests/model/rdmavt/rdmavt.h"

#define LONGEST_MESSAGE (1ULL << 31)
#define PORT_MTU 4096

struct queued {
	struct vb_list node;
	struct request request;
};

static bool has_atomic_operand(const struct request *request)
{
	return request->count && request->list[0].length >= sizeof(uint64_t) &&
	       request->list[0].addr % sizeof(uint64_t) == 0;
}

static bool is_allowed(const struct qp *qp, const struct request *request)
{
	bool reliable = qp->type == IBV_QPT_RC;

	switch (request->opcode) {
	case IBV_WR_SEND:
	case IBV_WR_SEND_WITH_IMM:
		return true;
	case IBV_WR_RDMA_WRITE:
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		return qp->type != IBV_QPT_UD;
	case IBV_WR_SEND_WITH_INV:
		return reliable && device == &hfi1_device;
	case IBV_WR_RDMA_READ:
		return reliable && qp->attr.max_rd_atomic;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		return reliable && qp->attr.max_rd_atomic && has_atomic_operand(request);
	default:
		return false;
	}
}

static bool is_registered(const struct qp *qp, const struct ibv_sge *sge, unsigned access)
{
	const struct key *key = key_find(sge->lkey);

	return key && key->valid && key->value == sge->lkey && key->pd == qp->pd &&
	       (key->access & access) == access && sge->addr >= key->iova &&
	       sge->length <= key->length && sge->addr - key->iova <= key->length - sge->length;
}

static bool has_valid_data(const struct qp *qp, const struct request *request)
{
	/* The kernel goes by the opcode's value, which takes in SEND_WITH_INV. */
	unsigned access = request->opcode >= IBV_WR_RDMA_READ ? IBV_ACCESS_LOCAL_WRITE : 0;
	uint64_t length = 0;

	for (uint32_t i = 0; i < request->count; i++) {
		if (request->list[i].length && !is_registered(qp, &request->list[i], access))
			return false;
		length += request->list[i].length;
	}
	return length <= (qp->type == IBV_QPT_UD ? PORT_MTU : LONGEST_MESSAGE);
}

/* What the kernel has read of the command, in the host's byte order and without addresses. */
static void trace(const struct request *request)
{
	const struct ibv_ah_attr *path = &request->path;
	uint64_t words[14 + MODEL_MAX_SGE] = {
		request->cookie,    request->opcode,	  request->flags,
		request->immediate, request->rkey,	  request->key_to_invalidate,
		request->swap,	    request->compare_add, request->remote_qp,
		request->qkey,	    path->dlid,		  path->sl,
		path->is_global,    path->grh.flow_label,
	};
	size_t count = 14;

	for (uint32_t i = 0; i < request->count; i++)
		words[count++] = (uint64_t)request->list[i].lkey << 32 | request->list[i].length;
	trace_descriptor("send", words, count * sizeof(words[0]));
}

int rvt_post_send(struct qp *qp, const struct request *request)
{
	struct rvt_qp *own = qp->own;
	struct queued *queued;

	if (qp->attr.qp_state < IBV_QPS_RTS || request->count > qp->attr.cap.max_send_sge ||
	    !is_allowed(qp, request))
		return EINVAL;
	if (own->outstanding == qp->attr.cap.max_send_wr)
		return ENOMEM;
	if (!has_valid_data(qp, request))
		return EINVAL;
	trace(request);
	queued = allocate(sizeof(*queued));
	queued->request = *request;
	/* IBV_SEND_INLINE means nothing here: the data is read later, through its keys. */
	queued->request.flags &= IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED;
	vb_list_append(&own->sends, &queued->node);
	own->outstanding++;
	return 0;
}

bool rvt_next_request(struct qp *qp, struct request *request)
{
	struct rvt_qp *own = qp->own;
	struct queued *queued;

	if (vb_list_empty(&own->sends))
		return false;
	queued = vb_container_of(own->sends.next, struct queued, node);
	*request = queued->request;
	vb_list_remove(&queued->node);
	free(queued);
	return true;
}

void rvt_retire(struct qp *qp, uint64_t cookie VB_UNUSED)
{
	struct rvt_qp *own = qp->own;

	own->outstanding--;
}

void rvt_forget_sends(struct qp *qp)
{
	struct rvt_qp *own = qp->own;
	struct queued *queued, *spare;

	vb_list_for_each_safe(queued, spare, &own->sends, node)
		free(queued);
	vb_list_init(&own->sends);
	own->outstanding = 0;
}
