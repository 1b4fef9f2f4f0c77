/*
 * Between the shim and the model. An open device node is a connection to the model, so it lasts as
 * long as a kernel's file would. Each call brings a socket of its own for the answer, which keeps
 * threads and forked children apart without a lock.
 */
#ifndef VB_TESTS_MODEL_WIRE_H
#define VB_TESTS_MODEL_WIRE_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>

#define SOCKET_VARIABLE "MODEL_SOCKET"
/* An ioctl for tests, whose result is the number of objects that the open file holds. */
#define COUNT_OBJECTS 0x1bff

enum system_call {
	CALL_NOTHING,
	CALL_WRITE,
	CALL_IOCTL,
	CALL_MMAP,
	CALL_COUNT
};

struct question {
	enum system_call call;
	int protection;
	pid_t pid, thread;
	/* For mmap(), `address` is the offset. */
	uint64_t address, size;
};

struct answer {
	int error;
	/* Where the program wants the number of the descriptor that comes with this. */
	uint32_t number_size;
	uint64_t number_address;
	uint64_t map_offset;
	uint32_t objects;
};

union one_descriptor {
	struct cmsghdr header;
	char room[CMSG_SPACE(sizeof(int))];
};

/* `fd` may be -1. */
static inline bool wire_send(int to, void *bytes, size_t size, int fd)
{
	union one_descriptor control = { .room = { 0 } };
	struct iovec part = { bytes, size };
	struct msghdr message = { .msg_iov = &part, .msg_iovlen = 1 };
	ssize_t sent;

	if (fd >= 0) {
		control.header.cmsg_len = CMSG_LEN(sizeof(fd));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(&control.room[CMSG_LEN(0)], &fd, sizeof(fd));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	do
		sent = sendmsg(to, &message, MSG_NOSIGNAL);
	while (sent < 0 && errno == EINTR);
	return sent == (ssize_t)size;
}

static inline bool wire_receive(int from, void *bytes, size_t size, int *fd)
{
	union one_descriptor control;
	struct iovec part = { bytes, size };
	struct msghdr message = { .msg_iov = &part,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	ssize_t length;

	do
		length = recvmsg(from, &message, MSG_CMSG_CLOEXEC);
	while (length < 0 && errno == EINTR);
	*fd = -1;
	if (length > 0 && message.msg_controllen >= CMSG_LEN(sizeof(*fd)))
		memcpy(fd, &control.room[CMSG_LEN(0)], sizeof(*fd));
	return length == (ssize_t)size;
}

#endif
