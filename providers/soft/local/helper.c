/*
 * While the program polls, the helper naps, and peers ring no bell: two spinning ranks on two cores
 * is the normal case. Otherwise it sleeps until the bell rings, and serves the rings itself. It
 * alone reads the sockets and runs the timers.
 */
#include "providers/soft/local/helper.h"

#include <errno.h>
#include <linux/futex.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/thread.h"
#include "providers/soft/local/backoff.h"
#include "providers/soft/local/progress.h"
#include "providers/soft/local/socket.h"

#define LONGEST_NAP_MS 4
/* The program counts as polling if it does so this often, and this many times since it slept. */
#define POLL_INTERVAL (100 * VB_MICROSECOND)
#define POLLS_AFTER_REST 64
/* So many requests served by polling have saved more in wake-ups than one late answer costs. */
#define EXCUSE 256
/* How long to wait for another request rather than sleep, and to work without a look at epoll. */
#define SPIN (50 * VB_MICROSECOND)
#define SHIFT VB_MILLISECOND
/* After so many turns of work, sparing the wakers their fences is worth a timed sleep. */
#define STREAM 8

static struct {
	pthread_t thread;
	sem_t started;
	_Atomic bool stopping;
	struct robust_list_head robust;
	struct robust_list robust_entry;

	uint32_t polls_seen;
	uint64_t polls_seen_at;
	int nap_ms;
	struct local_backoff trust;
	struct local_backoff spin;
} helper;

/* The kernel marks the word when this thread ends, which death and exec both bring about. */
static void hold_life(void)
{
	_Atomic uint32_t *life = &local_node.segment->life;

	local_node.helper = (uint32_t)syscall(SYS_gettid);
	helper.robust.list.next = &helper.robust_entry;
	helper.robust_entry.next = &helper.robust.list;
	helper.robust.futex_offset = (long)((uintptr_t)life - (uintptr_t)&helper.robust_entry);
	helper.robust.list_op_pending = NULL;
	if (syscall(SYS_set_robust_list, &helper.robust, sizeof(helper.robust)))
		vb_log(VB_LOG_INFO, "soft0: no robust futexes, so peers see a death later: %m");
	atomic_store(life, local_node.helper);
}

static uint32_t polls(void)
{
	return atomic_load_explicit(&local_node.polls, memory_order_relaxed);
}

static bool has_been_polling(uint64_t now)
{
	uint32_t count = polls();
	bool polling = count - helper.polls_seen > (now - helper.polls_seen_at) / POLL_INTERVAL;

	helper.polls_seen = count;
	helper.polls_seen_at = now;
	return polling;
}

static uint64_t next_timer(void)
{
	return atomic_load_explicit(&local_node.engine.timers.earliest, memory_order_relaxed);
}

/* Lets other threads have the lock. */
static void breathe(void)
{
	soft_unlock(&local_node.engine);
	vb_cpu_relax();
	soft_lock(&local_node.engine);
}

/* Waits briefly for more work, unless that has not been paying. True if some came. */
static bool spin_for_work(void)
{
	uint32_t count = polls();
	uint64_t until;

	if (!local_backoff_allows(&helper.spin))
		return false;
	until = vb_now() + SPIN;
	while (polls() == count && vb_now() < until) {
		breathe();
		if (local_progress(false)) {
			helper.spin.penalty = 0;
			return true;
		}
	}
	local_backoff_punish(&helper.spin);
	return false;
}

/* Works until there is nothing to do. False if the shift ends first. */
static bool work(uint64_t now)
{
	uint64_t until = now + SHIFT;
	uint32_t turns = 0;

	local_attend(LOCAL_AWAKE);
	do {
		if (!local_progress(false) && !(turns && spin_for_work())) {
			local_attend(LOCAL_ASLEEP);
			if (!local_progress(false))
				return true;
			local_attend(LOCAL_AWAKE);
		}
		if (++turns == STREAM)
			local_attend(LOCAL_AWAKE | LOCAL_LOOKS_AGAIN);
		breathe();
	} while (vb_now() < until);
	return false;
}

/* Any program loses its core now and then. Taking over from a busy one would only take it again. */
static void judge_lateness(void)
{
	if (local_node.served_in_time < EXCUSE)
		local_backoff_punish(&helper.trust);
	else
		helper.trust.penalty = 0;
	local_node.served_in_time = 0;
}

/* Decides who serves the rings now. Returns how many milliseconds to wait, as for epoll_wait. */
static int attend(uint64_t now, bool polling)
{
	if (local_attention(local_node.segment) == LOCAL_PRODDED)
		judge_lateness();

	if (polling && polls() - local_node.polls_at_rest >= POLLS_AFTER_REST &&
	    local_backoff_allows(&helper.trust)) {
		local_attend(LOCAL_POLLING | LOCAL_LOOKS_AGAIN);
		/* Mail, or a new peer's requests, may be what woke us. */
		local_progress(false);
		helper.nap_ms = 1;
		return helper.nap_ms;
	}
	if (!work(now))
		return 0;
	local_progress_audit();
	if (!local_node.owes_look)
		return -1;
	local_node.owes_look = false;
	return 1;
}

static int until_timer(int timeout_ms)
{
	uint64_t deadline = next_timer();
	uint64_t now, wait_ms;

	if (deadline == VB_NEVER || !timeout_ms)
		return timeout_ms;
	now = vb_now();
	wait_ms = deadline > now ? (deadline - now + VB_MILLISECOND - 1) / VB_MILLISECOND : 0;
	return (int)vb_min(wait_ms, (uint64_t)(timeout_ms < 0 ? INT_MAX : timeout_ms));
}

static void handle(const struct epoll_event *events, int count, uint64_t now)
{
	bool sockets = false;

	for (int i = 0; i < count; i++) {
		if (!events[i].data.ptr)
			continue;
		local_sockets_event(events[i].data.ptr);
		sockets = true;
	}
	soft_timers_run(&local_node.engine.timers, now);
	if (local_peers_doomed()) {
		local_sockets_catch_up();
		local_peers_bury();
	}
	if (sockets)
		local_sockets_sweep();
}

static void *run(void *unused VB_UNUSED)
{
	struct epoll_event events[32];
	int timeout_ms = -1;

	prctl(PR_SET_NAME, "verbena");
	hold_life();
	sem_post(&helper.started);

	for (;;) {
		int count = epoll_wait(local_node.epoll, events, VB_ARRAY_SIZE(events),
				       until_timer(timeout_ms));
		uint64_t now = vb_now();
		bool polling = has_been_polling(now);

		if (atomic_load(&helper.stopping))
			return NULL;
		if (count < 0 && errno != EINTR) {
			vb_log(VB_LOG_WARN, "soft0: the program closed the device's descriptors");
			return NULL;
		}
		/* Napping on must not take the lock from the poller. */
		if (!count && polling && now < next_timer() &&
		    local_attention(local_node.segment) == LOCAL_POLLING) {
			if (helper.nap_ms < LONGEST_NAP_MS)
				helper.nap_ms *= 2;
			else
				helper.trust.penalty = 0;
			timeout_ms = helper.nap_ms;
			continue;
		}

		soft_lock(&local_node.engine);
		handle(events, count, now);
		timeout_ms = attend(now, polling);
		soft_unlock(&local_node.engine);
	}
}

int local_helper_start(void)
{
	int error;

	atomic_store(&helper.stopping, false);
	sem_init(&helper.started, 0, 0);
	error = vb_thread_start(&helper.thread, run, NULL);
	/* No hello may go before the thread holds `life`. */
	while (!error && sem_wait(&helper.started) && errno == EINTR)
		continue;
	return error;
}

void local_helper_stop(void)
{
	atomic_store(&helper.stopping, true);
	local_ring_bell(local_node.bell);
	pthread_join(helper.thread, NULL);
}
