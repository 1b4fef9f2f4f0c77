#include "librdmacm/rsocket/wait.h"

#include <sched.h>

#include "common/sleep.h"

/*
 * Two ends that both sleep stay slow, unless a spin outlasts the other's waking. So a thread spins
 * for longer after a sleep that turned out short, until one turns out long.
 */
#define SHORT_SPIN (20 * VB_MICROSECOND)
#define LONG_SPIN (200 * VB_MICROSECOND)
#define SHORT_SLEEP (500 * VB_MICROSECOND)
#define LOOKS_PER_CLOCK 8

static __thread struct {
	uint64_t slept_at;
	bool busy;
	struct vb_handlers handlers;
} habit;

static uint64_t spin_time(uint64_t now)
{
	if (habit.slept_at)
		habit.busy = now - habit.slept_at < SHORT_SLEEP;
	habit.slept_at = 0;
	return habit.busy ? LONG_SPIN : SHORT_SPIN;
}

bool rs_spin_again(struct rs_spin *spin)
{
	uint64_t now;

	vb_cpu_relax();
	if (spin->looks++ % LOOKS_PER_CLOCK)
		return true;
	now = vb_now();
	if (!spin->until)
		spin->until = now + spin_time(now);
	if (now < spin->until)
		return true;
	habit.slept_at = now;
	spin->looks = 0;
	return false;
}

struct sleeper {
	struct rs_watcher watcher;
	struct rs_waker *waker;
	struct rs_socket *sock;
};

static void wake(struct rs_watcher *watcher, short events VB_UNUSED)
{
	rs_waker_ring(vb_container_of(watcher, struct sleeper, watcher)->waker);
}

static void cancelled(void *argument)
{
	struct sleeper *sleeper = argument;

	rs_lock(sleeper->sock, "pthread_cancel");
	rs_unwatch(&sleeper->watcher);
	rs_leave(sleeper->sock, 0);
}

/* As on the kernel's sockets, a call with a time-out is never restarted. */
static int sleep_until(const struct sleeper *sleeper, uint64_t deadline)
{
	struct pollfd watched[] = { { sleeper->sock->fd, POLLIN, 0 },
				    { rs_waker_fd(sleeper->waker), POLLIN, 0 } };
	struct timespec limit;
	uint64_t now;

	if (deadline == VB_NEVER)
		return vb_sleep_often(watched[0].fd, watched[1].fd, &habit.handlers);
	now = vb_now();
	if (now >= deadline)
		return EAGAIN;
	limit = vb_timespec(deadline - now);
	if (ppoll(watched, VB_ARRAY_SIZE(watched), &limit, NULL) < 0)
		return errno;
	return watched[0].revents & POLLNVAL ? EBADF : 0;
}

/* The socket is armed, and has been looked at since. */
static int sleep_once(struct rs_socket *sock, uint64_t deadline)
{
	struct sleeper sleeper = { .watcher.changed = wake,
				   .waker = rs_waker_of_thread(),
				   .sock = sock };
	const char *call = sock->call;
	int error;

	if (!sleeper.waker)
		return rs_fail(sock, errno, "cannot open a descriptor to sleep on: %m");
	rs_waker_clear(sleeper.waker);
	rs_watch(sock, &sleeper.watcher);
	rs_unlock(sock);
	pthread_cleanup_push(cancelled, &sleeper);
	error = sleep_until(&sleeper, deadline);
	pthread_cleanup_pop(0);
	rs_lock(sock, call);
	rs_unwatch(&sleeper.watcher);
	return error;
}

static bool pause_unlocked(struct rs_socket *sock, struct rs_spin *spin)
{
	const char *call = sock->call;
	bool again;

	rs_unlock(sock);
	while ((again = rs_spin_again(spin)) &&
	       atomic_load_explicit(&sock->contenders, memory_order_relaxed))
		sched_yield();
	rs_lock(sock, call);
	return again;
}

static int await(struct rs_socket *sock, rs_condition *over, void *argument, uint64_t deadline,
		 bool closing)
{
	struct rs_spin spin = { 0 };
	bool spinning = true;

	for (;;) {
		int error = 0;

		if (spinning) {
			spinning = pause_unlocked(sock, &spin);
		} else {
			sock->ops->arm(sock);
			if (over(sock, argument))
				return 0;
			error = sleep_once(sock, deadline);
		}
		if (sock->closed && !closing)
			return rs_fail(sock, EBADF, "another thread has closed the socket");
		if (over(sock, argument))
			return 0;
		if (error && !(closing && error == EINTR))
			return error;
	}
}

int rs_wait(struct rs_socket *sock, rs_condition *over, void *argument, uint64_t deadline)
{
	return await(sock, over, argument, deadline, false);
}

bool rs_linger(struct rs_socket *sock, rs_condition *over, uint64_t deadline)
{
	int cancel_state = sock->cancel_state;
	bool done;

	sock->cancel_state = PTHREAD_CANCEL_DISABLE;
	done = over(sock, NULL) || !await(sock, over, NULL, deadline, true);
	sock->cancel_state = cancel_state;
	return done;
}
