/* repoll_wait(). While sockets are busy it makes one system call, for everything but the hot. */
#include <errno.h>
#include <limits.h>

#include "librdmacm/rsocket/epoll.h"
#include "librdmacm/rsocket/poll_call.h"
#include "librdmacm/rsocket/wait.h"

/* Arming a socket and being woken for it cost about as much as so many looks. */
#define IDLE_LOOKS 32
/* A spin uses those up at once, so it must also have been idle for this long. */
#define IDLE_TIME VB_MILLISECOND
#define BATCH 64

struct waiter {
	struct rs_poll_call *call;
	struct rs_epoll *epoll;
	bool asleep;
	/* Without `events`, sockets that are ready only stay hot. */
	struct epoll_event *events;
	int room, count;
	/* The kernel has heated some sockets. */
	bool heated;
};

static bool is_idle(struct rs_epoll_item *item)
{
	if (++item->idle_looks % IDLE_LOOKS)
		return false;
	if (item->idle_looks == IDLE_LOOKS)
		item->idle_since = vb_now();
	return vb_now() - item->idle_since >= IDLE_TIME;
}

static uint32_t due(struct rs_epoll_item *item, short events)
{
	if (item->spent || ((item->asked.events & EPOLLET) && !item->edge))
		return 0;
	item->edge = false;
	return rs_poll_answer(events, item->asked.events);
}

/* Under the socket's lock. True if the item may now be cold. */
static bool look_at(struct waiter *waiter, struct rs_epoll_item *item, bool arming)
{
	uint32_t events;

	if (item->spent)
		return true;
	events = due(item, rs_events(item->sock));
	if (!events && !arming && !is_idle(item))
		return false;
	item->idle_looks = 0;
	if (!events)
		events = due(item, rs_arm(item->sock));
	if (!events)
		return true;
	if (!waiter->events) {
		item->edge = true;
		return false;
	}
	waiter->events[waiter->count++] = (struct epoll_event){ events, item->asked.data };
	item->spent = item->asked.events & EPOLLONESHOT;
	return item->spent;
}

/* Looks once at each hot socket, while there is room. Those seen go to the back. */
static void scan(struct waiter *waiter, bool arming)
{
	struct rs_epoll *epoll = waiter->epoll;
	struct vb_list unseen = VB_LIST_INIT(unseen);
	int before = waiter->count;

	pthread_mutex_lock(&epoll->scan);
	pthread_mutex_lock(&epoll->lock);
	vb_list_splice(&unseen, &epoll->hot);
	while (!vb_list_empty(&unseen) && waiter->count < waiter->room) {
		struct rs_epoll_item *item = vb_list_first(&unseen, struct rs_epoll_item, link);
		struct rs_socket *sock = item->sock;
		bool cold;

		vb_list_remove(&item->link);
		vb_list_append(&epoll->hot, &item->link);
		rs_hold(sock);
		pthread_mutex_unlock(&epoll->lock);
		rs_lock(sock, waiter->call->name);
		/* Once there is something to report, there will be no sleep to arm for. */
		cold = item->sock && look_at(waiter, item, arming && waiter->count == before);
		if (cold) {
			pthread_mutex_lock(&epoll->lock);
			rs_epoll_cool(item);
			pthread_mutex_unlock(&epoll->lock);
		}
		rs_poll_unlock(sock);
		rs_put(sock);
		pthread_mutex_lock(&epoll->lock);
	}
	vb_list_splice(&unseen, &epoll->hot);
	vb_list_splice(&epoll->hot, &unseen);
	rs_epoll_set_bell(epoll);
	pthread_mutex_unlock(&epoll->lock);
	pthread_mutex_unlock(&epoll->scan);
}

/* Heats the cold sockets whose descriptors have become readable. False if there is no inner set. */
static bool harvest(struct rs_epoll *epoll)
{
	struct epoll_event woken[BATCH];
	int count, inner;

	pthread_mutex_lock(&epoll->scan);
	inner = epoll->inner;
	for (count = BATCH; inner >= 0 && count == BATCH;) {
		count = epoll_wait(inner, woken, BATCH, 0);
		pthread_mutex_lock(&epoll->lock);
		for (int i = 0; i < count; i++) {
			int fd = woken[i].data.fd;

			if (fd >= 0 && epoll->items[fd])
				rs_epoll_heat(epoll->items[fd]);
		}
		pthread_mutex_unlock(&epoll->lock);
	}
	pthread_mutex_unlock(&epoll->scan);
	return inner >= 0;
}

static void settle(struct rs_epoll *epoll, struct rs_poll_call *call)
{
	struct waiter waiter = { .call = call, .epoll = epoll, .room = 1 };

	scan(&waiter, true);
}

void rs_epoll_expose(int fd)
{
	struct rs_epoll *epoll = rs_epoll_get(fd);
	struct rs_poll_call call;

	if (!epoll)
		return;
	rs_poll_call_init(&call, "rpoll", 0);
	epoll->exposed = true;
	harvest(epoll);
	settle(epoll, &call);
	rs_epoll_put(epoll);
}

static void wake_up(struct waiter *waiter)
{
	if (!waiter->asleep)
		return;
	waiter->asleep = false;
	pthread_mutex_lock(&waiter->epoll->lock);
	waiter->epoll->sleepers--;
	pthread_mutex_unlock(&waiter->epoll->lock);
}

/* Takes our own entry out of the kernel's `count`, which follow the waiter's. Returns the rest. */
static int drop_cookie(struct waiter *waiter, int count)
{
	struct epoll_event *events = waiter->events + waiter->count;
	int kept = 0;

	for (int i = 0; i < count; i++) {
		if (events[i].data.u64 != RS_EPOLL_COOKIE)
			events[kept++] = events[i];
	}
	return kept;
}

static int ask_kernel(struct waiter *waiter, uint64_t time, const sigset_t *mask)
{
	uint64_t milliseconds = vb_min((time - 1) / VB_MILLISECOND + 1, (uint64_t)INT_MAX);
	int count, kept, error;

	pthread_setcancelstate(waiter->call->cancel_state, NULL);
	count = epoll_pwait(waiter->epoll->fd, waiter->events + waiter->count,
			    waiter->room - waiter->count,
			    time == VB_NEVER ? -1 : (time ? (int)milliseconds : 0), mask);
	error = errno;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	wake_up(waiter);
	if (count < 0)
		return error;
	kept = drop_cookie(waiter, count);
	waiter->count += kept;
	if (kept == count)
		return 0;
	/* The entry is a parent process's, and every wait would end at once. */
	if (!harvest(waiter->epoll))
		return EINVAL;
	waiter->heated = true;
	return 0;
}

static int look(struct waiter *waiter, bool with_kernel)
{
	bool scanned = false;
	int error;

	if (!with_kernel || waiter->epoll->sockets_first) {
		scan(waiter, false);
		scanned = waiter->count;
	}
	if (!with_kernel || waiter->count == waiter->room)
		return 0;
	waiter->heated = false;
	error = ask_kernel(waiter, 0, NULL);
	if (!error && !scanned)
		scan(waiter, false);
	/* Our entry may have taken the only place. The kernel has now put it last. */
	if (!error && !waiter->count && waiter->heated && waiter->room == 1)
		error = ask_kernel(waiter, 0, NULL);
	return error;
}

/* With `to_sleep`, a true answer counts the thread among the sleepers. */
static bool all_cold(struct waiter *waiter, bool to_sleep)
{
	struct rs_epoll *epoll = waiter->epoll;
	bool cold;

	pthread_mutex_lock(&epoll->lock);
	cold = !epoll->hot_count;
	if (cold && to_sleep) {
		waiter->asleep = true;
		epoll->sleepers++;
		rs_epoll_set_bell(epoll);
	}
	pthread_mutex_unlock(&epoll->lock);
	return cold;
}

static int spin(struct waiter *waiter, bool just_asked)
{
	struct rs_spin spin = { 0 };

	for (unsigned looks = just_asked;; looks++) {
		int error = look(waiter, looks % RS_LOOKS_PER_SYSTEM_CALL == 0);

		if (error || waiter->count || !rs_poll_call_left(waiter->call) ||
		    all_cold(waiter, false) || !rs_spin_again(&spin))
			return error;
	}
}

static int sleep_once(struct waiter *waiter)
{
	const sigset_t *mask;
	int error;

	scan(waiter, true);
	if (waiter->count)
		return 0;
	mask = rs_poll_call_hold_signals(waiter->call);
	if (!all_cold(waiter, true))
		return 0;
	error = ask_kernel(waiter, rs_poll_call_left(waiter->call), mask);
	return waiter->epoll->closed ? EBADF : error;
}

static int run(struct waiter *waiter)
{
	int error = spin(waiter, false);

	while (!error && !waiter->count && rs_poll_call_left(waiter->call)) {
		error = sleep_once(waiter);
		if (!error && !waiter->count)
			error = spin(waiter, true);
	}
	return error;
}

static void finish(void *argument)
{
	struct waiter *waiter = argument;
	struct rs_epoll *epoll = waiter->epoll;

	wake_up(waiter);
	if (waiter->count == waiter->room)
		epoll->sockets_first = !epoll->sockets_first;
	if (epoll->exposed)
		settle(epoll, waiter->call);
	rs_epoll_put(epoll);
	rs_poll_call_end(waiter->call);
}

static int begin_and_run(struct waiter *waiter, int epfd)
{
	int error;

	rs_poll_call_begin(waiter->call);
	waiter->epoll = rs_epoll_get(epfd);
	if (!waiter->epoll) {
		error = rs_epoll_explain_missing(waiter->call->name, epfd);
		rs_poll_call_end(waiter->call);
		errno = error;
		return -1;
	}
	pthread_cleanup_push(finish, waiter);
	error = run(waiter);
	pthread_cleanup_pop(1);
	return rs_poll_call_result(waiter->call, waiter->count ?: -error);
}

int repoll_wait(int epfd, struct epoll_event *events, int maxevents, int timeout)
{
	struct rs_poll_call call;
	struct waiter waiter = { .call = &call, .events = events, .room = maxevents };

	if (maxevents <= 0) {
		errno = vb_fail(EINVAL, "repoll_wait(%d): maxevents is %d", epfd, maxevents);
		return -1;
	}
	if (!events) {
		errno = vb_fail(EFAULT, "repoll_wait(%d): events is NULL", epfd);
		return -1;
	}
	rs_poll_call_init(&call, __func__, rs_poll_time(timeout));
	return begin_and_run(&waiter, epfd);
}
