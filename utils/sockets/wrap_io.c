/* Reading and writing, with the blocking, time-outs and signals of a TCP socket. */
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "utils/sockets/transfer.h"
#include "utils/sockets/wait.h"
#include "utils/sockets/wrap.h"

#define SEND_FLAGS (MSG_DONTWAIT | MSG_NOSIGNAL | MSG_MORE | MSG_EOR | MSG_DONTROUTE)
#define RECEIVE_FLAGS                                                                              \
	(MSG_DONTWAIT | MSG_NOSIGNAL | MSG_PEEK | MSG_WAITALL | MSG_TRUNC | MSG_CMSG_CLOEXEC)
/* The kernel's limit on one call. */
#define LARGEST 0x7ffff000

static const char unusual[] = "it was used in a way that only TCP supports";

/*
 * ppoll() does not say which signal ended it. So a call restarts only if every handler that could
 * have run asks for that.
 */
static bool restarts(const sigset_t *blocked)
{
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;

		if (number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL ||
		    number == SIGABRT || sigismember(blocked, number) ||
		    sigaction(number, NULL, &action) || action.sa_flags & SA_RESTART)
			continue;
		if (action.sa_flags & SA_RESETHAND ||
		    (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN))
			return false;
	}
	return true;
}

static uint64_t deadline_of(int fd, bool sending)
{
	struct timeval timeout = { 0, 0 };
	socklen_t size = sizeof(timeout);

	getsockopt(fd, SOL_SOCKET, sending ? SO_SNDTIMEO : SO_RCVTIMEO, &timeout, &size);
	if (!timeout.tv_sec && !timeout.tv_usec)
		return VB_NEVER;
	return wait_deadline(&(struct timespec){ timeout.tv_sec, timeout.tv_usec * 1000 });
}

/* 0 when it is time to try again, or the call's error. `wait` starts with no deadline. */
static int block(struct wait *wait, int fd, bool sending, bool begun, unsigned closes)
{
	struct pollfd entry = { fd, sending ? POLLOUT : POLLIN, 0 };
	int ready;

	if (!wait->deadline) {
		if (KERNEL(fcntl, fd, F_GETFL) & O_NONBLOCK)
			return EAGAIN;
		wait->deadline = deadline_of(fd, sending);
	}
	do {
		waker_reset();
		waker_subscribe(&table_slots[fd].sleepers);
		ready = table_slots[fd].closes != closes ? 1 : wait_round(wait, &entry, 1);
	} while (!ready && vb_now() < wait->deadline);
	if (ready >= 0)
		return ready ? 0 : EAGAIN;
	if (errno != EINTR)
		return errno;
	return !begun && wait->deadline == VB_NEVER && restarts(&wait->guard.mask) ? 0 : EINTR;
}

static ssize_t move(int fd, struct cursor *cursor, int flags, bool sending)
{
	bool whole = sending || flags & MSG_WAITALL;
	struct wait wait = { .deadline = 0 };
	unsigned closes = table_slots[fd].closes;
	int before = errno, error;

	guard_enter(&wait.guard);
	table_slots[fd].callers++;
	do {
		error = sending ? transfer_send(fd, cursor, flags)
				: transfer_receive(fd, cursor, flags & ~MSG_WAITALL);
		if (error != EAGAIN || flags & MSG_DONTWAIT || (cursor->done && !whole))
			break;
		error = block(&wait, fd, sending, cursor->done, closes);
		/* The number may be another file's by now. */
		if (table_slots[fd].closes != closes)
			error = EBADF;
	} while (!error);
	table_slots[fd].callers--;
	if (error == EPIPE && sending && !cursor->done && !(flags & MSG_NOSIGNAL))
		pthread_kill(pthread_self(), SIGPIPE);
	guard_leave(&wait.guard);
	if (cursor->done || error <= 0) {
		errno = before;
		return (ssize_t)cursor->done;
	}
	errno = error;
	return -1;
}

/* False for a call that is the kernel's: it moves no byte, or the socket is now an ordinary one. */
static bool take_call(int fd, const struct iovec *buffers, size_t count, int flags, bool sending,
		      ssize_t *result)
{
	struct cursor cursor = { .buffer = buffers };

	if (flags & MSG_FASTOPEN)
		handover_descriptor(fd, unusual);
	if (!table_has(fd) || !buffers || count > IOV_MAX || flags & MSG_ERRQUEUE)
		return false;
	if (flags & ~(sending ? SEND_FLAGS : RECEIVE_FLAGS) ||
	    (flags & MSG_PEEK && flags & MSG_WAITALL)) {
		handover_descriptor(fd, unusual);
		return false;
	}
	for (size_t index = 0; index < count; index++) {
		if (buffers[index].iov_len > SSIZE_MAX)
			return false;
		cursor.left += vb_min(buffers[index].iov_len, LARGEST - cursor.left);
	}
	if (!cursor.left)
		return false;
	*result = move(fd, &cursor, flags, sending);
	return true;
}

static bool take_send(int fd, const void *data, size_t size, int flags, ssize_t *result)
{
	return take_call(fd, &(struct iovec){ (void *)data, size }, 1, flags, true, result);
}

static bool take_receive(int fd, void *data, size_t size, int flags, ssize_t *result)
{
	return take_call(fd, &(struct iovec){ data, size }, 1, flags, false, result);
}

WRAP(ssize_t, read, int fd, void *data, size_t size)
{
	ssize_t result;

	return take_receive(fd, data, size, 0, &result) ? result : NEXT(read)(fd, data, size);
}

WRAP(ssize_t, readv, int fd, const struct iovec *buffers, int count)
{
	ssize_t result;

	if (take_call(fd, buffers, (size_t)count, 0, false, &result))
		return result;
	return NEXT(readv)(fd, buffers, count);
}

WRAP(ssize_t, recv, int fd, void *data, size_t size, int flags)
{
	ssize_t result;

	if (take_receive(fd, data, size, flags, &result))
		return result;
	return NEXT(recv)(fd, data, size, flags);
}

WRAP(ssize_t, recvfrom, int fd, void *data, size_t size, int flags, struct sockaddr *from,
     socklen_t *from_size)
{
	ssize_t result;

	if (!take_receive(fd, data, size, flags, &result))
		return NEXT(recvfrom)(fd, data, size, flags, from, from_size);
	if (result >= 0 && from && from_size)
		*from_size = 0;
	return result;
}

WRAP(ssize_t, recvmsg, int fd, struct msghdr *header, int flags)
{
	ssize_t result;

	if (!table_has(fd) || !header ||
	    !take_call(fd, header->msg_iov, header->msg_iovlen, flags, false, &result))
		return NEXT(recvmsg)(fd, header, flags);
	if (result >= 0) {
		header->msg_namelen = 0;
		header->msg_controllen = 0;
		header->msg_flags = 0;
	}
	return result;
}

/* The originals report an overflow. */
WRAP(ssize_t, __read_chk, int fd, void *data, size_t size, size_t room)
{
	return size > room ? NEXT(__read_chk)(fd, data, size, room) : wrap_read(fd, data, size);
}

WRAP(ssize_t, __recv_chk, int fd, void *data, size_t size, size_t room, int flags)
{
	if (size > room)
		return NEXT(__recv_chk)(fd, data, size, room, flags);
	return wrap_recv(fd, data, size, flags);
}

WRAP(ssize_t, __recvfrom_chk, int fd, void *data, size_t size, size_t room, int flags,
     struct sockaddr *from, socklen_t *from_size)
{
	if (size > room)
		return NEXT(__recvfrom_chk)(fd, data, size, room, flags, from, from_size);
	return wrap_recvfrom(fd, data, size, flags, from, from_size);
}

WRAP(ssize_t, write, int fd, const void *data, size_t size)
{
	ssize_t result;

	return take_send(fd, data, size, 0, &result) ? result : NEXT(write)(fd, data, size);
}

WRAP(ssize_t, writev, int fd, const struct iovec *buffers, int count)
{
	ssize_t result;

	if (take_call(fd, buffers, (size_t)count, 0, true, &result))
		return result;
	return NEXT(writev)(fd, buffers, count);
}

WRAP(ssize_t, send, int fd, const void *data, size_t size, int flags)
{
	ssize_t result;

	if (take_send(fd, data, size, flags, &result))
		return result;
	return NEXT(send)(fd, data, size, flags);
}

WRAP(ssize_t, sendto, int fd, const void *data, size_t size, int flags, const struct sockaddr *to,
     socklen_t to_size)
{
	ssize_t result;

	if (take_send(fd, data, size, flags, &result))
		return result;
	return NEXT(sendto)(fd, data, size, flags, to, to_size);
}

static void before_passing(const struct msghdr *message)
{
	struct msghdr *header = (struct msghdr *)message;

	if (!header || !header->msg_control)
		return;
	for (struct cmsghdr *part = CMSG_FIRSTHDR(header); part; part = CMSG_NXTHDR(header, part)) {
		size_t room = header->msg_controllen -
			      (size_t)((char *)part - (char *)header->msg_control);

		if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS)
			continue;
		for (size_t at = CMSG_LEN(0); at + sizeof(int) <= vb_min(part->cmsg_len, room);
		     at += sizeof(int)) {
			int fd;

			memcpy(&fd, (char *)part + at, sizeof(fd));
			handover_descriptor(fd, "its descriptor was sent to another process");
		}
	}
}

WRAP(ssize_t, sendmsg, int fd, const struct msghdr *header, int flags)
{
	ssize_t result;

	before_passing(header);
	if (flags & MSG_FASTOPEN || (table_has(fd) && header && header->msg_controllen))
		handover_descriptor(fd, unusual);
	if (table_has(fd) && header &&
	    take_call(fd, header->msg_iov, header->msg_iovlen, flags, true, &result))
		return result;
	return NEXT(sendmsg)(fd, header, flags);
}

/* A piece that is sent in part ends the call, as a short write. */
static ssize_t send_file(int fd, int file, off64_t *offset, size_t size)
{
	off64_t start = offset ? *offset : lseek64(file, 0, SEEK_CUR);
	size_t done = 0;
	ssize_t got, sent;
	char piece[16384];

	do {
		sent = got = pread64(file, piece, vb_min(size - done, sizeof(piece)),
				     start + (off64_t)done);
		if (got > 0)
			sent = wrap_write(fd, piece, (size_t)got);
		done += (size_t)vb_max(sent, 0);
	} while (sent > 0 && sent == got && done < size);
	if (offset)
		*offset += (off64_t)done;
	else
		lseek64(file, start + (off64_t)done, SEEK_SET);
	return done ? (ssize_t)done : sent;
}

WRAP(ssize_t, sendfile64, int fd, int file, off64_t *offset, size_t size)
{
	struct stat status;

	if (table_has(fd) && !fstat(file, &status) && S_ISREG(status.st_mode))
		return send_file(fd, file, offset, vb_min(size, (size_t)LARGEST));
	handover_descriptor(fd, unusual);
	handover_descriptor(file, unusual);
	return NEXT(sendfile64)(fd, file, offset, size);
}

WRAP(ssize_t, sendfile, int fd, int file, long *offset, size_t size)
{
	if (sizeof(*offset) == sizeof(off64_t))
		return wrap_sendfile64(fd, file, (off64_t *)offset, size);
	handover_descriptor(fd, unusual);
	handover_descriptor(file, unusual);
	return NEXT(sendfile)(fd, file, offset, size);
}

WRAP(ssize_t, splice, int from, off64_t *from_offset, int to, off64_t *to_offset, size_t size,
     unsigned flags)
{
	handover_descriptor(from, unusual);
	handover_descriptor(to, unusual);
	return NEXT(splice)(from, from_offset, to, to_offset, size, flags);
}

WRAP(int, sendmmsg, int fd, struct mmsghdr *messages, unsigned count, int flags)
{
	for (unsigned index = 0; messages && index < vb_min(count, (unsigned)IOV_MAX); index++)
		before_passing(&messages[index].msg_hdr);
	handover_descriptor(fd, unusual);
	return NEXT(sendmmsg)(fd, messages, count, flags);
}

WRAP(int, recvmmsg, int fd, struct mmsghdr *messages, unsigned count, int flags,
     struct timespec *timeout)
{
	handover_descriptor(fd, unusual);
	return NEXT(recvmmsg)(fd, messages, count, flags, timeout);
}

/* With an offset of -1, these work on a socket. */
#define WRAP_POSITIONED(name, offset_type)                                                         \
	WRAP(ssize_t, name, int fd, const struct iovec *buffers, int count, offset_type offset,    \
	     int flags)                                                                            \
	{                                                                                          \
		handover_descriptor(fd, unusual);                                                  \
		return NEXT(name)(fd, buffers, count, offset, flags);                              \
	}

WRAP_POSITIONED(preadv2, long)
WRAP_POSITIONED(pwritev2, long)
WRAP_POSITIONED(preadv64v2, off64_t)
WRAP_POSITIONED(pwritev64v2, off64_t)
