/*
 * Latency is the time until the peer's cache line changes. So one short request that nothing holds
 * up goes first, straight from the program's description, and the books are done while it travels.
 * Nothing here refuses: whatever is unusual takes the send queue, and is judged there.
 */
#include "providers/soft/local/express.h"

#include "providers/soft/encoder.h"
#include "providers/soft/local/credits.h"
#include "providers/soft/local/direct.h"
#include "providers/soft/local/requests.h"
#include "providers/soft/post.h"

/* Beyond this, the copy is most of the time. */
#define LONGEST 1024U

/* One piece of data, or two as UCX gives a header and its payload. */
struct data {
	const char *first, *second;
	uint32_t first_length, length;
};

VB_INLINE bool is_clear(const struct local_qp *qp, const struct ibv_send_wr *wr)
{
	const struct soft_qp *soft = &qp->soft;
	const struct soft_send_queue *queue = &soft->sq;

	/* An XRC_RECV QP has no room, and is no struct local_qp. */
	return vb_likely(wr && !wr->next && wr->sg_list &&
			 queue->posted - queue->freed < queue->depth &&
			 queue->sent == queue->posted && !queue->builder &&
			 soft_requester_unhindered(soft) && soft->type == IBV_QPT_RC &&
			 !soft->tallied && qp->synced && qp->peer);
}

VB_INLINE bool find_data(const struct soft_qp *soft, const struct ibv_send_wr *wr,
			 struct data *data, int most_pieces)
{
	const struct ibv_sge *sge = wr->sg_list;
	const struct soft_key *key;

	if (vb_unlikely(wr->num_sge < 1 || wr->num_sge > most_pieces ||
			(uint32_t)wr->num_sge > soft->sq.max_sge || sge->length - 1 >= LONGEST))
		return false;
	*data = (struct data){ (const char *)(uintptr_t)sge->addr, NULL, sge->length, sge->length };
	if (wr->send_flags & IBV_SEND_INLINE) {
		if (wr->num_sge > 1 && sge[1].length) {
			data->second = (const char *)(uintptr_t)sge[1].addr;
			data->length += sge[1].length;
			if (vb_unlikely(!data->second || sge[1].length > LONGEST))
				return false;
		}
		return vb_likely(data->first && data->length <= soft->sq.max_inline);
	}
	key = soft_keys_check(&local_node.engine.keys, sge->lkey, soft->pd_number, sge->addr,
			      sge->length, SOFT_KEY_PLAIN);
	if (vb_unlikely(!key || wr->num_sge > 1))
		return false;
	data->first = soft_region_at(&key->region, sge->addr);
	return true;
}

VB_INLINE void fill(struct local_outbox *out, struct local_slot *slot, uint32_t data_at,
		    const struct data *data)
{
	uint8_t *to = slot->body.bytes;
	uint32_t rest = data->length - data->first_length;

	if (vb_likely(data->length <= LOCAL_INLINE_SEND)) {
		vb_copy_short(to, data->first, data->first_length);
		if (rest)
			vb_copy_short(to + data->first_length, data->second, rest);
		return;
	}
	to = &out->ring->arena[data_at];
	memcpy(to, data->first, data->first_length);
	if (rest)
		memcpy(to + data->first_length, data->second, rest);
	slot->body.transfer.offset = 0;
}

/* The request in the ring's last slot cannot complete yet, so it needs its entry after all. */
static VB_NOINLINE void enqueue(struct local_qp *qp, const struct ibv_send_wr *wr, bool eager)
{
	struct local_outbox *out = &qp->peer->out;
	struct local_shadow *shadow = local_shadow_at(out, out->tail - 1);
	struct soft_send *send = soft_post_admitted(&qp->soft, wr);

	local_request_remember(qp, shadow, send->actions, 0, 0);
	qp->soft.attr.sq_psn++;
	local_request_move_on(qp, send, false);
	if (eager)
		local_requests_doubt(qp, out->tail - 1);
	else
		local_request_await(qp, shadow);
}

VB_INLINE bool may_be_awaited(const struct local_qp *qp)
{
	return qp->in_flight < qp->window && !qp->fetches;
}

VB_INLINE bool put_send(struct local_qp *qp, const struct ibv_send_wr *wr)
{
	struct soft_qp *soft = &qp->soft;
	struct local_peer *peer = qp->peer;
	uint16_t epoch = local_epoch(peer->segment);
	bool eager = !qp->terms.no_credits;
	struct local_slot *slot;
	struct data data;
	uint32_t data_at;
	bool in_slot;

	if (vb_unlikely(!find_data(soft, wr, &data, 2) || !local_terms_hold(peer, &qp->terms)))
		return false;
	if (vb_unlikely(eager ? soft->sq.completed != soft->sq.posted ||
					!local_credits_cover(qp,
							     soft->sq.ordinal + qp->ordinal_offset,
							     data.length)
			      : !may_be_awaited(qp)))
		return false;
	in_slot = data.length <= LOCAL_INLINE_SEND;
	slot = local_outbox_claim(&peer->out, in_slot ? 0 : data.length, &data_at);
	if (vb_unlikely(!slot))
		return false;

	fill(&peer->out, slot, data_at, &data);
	slot->request.immediate = wr->imm_data;
	local_request_commit(qp, slot, IBV_QPT_RC, soft_opcodes[wr->opcode].actions,
			     LOCAL_FIRST | LOCAL_LAST | (in_slot ? LOCAL_INLINE : 0) |
				     (eager ? LOCAL_EAGER : LOCAL_NOTIFY) |
				     ((wr->send_flags & IBV_SEND_SOLICITED) ? LOCAL_SOLICITED : 0),
			     data.length, data_at);
	local_peer_wake(peer);

	if (eager && vb_likely(local_requests_are_safe(qp, epoch))) {
		soft->attr.sq_psn++;
		soft->sq.ordinal++;
		soft_requester_pass(soft, wr, IBV_WC_SEND, data.length);
	} else {
		enqueue(qp, wr, eager);
	}
	local_peer_make_room(peer);
	return true;
}

/* Behind requests that are in the ring, where a short write would go anyway. */
static VB_NOINLINE bool put_write(struct local_qp *qp, const struct ibv_send_wr *wr)
{
	struct local_peer *peer = qp->peer;
	struct local_slot *slot;
	struct data data;
	uint32_t data_at;

	if (vb_unlikely(!find_data(&qp->soft, wr, &data, 1) || data.length > LOCAL_INLINE_WRITE ||
			!may_be_awaited(qp) || !local_terms_hold(peer, &qp->terms)))
		return false;
	slot = local_outbox_claim(&peer->out, 0, &data_at);
	if (vb_unlikely(!slot))
		return false;
	vb_copy_short(slot->body.transfer.bytes, data.first, data.length);
	slot->body.transfer.address = wr->wr.rdma.remote_addr;
	slot->body.transfer.key = wr->wr.rdma.rkey;
	slot->body.transfer.length = data.length;
	local_request_commit(qp, slot, IBV_QPT_RC, SOFT_WRITES,
			     LOCAL_FIRST | LOCAL_LAST | LOCAL_INLINE | LOCAL_NOTIFY, data.length,
			     0);
	local_peer_wake(peer);
	enqueue(qp, wr, false);
	return true;
}

VB_INLINE bool write_mapped(struct local_qp *qp, const struct ibv_send_wr *wr)
{
	struct soft_qp *soft = &qp->soft;
	struct local_reach reach;
	struct local_place place;
	struct data data;
	bool mapped;

	/* Flags are written again and again. The line then comes while the rest is checked. */
	if (wr->wr.rdma.remote_addr == qp->last_written)
		vb_prefetch_for_write(qp->last_written_at);
	if (vb_unlikely(!local_direct_mapped(qp->peer, wr->wr.rdma.rkey) ||
			soft->sq.completed != soft->sq.posted || !find_data(soft, wr, &data, 1) ||
			!local_peer_has_consumed(qp->peer, qp->last_position)))
		return false;
	reach = local_reach_of(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr, data.length,
			       IBV_ACCESS_REMOTE_WRITE);
	mapped = local_direct_enter(&reach, 0, data.length, &place) && place.mapped;
	if (vb_likely(mapped))
		soft_store(place.mapped, data.first, data.length);
	local_direct_leave(&reach);
	if (vb_unlikely(!mapped))
		return false;
	qp->last_written = reach.iova;
	qp->last_written_at = place.mapped;
	soft_requester_pass(soft, wr, IBV_WC_RDMA_WRITE, data.length);
	return true;
}

VB_INLINE bool dispatch(struct local_qp *qp, const struct ibv_send_wr *wr)
{
	if (wr->opcode == IBV_WR_SEND || wr->opcode == IBV_WR_SEND_WITH_IMM)
		return put_send(qp, wr);
	if (vb_unlikely(wr->opcode != IBV_WR_RDMA_WRITE))
		return false;
	return qp->in_flight ? put_write(qp, wr) : write_mapped(qp, wr);
}

int local_post_send(struct ibv_qp *ibv, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	struct local_qp *qp = local_qp_of(soft_qp_of(ibv));

	soft_lock(&local_node.engine);
	if (vb_likely(is_clear(qp, wr) && dispatch(qp, wr))) {
		soft_unlock(&local_node.engine);
		return 0;
	}
	return soft_post_send_locked(ibv, wr, bad_wr);
}
