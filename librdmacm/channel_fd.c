#include "librdmacm/channel_fd.h"

#include <sys/epoll.h>

#include "common/descriptor.h"
#include "common/event_fd.h"
#include "common/sleep.h"

static bool is_epoll(const struct cm_channel_fd *fd)
{
	return fd->shown != fd->tokens;
}

static int watch(int epoll, int fd)
{
	struct epoll_event readable = { .events = EPOLLIN };

	return epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &readable) ? errno : 0;
}

/* Returns the descriptor, or -1 with errno. */
static int open_epoll(int tokens)
{
	int epoll = vb_fd_keep(epoll_create1(EPOLL_CLOEXEC));

	if (epoll < 0)
		return -1;
	vb_fd_mark(epoll);
	if (watch(epoll, tokens))
		vb_fd_close(&epoll);
	return epoll;
}

int cm_channel_fd_open(struct cm_channel_fd *fd, bool for_kernel)
{
	*fd = CM_CHANNEL_FD_CLOSED;
	fd->shown = fd->tokens = vb_event_fd_open();
	if (fd->tokens >= 0 && for_kernel) {
		fcntl(fd->tokens, F_SETFL, O_NONBLOCK);
		fd->shown = open_epoll(fd->tokens);
	}
	if (fd->shown >= 0)
		return 0;
	vb_fd_close(&fd->tokens);
	return errno;
}

void cm_channel_fd_close(struct cm_channel_fd *fd)
{
	if (fd->kernel)
		ucma_file_release(fd->kernel);
	if (is_epoll(fd))
		vb_fd_close(&fd->shown);
	vb_fd_close(&fd->tokens);
	*fd = CM_CHANNEL_FD_CLOSED;
}

int cm_channel_fd_add_kernel(struct cm_channel_fd *fd, struct vb_cm_text *why)
{
	struct ucma_file *file;
	int error;

	if (fd->kernel)
		return 0;
	if (!is_epoll(fd))
		return vb_cm_fail(
			why, ENODEV,
			"the event channel is older than the kernel's connection manager; "
			"make a new one");
	error = ucma_file_open(&file, why);
	if (error)
		return error;
	error = watch(fd->shown, ucma_file_descriptor(file));
	if (error) {
		ucma_file_release(file);
		return vb_cm_fail(why, error, "cannot watch " UCMA_NODE ": %s", strerror(error));
	}
	fd->kernel = file;
	return 0;
}

int cm_channel_fd_take(struct cm_channel_fd *fd)
{
	int error;

	while ((error = vb_event_fd_wait(fd->tokens)) == EAGAIN && is_epoll(fd)) {
		struct ucma_file *kernel = fd->kernel;

		error = kernel ? ucma_file_pull(kernel) : EAGAIN;
		if (error == EAGAIN) {
			int flags = fcntl(fd->shown, F_GETFL);

			if (flags < 0)
				return errno;
			error = flags & O_NONBLOCK ? EAGAIN : vb_sleep_on(fd->shown, VB_NEVER);
		}
		if (error)
			break;
	}
	return error;
}

void cm_channel_fd_renew(struct cm_channel_fd *fd)
{
	if (fd->kernel)
		ucma_file_disown(fd->kernel);
	fd->kernel = NULL;
	vb_event_fd_renew(fd->tokens);
	if (is_epoll(fd) && vb_fd_is_marked(fd->shown)) {
		int flags = fcntl(fd->shown, F_GETFL);

		close(fd->shown);
		vb_fd_replace(fd->shown, open_epoll(fd->tokens), flags);
	}
}
