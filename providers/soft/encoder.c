/* The encoder's rare requests and refusals. */
#include "providers/soft/encoder.h"

#include <sched.h>

#include "providers/soft/post.h"

int soft_refuse_opcode(const char *call, const struct soft_qp *qp, uint32_t opcode)
{
	const char *type = vb_qp_type_name(qp->ibv.qp_type);

	if (opcode >= VB_ARRAY_SIZE(soft_opcodes) || !soft_opcodes[opcode].actions)
		return soft_refuse(EINVAL, call, qp, "opcode %d is none that a %s QP has",
				   (int)opcode, type);
	if (!(qp->device->opcodes >> opcode & 1))
		return soft_refuse(EINVAL, call, qp, "%s has no %s", soft_device_name(qp->device),
				   soft_opcode_name(opcode));
	if (qp->sq.opcodes >> opcode & 1)
		return soft_refuse(EOPNOTSUPP, call, qp,
				   "struct ibv_send_wr cannot describe %s; use ibv_wr_*",
				   soft_opcode_name(opcode));
	return soft_refuse(EINVAL, call, qp, "opcode %s is not allowed on a %s QP",
			   soft_opcode_name(opcode), type);
}

/* No completion is waiting or on its way, so polling would free nothing. */
static bool is_all_unsignalled(const struct soft_send_queue *queue)
{
	for (uint32_t request = queue->completed; request != queue->posted; request++) {
		if (soft_send_at(queue, request)->flags & IBV_SEND_SIGNALED)
			return false;
	}
	return queue->reported == queue->freed && queue->depth;
}

int soft_refuse_full(const char *call, const struct soft_qp *qp, uint32_t unposted)
{
	const struct soft_send_queue *queue = &qp->sq;

	if (unposted)
		return soft_refuse(ENOMEM, call, qp,
				   "the send queue is full: of its %u entries, this batch has "
				   "taken the %u that were free",
				   queue->depth, unposted);
	if (is_all_unsignalled(queue))
		return soft_refuse(ENOMEM, call, qp,
				   "the send queue is full of %u unsignalled requests; an entry is "
				   "freed only when a later signalled one is polled, so set "
				   "IBV_SEND_SIGNALED on at least one in every %u",
				   queue->depth, queue->depth);
	return soft_refuse(ENOMEM, call, qp,
			   "the send queue is full: of its %u entries, %u are in progress and %u "
			   "await the polling of a completion",
			   queue->depth, queue->posted - queue->completed,
			   queue->completed - queue->freed);
}

int soft_refuse_state(const char *call, const struct soft_qp *qp)
{
	if (qp->type == IBV_QPT_XRC_RECV)
		return soft_refuse(EINVAL, call, qp, "an XRC_RECV QP has no send queue");
	return soft_refuse(EINVAL, call, qp, "it is in %s; move it to RTS first",
			   vb_qp_state_name(qp->state));
}

/* The request keeps keys, not pointers: the window or region may be gone when its turn comes. */
static int encode_bind(const char *call, const struct soft_qp *qp, struct soft_send *send,
		       const struct ibv_send_wr *wr)
{
	const struct ibv_mw_bind_info *info = &wr->bind_mw.bind_info;
	struct ibv_mw *mw = wr->bind_mw.mw;

	if (!mw)
		return soft_refuse(EINVAL, call, qp, "the window to bind is NULL");
	if (!info->mr && info->length)
		return soft_refuse(EINVAL, call, qp, "bind_info.mr is NULL, but length is not 0");
	if (mw->context->device != qp->ibv.context->device ||
	    (info->mr && info->mr->context->device != mw->context->device))
		return soft_refuse(EINVAL, call, qp, "the window or region is another device's");
	if ((mw->type == IBV_MW_TYPE_1) != (call == soft_bind_call))
		return soft_refuse(EINVAL, call, qp,
				   "the window is of type %d: ibv_bind_mw binds type 1, and a work "
				   "request type 2",
				   mw->type);
	send->bind = (struct soft_bind){
		.address = info->addr,
		.length = info->length,
		.access = info->mw_access_flags,
		.region_key = info->mr ? info->mr->lkey : 0,
		.key = soft_window_key(mw, wr->bind_mw.rkey),
	};
	return 0;
}

static int check_flush(const char *call, const struct soft_qp *qp, const struct soft_send *send)
{
	uint8_t placement = (uint8_t)send->remote.swap;
	uint8_t selectivity = (uint8_t)(send->remote.swap >> 8);

	if (!placement || placement > (IBV_FLUSH_GLOBAL | IBV_FLUSH_PERSISTENT))
		return soft_refuse(EINVAL, call, qp,
				   "type is 0x%x; it must have IBV_FLUSH_GLOBAL, "
				   "IBV_FLUSH_PERSISTENT or both",
				   placement);
	if (selectivity > IBV_FLUSH_MR)
		return soft_refuse(EINVAL, call, qp,
				   "level is %u; it must be IBV_FLUSH_RANGE or IBV_FLUSH_MR",
				   selectivity);
	return 0;
}

int soft_encode_rare(const char *call, const struct soft_qp *qp, struct soft_send *send,
		     const struct ibv_send_wr *wr)
{
	if (send->actions & SOFT_BINDS)
		return encode_bind(call, qp, send, wr);
	if (send->actions & SOFT_FLUSHES)
		return check_flush(call, qp, send);
	if (send->actions & SOFT_STORES) {
		memcpy(send->sge, &send->remote.compare_add, sizeof(uint64_t));
		send->length = sizeof(uint64_t);
		send->flags |= IBV_SEND_INLINE;
	}
	return 0;
}

int soft_await_batch(const char *call, struct soft_qp *qp)
{
	if (qp->sq.builder == soft_thread())
		return soft_refuse(EINVAL, call, qp,
				   "this thread has called ibv_wr_start; complete or abort that "
				   "batch first");
	while (qp->sq.builder) {
		soft_unlock(qp->engine);
		sched_yield();
		soft_lock(qp->engine);
	}
	return 0;
}
