/*
 * poll() gives EINTR after any handler, and does not say whose it was. So where a program has
 * handlers of both kinds, the signals that restart are held off during the call and end it through
 * a signalfd. Their handlers run as it returns.
 */
#include "librdmacm/sleep.h"

#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/signalfd.h>

#include "common/clock.h"
#include "common/compiler.h"
#include "common/descriptor.h"

/* How long what was found out about the handlers is trusted. */
#define MEMORY (10 * VB_MILLISECOND)

/* A thread that sleeps does not fault. */
static bool is_fault(int number)
{
	return number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL;
}

static void sort_handlers(struct cm_handlers *handlers)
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

/* Sets `held_off` if a signal that was taken to restart has ended the wait. */
static int wait_for(int fd, int other, const struct cm_handlers *handlers,
		    const struct timespec *limit, bool *held_off)
{
	struct pollfd watched[] = { { fd, POLLIN, 0 }, { other, POLLIN, 0 }, { -1, POLLIN, 0 } };
	sigset_t mask;
	int error;

	if (handlers->interrupts && !sigisemptyset(&handlers->restarting)) {
		watched[2].fd = signalfd(-1, &handlers->restarting, SFD_CLOEXEC);
		pthread_sigmask(SIG_BLOCK, NULL, &mask);
		sigorset(&mask, &mask, &handlers->restarting);
	}
	pthread_cleanup_push(close_signals, &watched[2].fd);
	error = ppoll(watched, VB_ARRAY_SIZE(watched), limit, watched[2].fd < 0 ? NULL : &mask) < 0
			? errno
			: 0;
	pthread_cleanup_pop(1);
	*held_off = watched[2].revents;
	return watched[0].revents & POLLNVAL ? EBADF : error;
}

int cm_sleep_often(int fd, int other, struct cm_handlers *handlers)
{
	static const struct timespec briefly = { .tv_nsec = MEMORY };
	bool remembered = vb_now() < handlers->known_until, held_off;
	struct cm_handlers before;
	int error;

	if (!remembered)
		sort_handlers(handlers);
	error = wait_for(fd, other, handlers, remembered ? &briefly : NULL, &held_off);
	if (error != EINTR && !held_off)
		return error;

	/* The handler may have been installed since, or have removed itself. */
	before = *handlers;
	sort_handlers(handlers);
	if (memcmp(&before.restarting, &handlers->restarting, sizeof(sigset_t)))
		return handlers->interrupts && (error || remembered) ? EINTR : 0;
	return before.interrupts || handlers->interrupts ? error : 0;
}

int cm_sleep_on(int fd)
{
	struct cm_handlers handlers = { .known_until = 0 };

	return cm_sleep_often(fd, -1, &handlers);
}
