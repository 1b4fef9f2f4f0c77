/*
 * poll() gives EINTR after any handler, and does not say whose it was. So where a program has
 * handlers of both kinds, the signals that restart are held off during the call and end it through
 * a signalfd. Their handlers run as it returns.
 */
#include "common/sleep.h"

#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/signalfd.h>

#include "common/compiler.h"
#include "common/descriptor.h"

/* How long what was found out about the handlers is trusted. */
#define MEMORY (10 * VB_MILLISECOND)

/* A thread that sleeps does not fault. */
static bool is_fault(int number)
{
	return number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL;
}

static void sort_handlers(struct vb_handlers *handlers)
{
	sigset_t blocked;

	memset(handlers, 0, sizeof(*handlers));
	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;

		if (is_fault(number) || sigismember(&blocked, number) ||
		    sigaction(number, NULL, &action) || action.sa_handler == SIG_DFL ||
		    action.sa_handler == SIG_IGN)
			continue;
		if (action.sa_flags & SA_RESTART)
			sigaddset(&handlers->restarting, number);
		else
			handlers->interrupts = true;
	}
	handlers->known_until = vb_now() + MEMORY;
}

static void close_signals(void *fd)
{
	vb_fd_close(fd);
}

/* ppoll(), but closes the last descriptor afterwards, even if the thread is cancelled. */
static int watch(struct pollfd *watched, nfds_t count, const struct timespec *limit,
		 const sigset_t *mask)
{
	int error;

	pthread_cleanup_push(close_signals, &watched[count - 1].fd);
	error = ppoll(watched, count, limit, mask) < 0 ? errno : 0;
	pthread_cleanup_pop(1);
	return error;
}

/* Sets `held_off` if a signal that was taken to restart has ended the wait. */
static int wait_for(int fd, int other, const struct vb_handlers *handlers, uint64_t most,
		    bool *held_off)
{
	const struct timespec limit = vb_timespec(most);
	struct pollfd watched[] = { { fd, POLLIN, 0 }, { other, POLLIN, 0 }, { -1, POLLIN, 0 } };
	sigset_t mask;
	int error;

	if (handlers->interrupts && !sigisemptyset(&handlers->restarting)) {
		watched[2].fd = signalfd(-1, &handlers->restarting, SFD_CLOEXEC);
		pthread_sigmask(SIG_BLOCK, NULL, &mask);
		sigorset(&mask, &mask, &handlers->restarting);
	}
	error = watch(watched, VB_ARRAY_SIZE(watched), most == VB_NEVER ? NULL : &limit,
		      watched[2].fd < 0 ? NULL : &mask);
	*held_off = watched[2].revents;
	return watched[0].revents & POLLNVAL ? EBADF : error;
}

static int sleep_within(int fd, int other, struct vb_handlers *handlers, uint64_t most)
{
	bool remembered = vb_now() < handlers->known_until, held_off;
	struct vb_handlers before;
	int error;

	if (!remembered)
		sort_handlers(handlers);
	error = wait_for(fd, other, handlers, remembered ? vb_min(most, MEMORY) : most, &held_off);
	if (error != EINTR && !held_off)
		return error;

	/* The handler may have been installed since, or have removed itself. */
	before = *handlers;
	sort_handlers(handlers);
	if (memcmp(&before.restarting, &handlers->restarting, sizeof(sigset_t)))
		return handlers->interrupts && (error || remembered) ? EINTR : 0;
	return before.interrupts || handlers->interrupts ? error : 0;
}

int vb_sleep_often(int fd, int other, struct vb_handlers *handlers)
{
	return sleep_within(fd, other, handlers, VB_NEVER);
}

int vb_sleep_on(int fd, uint64_t most)
{
	struct vb_handlers handlers = { .known_until = 0 };

	return sleep_within(fd, -1, &handlers, most);
}
