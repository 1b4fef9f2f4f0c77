/*
 * The helper either waits in epoll, or naps while it trusts the program to poll. The poller gives
 * that trust, since a helper whose every packet is taken from under it would never wake to see.
 */
#include "providers/soft/net/pump.h"

#include <linux/futex.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

#include "common/descriptor.h"
#include "common/thread.h"
#include "providers/soft/cq.h"
#include "providers/soft/idle.h"

#define BATCH 64
/* A program is polling while it leaves no longer gap, and is trusted after so many polls. */
#define LONGEST_GAP (500 * VB_MICROSECOND)
#define STREAK 32
#define FIRST_NAP VB_MILLISECOND
#define LONGEST_NAP (4 * VB_MILLISECOND)
#define MOST_DISTRUST 4095U
/* A source is read directly once it alone has had data so often; epoll still gets a turn. */
#define STEADY 4
#define EPOLL_TURN 8
/* How long deferred work waits for a program that is not trusted to poll. */
#define LONGEST_DELAY (200 * VB_MICROSECOND)
#define EXIT_PATIENCE (200 * VB_MILLISECOND)

static struct {
	struct soft_engine *engine;
	uint32_t holders;
	/* -1 unless the helper runs. The alarm is a timerfd, and all that gets it out of epoll. */
	int epoll, alarm;
	uint64_t alarm_at;
	pthread_t thread;
	pid_t pid;
	bool stopping;
	/* Sources of another epoch are the parent's. */
	uint32_t epoch;
	/* Read without the lock: the events that the helper holds are stale if it has changed. */
	_Atomic uint32_t removals;

	/* Callbacks are running, for these events. */
	bool serving, in_helper;
	struct epoll_event *events;
	int event_count;
	struct net_source *busy;
	uint32_t steady, turn;
	struct soft_timers timers;
	struct vb_list deferred;

	/* A futex. */
	_Atomic uint32_t napping;
	_Atomic uint64_t polled_at;
	uint32_t streak;
	/* Streaks to ignore, since the program last left work lying; doubled each time. */
	uint32_t skips;
	_Atomic uint32_t distrust;
	struct soft_idle idle;

	/* For exit: a peer may be owed an answer; and a count of the helper's rounds. */
	_Atomic bool owing;
	_Atomic uint32_t rounds;
} pump = {
	.epoll = -1,
	.alarm = -1,
	.timers = { VB_LIST_INIT(pump.timers.pending), VB_NEVER },
	.deferred = VB_LIST_INIT(pump.deferred),
};

#define PEEK(field) atomic_load_explicit(&pump.field, memory_order_relaxed)
#define POKE(field, value) atomic_store_explicit(&pump.field, value, memory_order_relaxed)

/* Also silences an alarm that has gone off. */
static void program_alarm(uint64_t at)
{
	struct itimerspec setting = { 0 };

	/* A time of zero would disarm it. */
	if (at != VB_NEVER)
		setting.it_value = vb_timespec(at ?: 1);
	timerfd_settime(pump.alarm, TFD_TIMER_ABSTIME, &setting, NULL);
}

static void set_alarm(uint64_t at)
{
	pump.alarm_at = at;
	program_alarm(at);
}

/* A helper that naps or works will look for itself. */
static void wake_by(uint64_t deadline)
{
	if (deadline < pump.alarm_at && !PEEK(napping) && !pump.in_helper && pump.alarm >= 0)
		set_alarm(deadline);
}

static void end_nap(void)
{
	if (atomic_exchange(&pump.napping, 0))
		syscall(SYS_futex, &pump.napping, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

static bool run_deferred(void)
{
	struct vb_list batch = VB_LIST_INIT(batch);

	if (vb_list_empty(&pump.deferred))
		return false;
	vb_list_splice(&batch, &pump.deferred);
	while (!vb_list_empty(&batch)) {
		struct net_deferred *work = vb_list_first(&batch, struct net_deferred, node);

		vb_list_remove(&work->node);
		work->run(work);
	}
	return true;
}

static bool dispatch(struct epoll_event *events, int count)
{
	bool worked = false;

	pump.events = events;
	pump.event_count = count;
	for (int i = 0; i < count; i++) {
		struct net_source *source = events[i].data.ptr;
		uint32_t wanted;

		if (!source)
			continue;
		/* Since the fetch, the source may have come to await something else. */
		wanted = events[i].events & (source->events | EPOLLERR | EPOLLHUP);
		if (!wanted)
			continue;
		if (source->direct) {
			pump.steady =
				source == pump.busy ? vb_min(pump.steady + 1, (uint32_t)STEADY) : 0;
			pump.busy = source;
		}
		worked |= source->ready(source, wanted);
	}
	pump.events = NULL;
	pump.event_count = 0;
	return worked;
}

static bool serve_all(void)
{
	struct epoll_event events[BATCH];

	return dispatch(events, epoll_wait(pump.epoll, events, BATCH, 0));
}

static bool serve_busy_first(void)
{
	struct net_source *busy = pump.busy;

	if (busy && pump.steady == STEADY && busy->events == EPOLLIN && ++pump.turn % EPOLL_TURN)
		return busy->ready(busy, EPOLLIN);
	return serve_all();
}

/* The value returned goes to end_serving(). */
static int begin_serving(void)
{
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pump.serving = true;
	POKE(owing, true);
	return cancel_state;
}

static void end_serving(int cancel_state)
{
	POKE(owing, !vb_list_empty(&pump.deferred));
	pump.serving = false;
	pthread_setcancelstate(cancel_state, NULL);
}

static bool program_is_polling(void)
{
	return vb_now() < PEEK(polled_at) + LONGEST_GAP;
}

static void nap(void)
{
	uint64_t length = FIRST_NAP;

	do {
		const struct timespec delay = { .tv_nsec = (long)length };

		if (length == LONGEST_NAP)
			POKE(distrust, 0);
		syscall(SYS_futex, &pump.napping, FUTEX_WAIT_PRIVATE, 1, &delay, NULL, 0);
		length = vb_min(2 * length, LONGEST_NAP);
	} while (PEEK(napping) && program_is_polling());
}

/* `events` are out of date if `count` is negative. True if any source had work. */
static bool work_round(struct epoll_event *events, int count)
{
	int cancel_state = begin_serving();
	uint64_t now, next;
	bool worked;

	pump.in_helper = true;
	worked = count < 0 ? serve_all() : dispatch(events, count);
	now = vb_now();
	soft_timers_run(&pump.timers, now);
	run_deferred();
	pump.in_helper = false;
	end_serving(cancel_state);
	atomic_fetch_add(&pump.rounds, 1);

	next = PEEK(timers.earliest);
	if (!vb_list_empty(&pump.deferred))
		next = vb_min(next, now + LONGEST_DELAY);
	if (next < pump.alarm_at || pump.alarm_at <= now)
		set_alarm(next);
	return worked;
}

/* A program that spins on its memory after each poll must not wait out a nap every time. */
static void take_over(void)
{
	POKE(napping, 0);
	pump.streak = 0;
	if (!work_round(NULL, -1))
		return;
	pump.skips = vb_min(4 * PEEK(distrust) + 3, MOST_DISTRUST);
	POKE(distrust, pump.skips);
}

static bool has_alarm(const struct epoll_event *events, int count)
{
	for (int i = 0; i < count; i++) {
		if (!events[i].data.ptr)
			return true;
	}
	return false;
}

static void *run(void *unused VB_UNUSED)
{
	struct epoll_event events[BATCH];

	prctl(PR_SET_NAME, "verbena-net");
	soft_lock(pump.engine);
	while (!pump.stopping) {
		uint32_t removals = PEEK(removals);
		bool napped = PEEK(napping);
		int count = -1;

		if (napped && pump.alarm_at != VB_NEVER)
			set_alarm(VB_NEVER);
		soft_unlock(pump.engine);
		if (napped) {
			nap();
		} else if ((count = epoll_wait(pump.epoll, events, BATCH, -1)) < 0 &&
			   errno != EINTR) {
			vb_log(VB_LOG_WARN, "the program closed the network devices' descriptors");
			return NULL;
		}
		soft_lock(pump.engine);

		if (has_alarm(events, count))
			pump.alarm_at = 0;
		if (!PEEK(napping))
			work_round(events, removals == PEEK(removals) ? count : -1);
		else if (napped && !program_is_polling())
			take_over();
	}
	soft_unlock(pump.engine);
	return NULL;
}

static void close_descriptors(void)
{
	vb_fd_close(&pump.epoll);
	vb_fd_close(&pump.alarm);
}

static int start(void)
{
	struct epoll_event alarm = { .events = EPOLLIN };
	int error;

	pump.stopping = false;
	pump.pid = getpid();
	pump.epoll = vb_fd_keep(epoll_create1(EPOLL_CLOEXEC));
	if (pump.epoll >= 0)
		pump.alarm =
			vb_fd_keep(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
	if (pump.alarm < 0 || epoll_ctl(pump.epoll, EPOLL_CTL_ADD, pump.alarm, &alarm))
		error = errno;
	else
		error = vb_thread_start(&pump.thread, run, NULL);
	if (error)
		close_descriptors();
	else
		set_alarm(vb_list_empty(&pump.deferred) ? PEEK(timers.earliest) : 0);
	return error;
}

static bool is_added(const struct net_source *source)
{
	return source->added && source->epoch == pump.epoch;
}

int net_source_watch(struct net_source *source, uint32_t events)
{
	struct epoll_event event = { .events = events, .data.ptr = source };
	bool added = is_added(source);
	int error;

	if (added && source->events == events)
		return 0;
	error = pump.epoll < 0 ? start() : 0;
	if (error)
		return error;
	if (epoll_ctl(pump.epoll, added ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, source->fd, &event))
		return errno;
	source->added = true;
	source->epoch = pump.epoch;
	source->events = events;
	return 0;
}

void net_source_remove(struct net_source *source)
{
	bool added = is_added(source);

	source->added = false;
	if (!added)
		return;
	epoll_ctl(pump.epoll, EPOLL_CTL_DEL, source->fd, NULL);
	POKE(removals, PEEK(removals) + 1);
	if (pump.busy == source)
		pump.busy = NULL;
	for (int i = 0; i < pump.event_count; i++) {
		if (pump.events[i].data.ptr == source)
			pump.events[i].data.ptr = NULL;
	}
}

void net_timer_start(struct soft_timer *timer, uint64_t deadline)
{
	soft_timer_start(&pump.timers, timer, deadline);
	wake_by(deadline);
}

void net_defer(struct net_deferred *work)
{
	if (!vb_list_empty(&work->node))
		return;
	vb_list_append(&pump.deferred, &work->node);
	POKE(owing, true);
	if (!PEEK(napping))
		wake_by(vb_now() + LONGEST_DELAY);
}

bool net_pump_in_helper(void)
{
	return pump.in_helper;
}

static void count_poll(uint64_t now)
{
	if (now - PEEK(polled_at) > LONGEST_GAP)
		pump.streak = 0;
	if (++pump.streak % STREAK)
		return;
	if (pump.skips) {
		pump.skips--;
		return;
	}
	set_alarm(0);
	POKE(napping, 1);
}

void net_poll(struct soft_engine *engine, struct soft_cq *cq, uint32_t wanted VB_UNUSED)
{
	uint64_t now = vb_now();
	int cancel_state;
	bool worked;

	if (vb_unlikely(pump.epoll < 0))
		return;
	if (!PEEK(napping))
		count_poll(now);
	POKE(polled_at, now);

	cancel_state = begin_serving();
	run_deferred();
	worked = serve_busy_first();
	soft_timers_run(&pump.timers, now);
	end_serving(cancel_state);

	if (worked)
		POKE(polled_at, vb_now());
	if (worked || cq->count)
		pump.idle.polls = 0;
	else if (!pump.idle.polls++)
		pump.idle.since = now;
	else if (soft_idle_should_yield(&pump.idle, now))
		soft_idle_yield(&pump.idle, engine, vb_now());
}

void net_expect_sleep(struct soft_device *device VB_UNUSED)
{
	pump.streak = 0;
	/* The last look before a sleep must not give the core away. */
	pump.idle.polls = 0;
	if (!vb_list_empty(&pump.deferred)) {
		int cancel_state = begin_serving();

		run_deferred();
		end_serving(cancel_state);
	}
	if (PEEK(napping))
		end_nap();
}

void net_catch_up(struct soft_device *device VB_UNUSED, bool wholly)
{
	int cancel_state;

	if (pump.serving || pump.epoll < 0)
		return;
	cancel_state = begin_serving();
	/* Bounded, since a peer may never stop. */
	for (int rounds = wholly ? 64 : 16; rounds && serve_all(); rounds--)
		continue;
	run_deferred();
	end_serving(cancel_state);
}

void net_pump_hold(struct soft_engine *engine)
{
	if (!pump.holders++)
		pump.engine = engine;
}

static void forget(void)
{
	close_descriptors();
	while (!vb_list_empty(&pump.timers.pending))
		vb_list_remove(pump.timers.pending.next);
	soft_timers_init(&pump.timers);
	while (!vb_list_empty(&pump.deferred))
		vb_list_remove(pump.deferred.next);
	pump.epoch++;
	pump.busy = NULL;
	pump.skips = 0;
	POKE(distrust, 0);
	POKE(napping, 0);
	POKE(owing, false);
}

void net_pump_release(void)
{
	if (--pump.holders || pump.epoll < 0)
		return;
	soft_enter(pump.engine);
	pump.stopping = true;
	end_nap();
	set_alarm(0);
	soft_leave(pump.engine);
	pthread_join(pump.thread, NULL);

	soft_enter(pump.engine);
	forget();
	soft_leave(pump.engine);
}

void net_pump_forked(void)
{
	forget();
}

/*
 * A program may exit as soon as it sees a message, whose sender still awaits the answer. This takes
 * no lock, since exit() may be called from anywhere.
 */
__attribute__((destructor)) static void at_exit(void)
{
	const struct timespec delay = { .tv_nsec = 50 * VB_MICROSECOND };
	uint32_t rounds = PEEK(rounds);
	uint64_t until = vb_now() + EXIT_PATIENCE;

	while (PEEK(owing) && pump.pid == getpid() && PEEK(rounds) == rounds && vb_now() < until) {
		end_nap();
		program_alarm(0);
		nanosleep(&delay, NULL);
	}
}
