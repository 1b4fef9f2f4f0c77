/*
 * How XRC travels. An SRQ's number is one of its process's QP numbers, so a request goes straight
 * to that process, always through the ring. One for an SRQ that no process has goes to the sender's
 * own, which can judge it as well as any.
 */
#ifndef VB_SOFT_LOCAL_XRC_H
#define VB_SOFT_LOCAL_XRC_H

#include "providers/soft/local/qp.h"

/* A slot has no field for the SRQ's number. It takes that of the immediate data, if it is free. */
VB_INLINE bool local_xrc_number_in_body(uint16_t actions)
{
	return actions & (SOFT_IMMEDIATE | SOFT_INVALIDATES);
}

/*
 * A target is reset without emptying the rings of its SRQs' processes, so a request left in one
 * could pass for a later connection's. Its sender takes it back. The responder looks with the
 * target locked, which orders this before whatever reconnects that.
 */
VB_INLINE void local_xrc_recall(struct local_slot *slot)
{
	__atomic_store_n(&slot->request.kind, LOCAL_NOP, __ATOMIC_SEQ_CST);
}

VB_INLINE bool local_xrc_recalled(const struct local_slot *slot)
{
	return __atomic_load_n(&slot->request.kind, __ATOMIC_RELAXED) == LOCAL_NOP;
}

/* Is the SRQ in the process that the QP is sending to? */
bool local_xrc_stays(struct local_qp *qp, uint32_t srq_num);

/*
 * Turns a QP that awaits nothing to the process of its next request. If that leaves it without a
 * peer, it has paused or failed.
 */
void local_xrc_turn(struct local_qp *qp, uint32_t srq_num);

/* The QP's peer has ended, and its requests there are about to be abandoned. */
void local_xrc_lose(struct local_qp *qp);

/* As the link's resume op, for a target's responder. */
void local_xrc_resume(const struct soft_qp *responder);

#endif
