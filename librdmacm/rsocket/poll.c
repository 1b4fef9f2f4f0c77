/*
 * rpoll(). It spins on the sockets, with an occasional look at the ordinary descriptors; then it
 * watches and arms the sockets, and sleeps on them all.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "librdmacm/rsocket/epoll.h"
#include "librdmacm/rsocket/poll_call.h"
#include "librdmacm/rsocket/wait.h"

/* So many descriptors need no allocation. */
#define FEW 32

struct watch {
	struct rs_watcher watcher;
	struct rs_waker *waker;
	uint32_t wanted;
};

struct poller {
	struct rs_poll_call *call;
	struct pollfd *fds;
	nfds_t count, kernel_count, sockets, ordinary;
	/* Each has a place for each of `fds`. `kernel` has one more, for the waker. */
	struct rs_socket **socks;
	struct pollfd *kernel;
	/* Not on the stack, which a signal handler may leave by longjmp(). */
	struct watch *watches;
	struct rs_waker *waker;
	/* Not local to the sleep: ASan stumbles on a frame with guards that cancellation left. */
	struct timespec timeout;
	struct rs_socket *few_socks[FEW];
	struct pollfd few_kernel[FEW + 1];
};

static int allocate(struct poller *poller)
{
	poller->socks = poller->few_socks;
	poller->kernel = poller->few_kernel;
	if (poller->count <= FEW)
		return 0;
	poller->socks = malloc(poller->count * sizeof(struct rs_socket *) +
			       (poller->count + 1) * sizeof(*poller->kernel));
	if (!poller->socks)
		return ENOMEM;
	poller->kernel = (struct pollfd *)(poller->socks + poller->count);
	return 0;
}

static void sort_descriptors(struct poller *poller)
{
	for (nfds_t i = 0; i < poller->count; i++) {
		int fd = poller->fds[i].fd;

		poller->socks[i] = fd < 0 ? NULL : rs_get(fd);
		poller->fds[i].revents = 0;
		poller->kernel[i] = poller->fds[i];
		if (poller->socks[i]) {
			poller->kernel[i] = (struct pollfd){ .fd = -1, .events = POLLIN };
			poller->sockets++;
		} else if (fd >= 0) {
			rs_epoll_expose(fd);
			poller->ordinary++;
		}
	}
}

static void release(void *argument)
{
	struct poller *poller = argument;

	for (nfds_t i = 0; i < poller->count; i++) {
		struct rs_socket *sock = poller->socks[i];

		if (!sock)
			continue;
		if (poller->watches) {
			rs_lock(sock, poller->call->name);
			rs_unwatch(&poller->watches[i].watcher);
			rs_unlock(sock);
		}
		rs_put(sock);
	}
	free(poller->watches);
	if (poller->socks != poller->few_socks)
		free(poller->socks);
	rs_poll_call_end(poller->call);
}

/* With `arming`, it arms those whose descriptor was last seen readable. Counts the ready. */
static int look_at_sockets(struct poller *poller, bool arming)
{
	int ready = 0;

	for (nfds_t i = 0; i < poller->count; i++) {
		struct rs_socket *sock = poller->socks[i];
		struct pollfd *entry = &poller->fds[i];
		short events;

		if (!sock)
			continue;
		rs_lock(sock, poller->call->name);
		events = arming && !ready && poller->kernel[i].revents ? rs_arm(sock)
								       : rs_events(sock);
		rs_poll_unlock(sock);
		entry->revents = (short)rs_poll_answer(events, (uint16_t)entry->events);
		ready += entry->revents != 0;
	}
	return ready;
}

/* Counts the ordinary descriptors that are ready, or gives an errno negated. */
static int ask_kernel(struct poller *poller, uint64_t time, const sigset_t *mask)
{
	int ready = 0, error = 0;

	poller->timeout = vb_timespec(time);
	pthread_setcancelstate(poller->call->cancel_state, NULL);
	if (ppoll(poller->kernel, poller->kernel_count, time == VB_NEVER ? NULL : &poller->timeout,
		  mask) < 0)
		error = errno;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	if (error)
		return -error;
	for (nfds_t i = 0; i < poller->count; i++) {
		if (poller->socks[i] || poller->fds[i].fd < 0)
			continue;
		poller->fds[i].revents = poller->kernel[i].revents;
		ready += poller->kernel[i].revents != 0;
	}
	return ready;
}

/* Ready sockets count for more than a signal, as any ready descriptor does in poll(). */
static int add_ordinary(struct poller *poller, int ready)
{
	int more = poller->ordinary ? ask_kernel(poller, 0, NULL) : 0;

	if (more < 0)
		return ready && more == -EINTR ? ready : more;
	return ready + more;
}

static int spin(struct poller *poller)
{
	struct rs_spin spin = { 0 };

	for (unsigned looks = 0;; looks++) {
		int ready = look_at_sockets(poller, false);

		if (looks % RS_LOOKS_PER_SYSTEM_CALL == 0)
			ready = add_ordinary(poller, ready);
		if (ready || !rs_poll_call_left(poller->call) || !rs_spin_again(&spin))
			return ready;
	}
}

static void changed(struct rs_watcher *watcher, short events)
{
	struct watch *watch = vb_container_of(watcher, struct watch, watcher);

	if (rs_poll_answer(events, watch->wanted))
		rs_waker_ring(watch->waker);
}

/* In an unused place if there is one, since the list may be as long as the kernel allows. */
static void add_waker(struct poller *poller)
{
	nfds_t place = 0;

	while (place < poller->count && poller->fds[place].fd >= 0)
		place++;
	poller->kernel[place] = (struct pollfd){ rs_waker_fd(poller->waker), POLLIN, 0 };
	poller->kernel_count += place == poller->count;
}

static int watch_sockets(struct poller *poller)
{
	poller->waker = rs_waker_of_thread();
	if (!poller->waker)
		return errno;
	poller->watches = calloc(poller->count, sizeof(*poller->watches));
	if (!poller->watches)
		return ENOMEM;
	add_waker(poller);
	for (nfds_t i = 0; i < poller->count; i++) {
		struct rs_socket *sock = poller->socks[i];
		struct watch *watch = &poller->watches[i];

		if (!sock)
			continue;
		watch->watcher.changed = changed;
		watch->waker = poller->waker;
		watch->wanted = (uint16_t)poller->fds[i].events;
		rs_lock(sock, poller->call->name);
		rs_watch(sock, &watch->watcher);
		rs_unlock(sock);
		/* As if it had woken us, so that it is armed. */
		poller->kernel[i] = (struct pollfd){ sock->fd, POLLIN, POLLIN };
	}
	return 0;
}

static int sleep_until_ready(struct poller *poller)
{
	struct rs_poll_call *call = poller->call;
	int ready = -watch_sockets(poller);

	while (!ready) {
		rs_waker_clear(poller->waker);
		ready = look_at_sockets(poller, true);
		if (ready)
			break;
		ready = ask_kernel(poller, rs_poll_call_left(call),
				   rs_poll_call_hold_signals(call));
		if (ready < 0)
			break;
		ready += look_at_sockets(poller, false);
		if (!rs_poll_call_left(call))
			break;
	}
	return ready;
}

static int run(struct poller *poller)
{
	struct rs_poll_call *call = poller->call;
	int ready;

	if (!poller->sockets)
		return ask_kernel(poller, rs_poll_call_left(call), NULL);
	ready = spin(poller);
	return ready || !rs_poll_call_left(call) ? ready : sleep_until_ready(poller);
}

int rs_poll(struct rs_poll_call *call, struct pollfd *fds, nfds_t count)
{
	struct poller poller;
	int ready;

	poller.call = call;
	poller.fds = fds;
	poller.count = poller.kernel_count = count;
	poller.sockets = poller.ordinary = 0;
	poller.watches = NULL;
	poller.waker = NULL;
	rs_poll_call_begin(call);
	if (allocate(&poller)) {
		rs_poll_call_end(call);
		return -ENOMEM;
	}
	sort_descriptors(&poller);
	pthread_cleanup_push(release, &poller);
	ready = run(&poller);
	pthread_cleanup_pop(1);
	return ready;
}

int rpoll(struct pollfd *fds, nfds_t nfds, int timeout)
{
	struct rs_poll_call call;
	struct rlimit limit;

	if (nfds > FD_SETSIZE && !getrlimit(RLIMIT_NOFILE, &limit) && nfds > limit.rlim_cur) {
		errno = vb_fail(EINVAL, "rpoll: nfds is %lu; RLIMIT_NOFILE allows %llu",
				(unsigned long)nfds, (unsigned long long)limit.rlim_cur);
		return -1;
	}
	if (nfds && !fds) {
		errno = vb_fail(EFAULT, "rpoll: fds is NULL");
		return -1;
	}
	rs_poll_call_init(&call, __func__, rs_poll_time(timeout));
	return rs_poll_call_result(&call, rs_poll(&call, fds, nfds));
}
