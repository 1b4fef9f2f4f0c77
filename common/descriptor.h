/* The library's own descriptors. */
#ifndef VB_COMMON_DESCRIPTOR_H
#define VB_COMMON_DESCRIPTOR_H

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <unistd.h>

/*
 * Harmless on -1, which it leaves behind. Keeps errno, and is no cancellation point. It calls libc
 * all the same, or TSan would take the number's reuse for a race.
 */
static inline void vb_fd_close(int *fd)
{
	int saved_errno = errno, cancel_state;

	if (*fd < 0)
		return;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	close(*fd);
	*fd = -1;
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved_errno;
}

/* Defined by libverbena-sockets.so, under which a shell may dup2() onto any low number. */
extern const int verbena_lowest_descriptor __attribute__((weak, visibility("default")));

/*
 * Wraps a call that opens a descriptor to keep. A program that has closed its standard streams may
 * still print to them, or put new ones in their place, so ours moves out of the way.
 */
static inline int vb_fd_keep(int fd)
{
	int lowest = &verbena_lowest_descriptor ? verbena_lowest_descriptor : STDERR_FILENO + 1;
	int moved;

	if (fd < 0 || fd >= lowest)
		return fd;
	moved = fcntl(fd, F_DUPFD_CLOEXEC, lowest);
	if (moved < 0 && fd > STDERR_FILENO)
		return fd;
	if (moved < 0)
		moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	vb_fd_close(&fd);
	return moved;
}

/*
 * A daemon closes every descriptor, and the numbers become other files'. fstat cannot tell those
 * from ours, so ours name an I/O signal, which without O_ASYNC never comes.
 */
#define VB_FD_MARK 63

static inline void vb_fd_mark(int fd)
{
	fcntl(fd, F_SETSIG, VB_FD_MARK);
}

static inline bool vb_fd_is_marked(int fd)
{
	return fcntl(fd, F_GETSIG) == VB_FD_MARK;
}

/* Gives `fresh`, unless it is -1, the number and status flags of a descriptor that was closed. */
static inline void vb_fd_replace(int fd, int fresh, int flags)
{
	if (fresh < 0)
		return;
	fcntl(fresh, F_SETFL, flags);
	if (fresh != fd) {
		dup3(fresh, fd, O_CLOEXEC);
		close(fresh);
	}
}

#endif
