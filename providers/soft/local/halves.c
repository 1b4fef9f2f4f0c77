#include "providers/soft/local/halves.h"

#include <sched.h>

#include "providers/soft/local/numbers.h"
#include "providers/soft/local/placing.h"

/* Several times what the largest half takes, so the peer has lost its core. */
#define PATIENCE (400 * VB_MICROSECOND)
/* The first offers to a sleeping peer only wake it. */
#define TRIES 4
/* About the time that the owner would need to store the end itself. */
#define ENDING_SPINS 96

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
				      struct iovec here, bool end)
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
	local_outbox_commit(&peer->out, slot, end ? LOCAL_LAST : 0);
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

static bool is_busy(uint32_t state)
{
	return state >= LOCAL_HALF_TAKEN && state <= LOCAL_HALF_ENDING;
}

static uint32_t await_copy(struct local_slot *offer, uint32_t state)
{
	uint64_t until = 0;

	for (uint32_t spins = 1; is_busy(state); spins++) {
		if (spins % 64 == 0) {
			uint64_t now = vb_now();

			until = until ?: now + PATIENCE;
			if (now > until && change(offer, &state, LOCAL_HALF_AWAITED))
				return state == LOCAL_HALF_ENDING ? state : LOCAL_HALF_AWAITED;
		}
		vb_cpu_relax();
		state = state_of(offer);
	}
	return state == LOCAL_HALF_COPIED || state == LOCAL_HALF_UNENDED ? state : LOCAL_HALF_LEFT;
}

enum local_half local_halves_collect(const struct local_reach *reach, struct local_slot *offer,
				     struct iovec here, bool landed)
{
	struct local_lending *lending = &reach->peer->lending;
	uint32_t state = LOCAL_HALF_TAKEN;

	if (landed && reach->access == IBV_ACCESS_REMOTE_WRITE)
		change(offer, &state, LOCAL_HALF_LAST);
	else
		state = state_of(offer);
	if (state == LOCAL_HALF_OFFERED)
		change(offer, &state, LOCAL_HALF_LEFT);
	state = await_copy(offer, state);
	if (state != LOCAL_HALF_LEFT && state != LOCAL_HALF_AWAITED) {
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

/* True if the owner has stopped waiting. */
static bool finish(struct local_slot *slot, enum local_half state)
{
	return __atomic_exchange_n(&slot->body.half.state, state, __ATOMIC_ACQ_REL) ==
	       LOCAL_HALF_AWAITED;
}

/* Whoever is last stores the end, and we can do so more cheaply. It is waiting in `staging`. */
static bool end_write(struct local_peer *peer, struct local_slot *slot, struct local_qp *qp,
		      uint32_t key, char *end)
{
	bool owed_already = atomic_load_explicit(&local_node.debt, memory_order_relaxed) % 2;
	uint32_t state = LOCAL_HALF_LAST;

	for (int spin = 0; spin < ENDING_SPINS && state_of(slot) == LOCAL_HALF_TAKEN; spin++)
		vb_cpu_relax();
	if (!change(slot, &state, LOCAL_HALF_ENDING))
		return finish(slot, LOCAL_HALF_UNENDED);
	/* The program may exit as soon as it sees the end. */
	local_node_set_debt(true);
	if (local_place(&peer->in, end, peer->in.ring->staging, LOCAL_ENDING, true)) {
		/* An owner that has stopped waiting is answered through the ring, which pays it. */
		if (finish(slot, LOCAL_HALF_COPIED))
			return true;
		local_node_set_debt(owed_already);
		return false;
	}
	/* One that has stopped waiting takes the write for placed, unless the QP fails. */
	if (finish(slot, LOCAL_HALF_LEFT))
		soft_responder_fault(&qp->soft, key, end, LOCAL_ENDING);
	return true;
}

bool local_halves_take(struct local_peer *peer, struct local_slot *slot,
		       const struct local_request *request)
{
	const struct local_half_offer half = slot->body.half;
	struct local_qp *qp = local_numbers_find(request->target);
	bool inward = request->access == IBV_ACCESS_REMOTE_WRITE;
	uint32_t ending = inward && (request->flags & LOCAL_LAST) ? LOCAL_ENDING : 0;
	uint32_t state = LOCAL_HALF_OFFERED;
	struct iovec parts[2];
	char *here;

	atomic_signal_fence(memory_order_seq_cst);
	/* On its core, we would only take turns with it. */
	if (half.state != LOCAL_HALF_OFFERED || half.length > LOCAL_CHUNK ||
	    half.length < LOCAL_ENDING || request->cpu == (uint32_t)sched_getcpu())
		return false;
	here = find_half(peer, qp, request, &half);
	if (!here || !local_direct_possible(peer) || !local_peer_alive(peer) ||
	    !change(slot, &state, LOCAL_HALF_TAKEN))
		return false;
	parts[0] = (struct iovec){ here, half.length - ending };
	parts[1] = (struct iovec){ peer->in.ring->staging, ending };
	if (!local_direct_call(peer, !inward, parts, ending ? 2 : 1, half.address, half.length))
		return finish(slot, LOCAL_HALF_LEFT);
	return ending ? end_write(peer, slot, qp, half.key, here + parts[0].iov_len)
		      : finish(slot, LOCAL_HALF_COPIED);
}
