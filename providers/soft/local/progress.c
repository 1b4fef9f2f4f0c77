#include "providers/soft/local/progress.h"

#include "providers/soft/idle.h"
#include "providers/soft/local/halves.h"
#include "providers/soft/local/letters.h"
#include "providers/soft/local/pull.h"
#include "providers/soft/local/reap.h"
#include "providers/soft/local/serve.h"
#include "providers/soft/local/transmit.h"

/* The clock is read once in so many empty polls. */
#define TICK 32
/* A polling responder would have answered by now. */
#define LATE (50 * VB_MICROSECOND)

static struct soft_idle idle;

VB_INLINE bool has_business(const struct local_peer *peer)
{
	return peer->out.awaited || !vb_list_empty(&peer->waiting) ||
	       !vb_list_empty(&peer->letters) || peer->lending.qp || peer->pulled_qp;
}

static bool advance(struct local_peer *peer)
{
	bool worked = local_reap(peer);

	if (vb_unlikely(peer->lending.qp))
		worked |= local_halves_settle(peer, false);
	if (vb_unlikely(peer->pulled_qp))
		worked |= local_pull_settle(peer, false);
	if (vb_unlikely(!vb_list_empty(&peer->letters)))
		worked |= local_letters_flush(peer);
	if (!vb_list_empty(&peer->waiting))
		worked |= local_transmit_waiting(peer);
	return worked;
}

VB_INLINE bool visit(struct local_peer *peer, const struct local_goal *goal)
{
	bool worked = local_inbox_peek(&peer->in) && peer->serve(peer, goal);

	if (has_business(peer))
		worked |= advance(peer);
	return worked;
}

bool local_progress(bool wholly)
{
	const struct local_goal goal = { .wholly = wholly };
	bool worked = false;

	for (uint32_t i = 0; i < local_node.attached_count; i++)
		worked |= visit(local_node.attached[i], &goal);
	return worked;
}

void local_catch_up(struct soft_device *device VB_UNUSED, bool wholly)
{
	local_progress(wholly);
}

void local_progress_last(struct local_peer *peer)
{
	const struct local_goal goal = { .wholly = true };

	if (peer->damaged)
		return;
	local_reap(peer);
	peer->serve(peer, &goal);
}

void local_progress_audit(void)
{
	for (uint32_t i = 0; i < local_node.attached_count; i++)
		local_serve_audit(local_node.attached[i]);
}

static void chase(struct local_peer *peer, uint64_t now)
{
	if (peer->watched != peer->out.reaped || !peer->watched_since) {
		peer->watched = peer->out.reaped;
		peer->watched_since = now;
	} else if (now - peer->watched_since > LATE) {
		peer->watched_since = now;
		local_prod(peer->segment, peer->bell);
		local_peer_check_life(peer);
	}
}

static void chase_all(uint64_t now)
{
	for (uint32_t i = 0; i < local_node.attached_count; i++) {
		struct local_peer *peer = local_node.attached[i];

		if (has_business(peer))
			chase(peer, now);
		else
			peer->watched_since = 0;
	}
}

static VB_NOINLINE void tick(struct soft_engine *engine)
{
	uint64_t now = vb_now();

	if (idle.polls == TICK)
		idle.since = now;
	chase_all(now);
	if (!soft_idle_should_yield(&idle, now))
		return;
	local_progress_audit();
	soft_idle_yield(&idle, engine, now);
}

VB_INLINE bool poll_peers(struct soft_cq *cq, uint32_t wanted)
{
	const struct local_goal goal = { .cq = cq, .wanted = wanted };
	struct local_node *node = &local_node;
	uint32_t polls = atomic_load_explicit(&node->polls, memory_order_relaxed);
	uint32_t count = node->attached_count;
	uint32_t at = node->cursor;
	bool worked = false;

	atomic_store_explicit(&node->polls, polls + 1, memory_order_relaxed);
	for (uint32_t left = count; left; left--) {
		struct local_peer *peer = node->attached[at];
		uint32_t head = peer->in.head;

		at = at + 1 == count ? 0 : at + 1;
		if (!visit(peer, &goal))
			continue;
		node->served_in_time += peer->in.head - head;
		worked = true;
		if (cq->count >= wanted)
			break;
	}
	node->cursor = at;
	return worked;
}

bool local_poll_briefly(struct soft_cq *cq, uint32_t wanted)
{
	static uint32_t empty_polls;

	if (poll_peers(cq, wanted))
		return true;
	if (++empty_polls % TICK == 0) {
		chase_all(vb_now());
		local_progress_audit();
	}
	return false;
}

void local_poll(struct soft_engine *engine, struct soft_cq *cq, uint32_t wanted)
{
	if (poll_peers(cq, wanted) || cq->count)
		idle.polls = 0;
	else if (++idle.polls % TICK == 0)
		tick(engine);
}

void local_expect_sleep(struct soft_device *device VB_UNUSED)
{
	struct local_node *node = &local_node;

	node->polls_at_rest = atomic_load_explicit(&node->polls, memory_order_relaxed);
	if (!node->segment || local_attention(node->segment) != LOCAL_POLLING)
		return;
	local_attend(LOCAL_ASLEEP);
	/* One pass may leave work over. */
	if (local_progress(false))
		local_wake(node->segment, node->bell);
}
