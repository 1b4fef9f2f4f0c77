#include "providers/soft/local/halves.h"

#include <sched.h>

#include "providers/soft/local/numbers.h"

/* Several times what the largest half takes, so the peer has lost its core. */
#define PATIENCE (400 * VB_MICROSECOND)
/* The first offers to a sleeping peer only wake it. */
#define TRIES 4

static bool would_pay(const struct local_reach *reach)
{
	struct local_peer *peer = reach->peer;
	struct local_lending *lending = &peer->lending;

	if (lending->qp || peer->id == local_node.id || reach->qp->soft.type != IBV_QPT_RC)
		return false;
	local_peer_reclaim(peer);
	/* A peer that has not even seen the last offer is not looking. */
	if (!local_peer_has_consumed(peer, lending->position) && lending->misses)
		return false;
	return local_backoff_allows(&lending->backoff);
}

struct local_slot *local_halves_offer(const struct local_reach *reach, uint32_t offset,
				      struct iovec here)
{
	struct local_peer *peer = reach->peer;
	uint32_t data_at;
	struct local_slot *slot =
		would_pay(reach) ? local_outbox_claim(&peer->out, 0, &data_at) : NULL;

	if (!slot)
		return NULL;
	slot->request = (struct local_request){
		.kind = LOCAL_HALF,
		.target = reach->peer_qp_num,
		.cpu = (uint32_t)sched_getcpu(),
		.access = reach->access,
	};
	slot->body.half = (struct local_half_offer){
		.iova = reach->iova + offset,
		.address = (uintptr_t)here.iov_base,
		.key = reach->key,
		.length = (uint32_t)here.iov_len,
		.generation = reach->terms->generation,
		.state = LOCAL_HALF_OFFERED,
	};
	local_outbox_commit(&peer->out, slot, 0);
	peer->lending.position = peer->out.tail;
	local_peer_wake(peer);
	return slot;
}

/* Sets `*from` to the state that it finds instead. */
static bool change(struct local_slot *slot, uint32_t *from, enum local_half to)
{
	return __atomic_compare_exchange_n(&slot->body.half.state, from, to, false,
					   __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

static uint32_t await_copy(struct local_slot *offer)
{
	uint32_t state = LOCAL_HALF_TAKEN;
	uint64_t until = 0;

	for (uint32_t spins = 1; state == LOCAL_HALF_TAKEN; spins++) {
		if (spins % 64 == 0) {
			uint64_t now = vb_now();

			until = until ?: now + PATIENCE;
			if (now > until && change(offer, &state, LOCAL_HALF_AWAITED))
				return LOCAL_HALF_AWAITED;
		}
		vb_cpu_relax();
		state = __atomic_load_n(&offer->body.half.state, __ATOMIC_ACQUIRE);
	}
	return state;
}

enum local_half local_halves_collect(const struct local_reach *reach, struct local_slot *offer,
				     struct iovec here)
{
	struct local_lending *lending = &reach->peer->lending;
	uint32_t state = __atomic_load_n(&offer->body.half.state, __ATOMIC_ACQUIRE);

	if (state == LOCAL_HALF_OFFERED)
		change(offer, &state, LOCAL_HALF_LEFT);
	if (state == LOCAL_HALF_TAKEN)
		state = await_copy(offer);
	if (state == LOCAL_HALF_COPIED) {
		lending->misses = 0;
		lending->backoff.penalty = 0;
		return LOCAL_HALF_COPIED;
	}
	if (++lending->misses % TRIES == 0)
		local_backoff_punish(&lending->backoff);
	if (state != LOCAL_HALF_AWAITED)
		return LOCAL_HALF_LEFT;
	lending->qp = reach->qp;
	lending->memory = here;
	reach->qp->soft.pinned++;
	return LOCAL_HALF_AWAITED;
}

bool local_halves_settle(struct local_peer *peer, bool gone)
{
	struct local_qp *qp = peer->lending.qp;

	if (!qp || !(gone || local_peer_has_consumed(peer, peer->lending.position)))
		return false;
	peer->lending.qp = NULL;
	soft_qp_unpin(&qp->soft);
	return true;
}

/* Our end of the half, if the QP and the key allow it now; or NULL. */
static void *find_half(const struct local_peer *peer, const struct local_request *request,
		       const struct local_half_offer *half)
{
	const struct local_qp *qp = local_numbers_find(request->target);
	const struct soft_key *key;

	if (!qp || qp->peer != peer ||
	    atomic_load(&local_node.segment->generations[qp->gate]) != half->generation)
		return NULL;
	key = soft_keys_check(&local_node.engine.keys, half->key, qp->soft.pd_number, half->iova,
			      half->length, request->access | SOFT_KEY_PLAIN);
	return key && !key->dying ? soft_region_at(&key->region, half->iova) : NULL;
}

bool local_halves_take(struct local_peer *peer, struct local_slot *slot,
		       const struct local_request *request)
{
	const struct local_half_offer half = slot->body.half;
	uint32_t state = LOCAL_HALF_OFFERED;
	struct iovec here;
	bool copied;

	atomic_signal_fence(memory_order_seq_cst);
	/* On its core, we would only take turns with it. */
	if (half.state != LOCAL_HALF_OFFERED || half.length > LOCAL_CHUNK ||
	    request->cpu == (uint32_t)sched_getcpu())
		return false;
	here = (struct iovec){ find_half(peer, request, &half), half.length };
	if (!here.iov_base || !local_direct_possible(peer) || !local_peer_alive(peer) ||
	    !change(slot, &state, LOCAL_HALF_TAKEN))
		return false;
	copied = local_direct_call(peer, request->access != IBV_ACCESS_REMOTE_WRITE, &here, 1,
				   half.address, half.length);
	return __atomic_exchange_n(&slot->body.half.state,
				   copied ? LOCAL_HALF_COPIED : LOCAL_HALF_LEFT,
				   __ATOMIC_ACQ_REL) == LOCAL_HALF_AWAITED;
}
