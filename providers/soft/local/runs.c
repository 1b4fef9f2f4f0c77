#include "providers/soft/local/runs.h"

#include "providers/soft/arrival.h"
#include "providers/soft/local/credits.h"
#include "providers/soft/local/execute.h"
#include "providers/soft/local/numbers.h"
#include "providers/soft/local/reap.h"

/* How far ahead a run fetches its slots from the requester's cache. */
#define READ_AHEAD 4

/* The receiver of a whole RC send in good order, or NULL. */
VB_INLINE struct soft_qp *plain_receiver(const struct local_request *request)
{
	const uint8_t whole = LOCAL_FIRST | LOCAL_LAST;
	struct local_qp *qp = local_numbers_find(request->target);
	struct soft_qp *soft;

	if (vb_unlikely(request->kind != LOCAL_RC ||
			(request->actions & ~SOFT_IMMEDIATE) != SOFT_SENDS ||
			(request->flags & (whole | LOCAL_PULL)) != whole || !qp))
		return NULL;
	soft = &qp->soft;
	if (vb_unlikely(soft->type != IBV_QPT_RC || !local_is_receiving(soft) || !soft->contacted ||
			(request->source & SOFT_24_BITS) != qp->listens_to ||
			request->target >> 24 != soft->attr.path_mtu ||
			((request->psn ^ soft->attr.rq_psn) & SOFT_24_BITS) ||
			!((request->flags & LOCAL_EAGER) || soft->srq)))
		return NULL;
	return soft;
}

VB_INLINE bool follows(const volatile struct local_request *next, const struct local_request *first,
		       uint32_t after)
{
	return vb_likely(next->kind == LOCAL_RC && next->actions == first->actions &&
			 !((next->flags ^ first->flags) & ~LOCAL_NOTIFY) &&
			 next->target == first->target && next->source == first->source &&
			 next->psn == first->psn + after);
}

VB_INLINE bool add_arrival(struct soft_arrivals *run, const struct local_ring *ring,
			   const struct local_slot *slot, const struct local_request *first)
{
	const volatile struct local_request *request = &slot->request;
	struct soft_part part = {
		.actions = first->actions,
		.length = request->length,
		.data = slot->body.bytes,
		.service_level = first->source >> 24,
		.source_qp = first->source & SOFT_24_BITS,
		.immediate = request->immediate,
	};

	if (vb_unlikely(!(first->flags & LOCAL_INLINE) || part.length > LOCAL_INLINE_SEND)) {
		uint32_t data_at = request->data_at;

		if (vb_unlikely((first->flags & LOCAL_INLINE) || part.length > LOCAL_EAGER_MAX ||
				data_at > LOCAL_ARENA - part.length))
			return false;
		part.data = &ring->arena[data_at];
	}
	return soft_arrivals_add(run, &part);
}

/* Takes up to `most` like sends, and gives their flags; or 0 if the first is not plain. */
VB_INLINE uint8_t take_plain_sends(struct local_inbox *in, const struct local_slot *slot,
				   uint32_t most)
{
	const volatile struct local_request *request = &slot->request;
	const struct local_request first = {
		.kind = request->kind,
		.flags = request->flags,
		.target = request->target,
		.source = request->source,
		.psn = request->psn,
		.actions = request->actions,
	};
	struct soft_qp *qp = plain_receiver(&first);
	uint8_t flags = first.flags;
	struct soft_arrivals run;

	if (vb_unlikely(!qp || !soft_arrivals_start(&run, qp, most) ||
			!add_arrival(&run, in->ring, slot, &first)))
		return 0;
	while (most > 1 && run.count < run.room && (slot = local_inbox_peek_ahead(in, run.count))) {
		__builtin_prefetch(local_slot_at(in->ring, in->head + run.count + READ_AHEAD));
		if (!follows(&slot->request, &first, run.count) ||
		    !add_arrival(&run, in->ring, slot, &first))
			break;
		flags |= slot->request.flags;
	}
	soft_arrivals_end(&run, first.flags & LOCAL_SOLICITED);
	qp->attr.rq_psn += run.count;
	in->head += run.count;
	return flags;
}

/* `first` and `all_flags` say what this turn has consumed already. */
static VB_NOINLINE bool serve_runs(struct local_peer *peer, const struct local_goal *goal,
				   uint32_t first, uint8_t all_flags)
{
	struct local_inbox *in = &peer->in;
	const struct local_slot *slot;

	while (in->head - first < LOCAL_SLOTS && (slot = local_inbox_peek(in))) {
		uint32_t most = LOCAL_SLOTS - (in->head - first);
		uint8_t flags;

		/* A reply must not complete before the request that it answers. */
		if (peer->out.awaited) {
			local_reap(peer);
			most = 1;
		}
		if (vb_unlikely(peer->damaged))
			break;
		if (goal->cq)
			most = vb_min(most,
				      local_goal_is_met(goal) ? 1 : goal->wanted - goal->cq->count);
		flags = in->holding ? 0 : take_plain_sends(in, slot, most);
		if (vb_unlikely(!flags))
			return local_serve(peer, goal, first, all_flags & LOCAL_NOTIFY);
		all_flags |= flags;
		if (local_goal_is_met(goal))
			break;
	}
	if (all_flags)
		local_acknowledge(peer, all_flags & LOCAL_NOTIFY);
	return all_flags;
}

/* Latency is that of a lone send, which therefore pays for no loop. */
bool local_runs_serve(struct local_peer *peer, const struct local_goal *goal)
{
	struct local_inbox *in = &peer->in;
	const struct local_slot *slot = local_inbox_peek(in);
	uint8_t flags;

	/* We sent last, so a reply may follow. Its slot takes as long to come as it to be made. */
	if (in->our_tail != peer->out.tail) {
		in->our_tail = peer->out.tail;
		vb_prefetch_for_write(local_slot_at(peer->out.ring, peer->out.tail));
	}
	if (vb_unlikely(!slot || peer->out.awaited || peer->damaged || in->holding))
		return serve_runs(peer, goal, in->head, 0);
	flags = take_plain_sends(in, slot, 1);
	if (vb_unlikely(!flags))
		return local_serve(peer, goal, in->head, false);
	if (!local_goal_is_met(goal) && local_inbox_peek(in))
		return serve_runs(peer, goal, in->head - 1, flags);
	local_acknowledge(peer, flags & LOCAL_NOTIFY);
	return true;
}
