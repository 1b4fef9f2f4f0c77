#include "common/event_fd.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "common/descriptor.h"

int vb_event_fd_open(void)
{
	int fd = vb_fd_keep(eventfd(0, EFD_SEMAPHORE | EFD_CLOEXEC));

	if (fd >= 0)
		vb_fd_mark(fd);
	return fd;
}

void vb_event_fd_post(int fd)
{
	uint64_t one = 1;

	syscall(SYS_write, fd, &one, sizeof(one));
}

struct taking {
	int fd;
	uint64_t token;
};

/* glibc may act on a cancellation after the read has succeeded. */
static void give_back(void *argument)
{
	const struct taking *taking = argument;

	if (taking->token)
		vb_event_fd_post(taking->fd);
}

int vb_event_fd_wait(int fd)
{
	struct taking taking = { .fd = fd };
	int error;

	pthread_cleanup_push(give_back, &taking);
	error = read(fd, &taking.token, sizeof(taking.token)) < 0 ? errno : 0;
	pthread_cleanup_pop(false);
	return error;
}

void vb_event_fd_retract(int fd)
{
	uint64_t token;
	struct iovec into = { &token, sizeof(token) };
	int cancel_state;

	/* Kernels before 5.12 refuse RWF_NOWAIT here; the token then stays, and wakes a reader. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	(void)!preadv2(fd, &into, 1, -1, RWF_NOWAIT);
	pthread_setcancelstate(cancel_state, NULL);
}

void vb_event_fd_renew(int fd)
{
	int flags = fcntl(fd, F_GETFL);

	if (!vb_fd_is_marked(fd))
		return;
	/* Closing first means that a full descriptor table still has room. */
	close(fd);
	vb_fd_replace(fd, vb_event_fd_open(), flags);
}
