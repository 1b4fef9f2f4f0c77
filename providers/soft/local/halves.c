#include "providers/soft/local/halves.h"

#include <sched.h>

#include "providers/soft/local/numbers.h"

/* Several times what the largest half takes, so the peer has lost its core. */
#define PATIENCE (400 * VB_MICROSECOND)
/* The first offers to a sleeping peer only wake it. */
#define TRIES 4
/* Cores differ in speed, so the split moves. It does so rarely, as the data must change caches. */
#define STEPS 32
#define MOST_LEAN (STEPS / 4)
#define CLEAR_LEAD 32
/* What we copy, more than the peer, while the offer is on its way. */
#define HEAD_START (2 * 1024)

uint32_t local_halves_split(const struct local_peer *peer, uint64_t remote, uint32_t length)
{
	uint32_t ours = length / STEPS * (uint32_t)(STEPS / 2 + peer->lending.lean) + HEAD_START;

	/* The kernel copies by the page, and no cache line should be both sides'. */
	return (uint32_t)(((remote + ours) & ~4095ULL) - remote);
}

static void balance(struct local_lending *lending, bool peer_first)
{
	int step = peer_first ? -1 : 1;

	lending->lead = (int8_t)(lending->lead + step);
	if (lending->lead != step * CLEAR_LEAD)
		return;
	lending->lead = 0;
	if (lending->lean != step * MOST_LEAN)
		lending->lean = (int8_t)(lending->lean + step);
}

static bool would_pay(const struct local_reach *reach)
{
	struct local_peer *peer = reach->peer;
	struct local_lending *lending = &peer->lending;

	if (lending->qp || peer->id == local_node.id || reach->qp->soft.type != IBV_QPT_RC)
		return false;
	/* That costs a cache line, but a crowded ring would have the peer wake us. */
	if (peer->out.tail - peer->out.reaped >= LOCAL_SLOTS / 8)
		local_peer_reclaim(peer);
	/* A peer that has not even seen the last offer is not looking. */
	if (lending->misses && !local_peer_has_consumed(peer, lending->position))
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

static uint32_t state_of(const struct local_slot *slot)
{
	return __atomic_load_n(&slot->body.half.state, __ATOMIC_ACQUIRE);
}

static uint32_t await_copy(struct local_slot *offer, uint32_t state)
{
	uint64_t until = 0;

	for (uint32_t spins = 1; state == LOCAL_HALF_TAKEN; spins++) {
		if (spins % 64 == 0) {
			uint64_t now = vb_now();

			until = until ?: now + PATIENCE;
			if (now > until && change(offer, &state, LOCAL_HALF_AWAITED))
				return LOCAL_HALF_AWAITED;
		}
		vb_cpu_relax();
		state = state_of(offer);
	}
	return state == LOCAL_HALF_COPIED ? state : LOCAL_HALF_LEFT;
}

enum local_half local_halves_collect(const struct local_reach *reach, struct local_slot *offer,
				     struct iovec here)
{
	struct local_lending *lending = &reach->peer->lending;
	uint32_t state = state_of(offer);
	bool peer_first = state == LOCAL_HALF_COPIED;

	if (state == LOCAL_HALF_OFFERED)
		change(offer, &state, LOCAL_HALF_LEFT);
	state = await_copy(offer, state);
	if (state == LOCAL_HALF_COPIED) {
		balance(lending, peer_first);
		lending->misses = 0;
		lending->backoff.penalty = 0;
		return state;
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
static char *find_half(const struct local_peer *peer, const struct local_qp *qp,
		       const struct local_request *request, const struct local_half_offer *half)
{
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
	struct iovec here = { .iov_len = half.length };
	bool copied;

	atomic_signal_fence(memory_order_seq_cst);
	/* On its core, we would only take turns with it. */
	if (half.state != LOCAL_HALF_OFFERED || half.length > LOCAL_CHUNK ||
	    request->cpu == (uint32_t)sched_getcpu())
		return false;
	here.iov_base = find_half(peer, local_numbers_find(request->target), request, &half);
	if (!here.iov_base || !local_direct_possible(peer) || !local_peer_alive(peer) ||
	    !change(slot, &state, LOCAL_HALF_TAKEN))
		return false;
	copied = local_direct_call(peer, request->access != IBV_ACCESS_REMOTE_WRITE, &here, 1,
				   half.address, half.length);
	return __atomic_exchange_n(&slot->body.half.state,
				   copied ? LOCAL_HALF_COPIED : LOCAL_HALF_LEFT,
				   __ATOMIC_ACQ_REL) == LOCAL_HALF_AWAITED;
}
