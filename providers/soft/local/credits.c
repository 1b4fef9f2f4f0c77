#include "providers/soft/local/credits.h"

static void publish(const struct local_qp *qp)
{
	const union local_credits offer = {
		.from = (uint16_t)qp->valid_from,
		.to = (uint16_t)qp->soft.own_rq.offered,
		.length = qp->offered_length,
		.epoch = qp->offered_epoch,
	};

	/* The sender reads nothing that this guards, and its request comes after the lock. */
	atomic_store_explicit(&local_node.segment->credits[qp->gate], offer.word,
			      memory_order_relaxed);
}

static void restart(struct local_qp *qp, uint32_t counter)
{
	qp->soft.own_rq.offered = counter;
	qp->valid_from = counter;
	qp->shortest_at = counter;
	qp->offered_length = LOCAL_EAGER_MAX;
	qp->offered_epoch = local_epoch(local_node.segment);
}

void local_credits_clear(struct local_qp *qp)
{
	restart(qp, qp->soft.own_rq.posted);
	publish(qp);
}

/* Sets `*last` to a key that it has promised, if any. */
static VB_NOINLINE bool vouch(struct soft_qp *soft, const struct soft_recv *recv,
			      const struct soft_key **last)
{
	for (uint32_t i = 0; i < recv->sge_count; i++) {
		const struct ibv_sge *sge = &recv->sge[i];
		struct soft_key *key;

		if (!sge->length)
			continue;
		key = soft_keys_check(&soft->engine->keys, sge->lkey, soft->pd_number, sge->addr,
				      sge->length, IBV_ACCESS_LOCAL_WRITE | SOFT_KEY_PLAIN);
		if (vb_unlikely(!key || key->dying))
			return false;
		key->promised = true;
		*last = key;
	}
	return true;
}

VB_INLINE bool lies_in(const struct soft_recv *recv, const struct soft_key *key)
{
	return vb_likely(key && recv->sge_count == 1 && soft_key_holds(key, recv->sge));
}

VB_NOINLINE void local_credits_renew(struct local_qp *qp)
{
	struct soft_qp *soft = &qp->soft;
	const struct soft_recv_queue *queue = &soft->own_rq;
	const struct soft_key *last = NULL;

	/* All are checked again if a region has gone, or the receive that set the length has. */
	if (vb_unlikely(qp->offered_epoch != local_epoch(local_node.segment) ||
			(int32_t)(qp->shortest_at - queue->taken) < 0))
		restart(qp, queue->taken);

	for (uint32_t counter = qp->soft.own_rq.offered; counter != queue->posted; counter++) {
		const struct soft_recv *recv = soft_recv_at(queue, counter);
		uint32_t length = vb_min(recv->capacity, LOCAL_EAGER_MAX);

		if (!lies_in(recv, last) && vb_unlikely(!vouch(soft, recv, &last))) {
			qp->valid_from = counter + 1;
		} else if (length <= qp->offered_length) {
			qp->offered_length = (uint16_t)length;
			qp->shortest_at = counter;
		}
	}
	qp->soft.own_rq.offered = queue->posted;
	if ((int32_t)(qp->valid_from - queue->taken) < 0)
		qp->valid_from = queue->taken;
	publish(qp);
}

void local_credits_offer(struct soft_qp *soft)
{
	local_credits_renew(local_qp_of(soft));
}
