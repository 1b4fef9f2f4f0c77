#include "providers/soft/local/node.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "providers/soft/local/account.h"
#include "providers/soft/local/attention.h"
#include "providers/soft/local/fence.h"
#include "providers/soft/local/grants.h"
#include "providers/soft/local/helper.h"
#include "providers/soft/local/mail.h"
#include "providers/soft/local/numbers.h"
#include "providers/soft/local/peer.h"
#include "providers/soft/local/roster.h"
#include "providers/soft/local/shared_memory.h"
#include "providers/soft/local/socket.h"
#include "providers/soft/local/targets.h"

struct local_node local_node = { .segment_fd = -1, .bell = -1, .listener = -1, .epoll = -1 };

void local_timer_start(struct soft_timer *timer, uint64_t deadline)
{
	if (soft_timer_start(&local_node.engine.timers, timer, deadline))
		local_ring_bell(local_node.bell);
}

void local_attend(uint32_t state)
{
	_Atomic uint32_t *attention = &local_node.segment->attention;
	uint32_t seen = atomic_load_explicit(attention, memory_order_relaxed);

	atomic_store_explicit(attention,
			      (seen | LOCAL_ATTENTION_MASK | LOCAL_LOOKS_AGAIN) + 1 + state,
			      memory_order_relaxed);
	vb_fence();
	if (!(seen & ~state & LOCAL_LOOKS_AGAIN))
		return;
	/* A waker's store may be in its CPU still. Most land in this time, and the rest soon. */
	local_node.owes_look = true;
	for (uint64_t until = vb_now() + VB_MICROSECOND; vb_now() < until;)
		vb_cpu_relax();
}

/* A forked child has none of the mappings, and must leave the parent's socket in place. */
static void dismantle(bool forked)
{
	struct local_node *node = &local_node;

	local_cm_forget();
	local_rosters_forget(forked);
	local_peers_forget(forked);
	local_sockets_forget(forked);
	local_numbers_forget();
	local_targets_forget(forked);
	local_account_close(forked);
	soft_timers_init(&node->engine.timers);
	if (!forked) {
		local_fabric_unlink(&node->fabric, node->id);
		local_shared_unmap(node->segment, sizeof(*node->segment));
	}
	node->segment = NULL;
	vb_fd_close(&node->segment_fd);
	vb_fd_close(&node->bell);
	vb_fd_close(&node->listener);
	vb_fd_close(&node->epoll);
	local_fabric_leave(&node->fabric);
	node->engine.sleeping_on = NULL;
}

/* On failure, errno says why `*what` could not be had. */
static bool acquire(const char **what)
{
	struct local_node *node = &local_node;
	/* Edge-triggered, so that the bell need never be read. */
	struct epoll_event bell = { .events = EPOLLIN | EPOLLET };

	*what = "shared memory";
	node->segment = local_shared_create(sizeof(*node->segment), sizeof(*node->segment),
					    &node->segment_fd);
	if (!node->segment)
		return false;
	node->enrolled = local_fence_enrol();
	node->segment->enrolled = node->enrolled;
	*what = "an event descriptor";
	node->epoll = vb_fd_keep(epoll_create1(EPOLL_CLOEXEC));
	if (node->epoll < 0)
		return false;
	node->bell = vb_fd_keep(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
	if (node->bell < 0 || epoll_ctl(node->epoll, EPOLL_CTL_ADD, node->bell, &bell))
		return false;
	*what = "a socket in it";
	if (!local_sockets_listen())
		return false;
	*what = "the helper thread";
	errno = local_helper_start();
	return !errno;
}

int local_node_join(const char *call)
{
	struct local_node *node = &local_node;
	const char *what;
	int error;

	if (node->segment)
		return 0;
	node->pid = getpid();
	/* It fails only without Yama, when there is nothing to waive. */
	if (node->ptraceable && node->may_copy)
		prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0UL, 0UL, 0UL);
	error = local_fabric_join(&node->fabric, &node->id, call);
	if (error)
		return error;
	if (!acquire(&what)) {
		error = vb_fail(errno, "%s: cannot join the fabric %s, for want of %s: %m", call,
				node->fabric.path, what);
		dismantle(false);
		return error;
	}
	/* Now rather than with the first hello, which should need no new descriptor. */
	local_heap_file();
	local_account_open();
	local_grants_publish_all();
	vb_log(VB_LOG_INFO, "soft0: joined the fabric %s", node->fabric.path);
	return 0;
}

void local_node_leave(void)
{
	bool joined = local_node.segment;

	if (joined) {
		atomic_store(&local_node.segment->leaving, 1);
		local_helper_stop();
	}
	soft_enter(&local_node.engine);
	if (joined)
		dismantle(false);
	local_heap_close();
	soft_leave(&local_node.engine);
}

void local_node_forked(void)
{
	if (local_node.segment)
		dismantle(true);
	/* A peer that finds its nonce here would take this process for the parent. */
	local_node.id = 0;
	local_grants_forked();
}

/* A program may exit as soon as it sees a write, before the thread that stored it has answered. */
static void await_acknowledgement(void)
{
	const struct timespec nap = { .tv_nsec = 100 * VB_MICROSECOND };
	uint32_t debt = atomic_load(&local_node.debt);
	/* That thread may be this one, in a signal handler. */
	uint64_t until = vb_now() + VB_SECOND;

	while (debt % 2 && atomic_load(&local_node.debt) == debt && vb_now() < until)
		nanosleep(&nap, NULL);
}

/* Takes no lock, since exit() may be called from anywhere, and other threads may still run. */
__attribute__((destructor)) static void at_exit(void)
{
	struct local_segment *segment = local_node.segment;

	/* A child of vfork, _Fork or clone has met no fork handler, and none of this is its own. */
	if (!segment || local_node.pid != getpid())
		return;
	atomic_store(&segment->leaving, 1);
	local_fabric_unlink(&local_node.fabric, local_node.id);
	await_acknowledgement();
}
