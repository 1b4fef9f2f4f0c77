#include "providers/soft/local/peer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/shortage.h"
#include "providers/soft/capture/capture.h"
#include "providers/soft/local/halves.h"
#include "providers/soft/local/letters.h"
#include "providers/soft/local/mail.h"
#include "providers/soft/local/numbers.h"
#include "providers/soft/local/progress.h"
#include "providers/soft/local/pull.h"
#include "providers/soft/local/qp.h"
#include "providers/soft/local/roster.h"
#include "providers/soft/local/runs.h"
#include "providers/soft/local/shared_memory.h"
#include "providers/soft/local/socket.h"
#include "providers/soft/target.h"

#define GRACE VB_SECOND
#define PARTING_DELAY (10 * VB_MILLISECOND)

static struct vb_list living = VB_LIST_INIT(living);
static struct vb_list doomed = VB_LIST_INIT(doomed);
static uint32_t attached_capacity;

/* Who was last seen to have a block of QP numbers. Its segment says whether it still does. */
static struct local_peer *block_cache[1024];

struct local_peer *local_peer_find(uint64_t id)
{
	struct local_peer *peer;

	vb_list_for_each(peer, &living, node) {
		if (peer->id == id)
			return peer;
	}
	return NULL;
}

static bool enlist(struct local_peer *peer)
{
	struct local_node *node = &local_node;

	if (node->attached_count == attached_capacity) {
		uint32_t capacity = vb_max(2 * attached_capacity, 8U);
		void *larger = reallocarray(node->attached, capacity, sizeof(void *));

		if (!larger)
			return false;
		node->attached = larger;
		attached_capacity = capacity;
	}
	node->attached[node->attached_count++] = peer;
	return true;
}

static void delist(const struct local_peer *peer)
{
	struct local_node *node = &local_node;

	for (uint32_t i = 0; i < node->attached_count; i++) {
		if (node->attached[i] == peer)
			node->attached[i] = node->attached[--node->attached_count];
	}
	node->cursor = 0;
	for (size_t i = 0; i < VB_ARRAY_SIZE(block_cache); i++) {
		if (block_cache[i] == peer)
			block_cache[i] = NULL;
	}
}

static void release(struct local_peer *peer, bool forked)
{
	bool self = peer->id == local_node.id;
	int saved_errno = errno;

	delist(peer);
	local_halves_settle(peer, true);
	local_pull_settle(peer, true);
	local_rosters_lose_peer(peer);
	vb_list_remove(&peer->node);
	soft_timer_cancel(&peer->greeting);
	soft_timer_cancel(&peer->hold);
	soft_timer_cancel(&peer->grace);
	soft_timer_cancel(&peer->parting);
	local_letters_drop(peer);
	local_sockets_close(peer, forked);

	if (!forked) {
		local_shared_unmap(peer->out.ring, sizeof(*peer->out.ring));
		local_view_close(&peer->heap);
	}
	if (!forked && !self) {
		local_shared_unmap(peer->in.ring, sizeof(*peer->in.ring));
		local_shared_unmap(peer->segment, sizeof(*peer->segment));
	}
	if (!self)
		vb_fd_close(&peer->bell);
	vb_fd_close(&peer->in.fd);
	vb_fd_close(&peer->out_fd);
	vb_fd_close(&peer->capture_fd);
	free(peer->out.shadows);
	free(peer);
	errno = saved_errno;
}

/* A capture sees only what takes the ring. */
static void choose_ways(struct local_peer *peer, bool may_copy, int heap)
{
	bool captured = capture_fd >= 0 || peer->capture_fd >= 0;

	peer->copy = may_copy && !captured ? LOCAL_COPY_UNTRIED : LOCAL_COPY_FORBIDDEN;
	peer->fences_us = local_node.enrolled && peer->segment->enrolled;
	if (captured)
		peer->serve = local_serve_captured;
	else
		local_view_open(&peer->heap, heap);
}

static bool attach_self(struct local_peer *peer)
{
	const struct local_node *node = &local_node;

	peer->in.ring = peer->out.ring;
	peer->in.fd = peer->out_fd;
	peer->out_fd = -1;
	peer->segment = node->segment;
	peer->bell = node->bell;
	peer->helper = node->helper;
	peer->nonce_address = (uintptr_t)&node->id;
	choose_ways(peer, node->may_copy, local_heap_file());
	return enlist(peer);
}

static void grace_over(struct soft_timer *timer)
{
	local_peer_doom(vb_container_of(timer, struct local_peer, grace), LOCAL_ENDED);
}

/* Until it hears of this, it would go on copying, and see sends succeed that nobody takes. */
static void part(struct soft_timer *timer)
{
	struct local_peer *peer = vb_container_of(timer, struct local_peer, parting);

	local_qps_shut_out(peer);
	/* Pairs with the fence in direct.h: we see its mark, or it sees what we revoked. */
	vb_fence();
	local_halves_settle(peer, false);
	if (peer->segment && (atomic_load(&peer->in.ring->copying) || peer->lending.qp)) {
		local_peer_check_life(peer);
		local_timer_start(timer, vb_now() + PARTING_DELAY);
	} else {
		local_peer_doom(peer, LOCAL_STARVED);
	}
}

static struct local_peer *create(uint64_t id, bool call_it)
{
	struct local_peer *peer = calloc(1, sizeof(*peer));

	if (!peer)
		return NULL;
	peer->id = id;
	peer->in.fd = -1;
	peer->out_fd = -1;
	peer->capture_fd = -1;
	peer->serve = local_runs_serve;
	peer->bell = -1;
	vb_list_init(&peer->waiting);
	vb_list_init(&peer->letters);
	vb_list_init(&peer->qps);
	soft_timer_init(&peer->greeting, local_sockets_greet_again);
	soft_timer_init(&peer->hold, local_serve_hold_over);
	soft_timer_init(&peer->grace, grace_over);
	soft_timer_init(&peer->parting, part);
	vb_list_append(&living, &peer->node);

	peer->out.shadows = malloc(LOCAL_SLOTS * sizeof(*peer->out.shadows));
	if (peer->out.shadows)
		peer->out.ring = local_shared_create(LOCAL_RING_FILE, sizeof(*peer->out.ring),
						     &peer->out_fd);
	if (peer->out.ring &&
	    (id == local_node.id ? attach_self(peer) : !call_it || local_sockets_call(peer)))
		return peer;
	release(peer, false);
	return NULL;
}

struct local_peer *local_peer_get(uint64_t id, bool call_it)
{
	struct local_peer *peer = local_peer_find(id);

	return peer ? peer : create(id, call_it);
}

static VB_NOINLINE struct local_peer *look_up_block(uint32_t block)
{
	struct local_node *node = &local_node;
	struct local_peer *peer = NULL;
	int cancel_state;
	uint64_t owner;

	/* A datagram's post gets here, and holds the lock without having held off cancellation. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	owner = local_numbers_own(block) ? node->id
					 : local_fabric_block_owner(&node->fabric, block);
	if (owner)
		peer = local_peer_get(owner, true);
	block_cache[block % VB_ARRAY_SIZE(block_cache)] = peer;
	pthread_setcancelstate(cancel_state, NULL);
	return peer;
}

struct local_peer *local_peer_of_qp(uint32_t qp_num)
{
	uint32_t block = qp_num >> LOCAL_BLOCK_BITS;
	struct local_peer *peer = block_cache[block % VB_ARRAY_SIZE(block_cache)];

	if (vb_likely(
		    peer && peer->segment && !peer->doom &&
		    atomic_load_explicit(&peer->segment->owns_block[block], memory_order_relaxed)))
		return peer;
	return look_up_block(block);
}

void local_peer_attach(struct local_peer *peer, const struct local_hello *hello, bool visible,
		       int fds[LOCAL_FDS])
{
	struct local_segment *segment =
		local_shared_map(fds[LOCAL_FD_SEGMENT], sizeof(*segment), sizeof(*segment));
	bool may_copy = local_node.may_copy && visible && hello->nonce_address;

	vb_fd_close(&fds[LOCAL_FD_SEGMENT]);
	peer->bell = fds[LOCAL_FD_BELL];
	peer->in.fd = fds[LOCAL_FD_RING];
	peer->capture_fd = capture_adopt(fds[LOCAL_FD_CAPTURE]);
	peer->in.ring =
		segment ? local_shared_map(peer->in.fd, LOCAL_RING_FILE, sizeof(*peer->in.ring))
			: NULL;
	if (!peer->in.ring || !enlist(peer)) {
		peer->starved = vb_is_shortage(errno);
		vb_log(VB_LOG_WARN, "soft0: cannot map the memory of process %d: %m", hello->pid);
		local_shared_unmap(segment, sizeof(*segment));
		vb_fd_close(&fds[LOCAL_FD_HEAP]);
		local_peer_doom(peer, peer->starved
					      ? LOCAL_STARVED
					      : "has shared memory that cannot be mapped here");
		return;
	}
	peer->segment = segment;
	peer->helper = (uint32_t)hello->helper;
	peer->nonce_address = hello->nonce_address;
	choose_ways(peer, may_copy, fds[LOCAL_FD_HEAP]);
	vb_fd_close(&fds[LOCAL_FD_HEAP]);
	vb_log(VB_LOG_DEBUG, "soft0: met process %d%s", hello->pid,
	       visible ? "" : " of another PID namespace");
}

void local_peer_doom(struct local_peer *peer, const char *why)
{
	if (peer->doom)
		return;
	peer->doom = why;
	vb_list_remove(&peer->node);
	vb_list_append(&doomed, &peer->node);
	local_ring_bell(local_node.bell);
}

void local_peer_damaged(struct local_peer *peer)
{
	if (!peer->damaged)
		vb_log(VB_LOG_WARN, "soft0: the memory shared with a peer is damaged; dropping it");
	peer->damaged = true;
	local_peer_doom(peer, "was dropped, because the memory shared with it is damaged");
}

void local_peer_break_off(struct local_peer *peer)
{
	peer->starved = true;
	if (!soft_timer_running(&peer->parting))
		local_timer_start(&peer->parting, vb_now());
}

void local_peer_check_life(struct local_peer *peer)
{
	if (!local_peer_alive(peer) && !soft_timer_running(&peer->grace))
		local_timer_start(&peer->grace, vb_now() + GRACE);
}

bool local_peers_doomed(void)
{
	return !vb_list_empty(&doomed);
}

void local_peers_bury(void)
{
	while (local_peers_doomed()) {
		struct local_peer *peer = vb_list_first(&doomed, struct local_peer, node);
		bool ended = !strncmp(peer->doom, LOCAL_ENDED, strlen(LOCAL_ENDED));
		const char *why = ended ? "exited, was killed or called exec" : peer->doom;
		uint64_t id = peer->id;

		if (peer->segment)
			local_progress_last(peer);
		vb_log(VB_LOG_DEBUG, "soft0: a peer %s", peer->doom);
		local_qps_lose_peer(peer, peer->segment && !atomic_load(&peer->segment->leaving));
		release(peer, false);
		local_cm_peer_lost(id, why);
		/* It may have been a last holder, or have had news that it could not yet send. */
		soft_targets_refresh(&local_node.engine);
	}
}

void local_peers_forget(bool forked)
{
	vb_list_splice(&doomed, &living);
	while (local_peers_doomed())
		release(vb_list_first(&doomed, struct local_peer, node), forked);
	free(local_node.attached);
	local_node.attached = NULL;
	attached_capacity = 0;
}
