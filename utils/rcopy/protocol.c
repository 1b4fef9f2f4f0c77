#include "utils/rcopy/protocol.h"

#include <errno.h>
#include <rdma/rsocket.h>

int rcopy_send(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t moved = rsend(fd, (const char *)data + done, size - done, 0);

		if (moved >= 0)
			done += moved;
		else if (errno != EINTR)
			return errno == EAGAIN ? ETIMEDOUT : errno;
	}
	return 0;
}

int rcopy_receive(int fd, void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t moved = rrecv(fd, (char *)data + done, size - done, 0);

		if (moved > 0)
			done += moved;
		else if (!moved)
			return done ? ECONNRESET : ENODATA;
		else if (errno != EINTR)
			return errno == EAGAIN ? ETIMEDOUT : errno;
	}
	return 0;
}

int rcopy_send_message(int fd, struct rcopy_header header, const void *body, size_t size)
{
	header.length = sizeof(header) + size;
	return rcopy_send(fd, &header, sizeof(header)) ?: rcopy_send(fd, body, size);
}

int rcopy_receive_header(int fd, struct rcopy_header *header)
{
	int error = rcopy_receive(fd, header, sizeof(*header));

	if (!error && (header->version || header->length < sizeof(*header)))
		return EPROTO;
	return error;
}
