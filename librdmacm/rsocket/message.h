/* The program's side of one send or receive: its buffers, and how far the transfer has come. */
#ifndef VB_LIBRDMACM_RSOCKET_MESSAGE_H
#define VB_LIBRDMACM_RSOCKET_MESSAGE_H

#include <string.h>
#include <sys/uio.h>

#include "libibverbs/provider_cm.h"

struct rs_message {
	/* The next byte is `offset` into this buffer. */
	const struct iovec *buffer;
	size_t offset;
	/* `done` is what the call returns. */
	size_t done, left;
	/* MSG_*, as given, and for msg_flags. */
	int flags, result_flags;
	/* Where it goes, or where it came from. AF_UNSPEC for none. */
	union vb_cm_address address;
};

/* Passes the next piece that is contiguous, of at most `*size` bytes. Some must be left. */
static inline char *rs_message_next(struct rs_message *message, size_t *size)
{
	char *piece;

	while (message->offset == message->buffer->iov_len) {
		message->buffer++;
		message->offset = 0;
	}
	piece = (char *)message->buffer->iov_base + message->offset;
	*size = vb_min(*size, message->buffer->iov_len - message->offset);
	message->offset += *size;
	message->done += *size;
	message->left -= *size;
	return piece;
}

/* Copies out the next `size` bytes, which must be left. */
static inline void rs_message_gather(struct rs_message *message, void *to, size_t size)
{
	for (size_t at = 0, piece; at < size; at += piece) {
		const char *from;

		piece = size - at;
		from = rs_message_next(message, &piece);
		memcpy((char *)to + at, from, piece);
	}
}

/* Fills the next `size` bytes, which must be left. */
static inline void rs_message_scatter(struct rs_message *message, const void *from, size_t size)
{
	for (size_t at = 0, piece; at < size; at += piece) {
		char *to;

		piece = size - at;
		to = rs_message_next(message, &piece);
		memcpy(to, (const char *)from + at, piece);
	}
}

#endif
