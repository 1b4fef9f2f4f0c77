/*
 * rdma-core's rcopy protocol. The client sends OPEN, WRITE and CLOSE, and each has one reply.
 * Numbers are in the host's byte order. Functions that give an int give 0 or an error number.
 */
#ifndef VB_UTILS_RCOPY_PROTOCOL_H
#define VB_UTILS_RCOPY_PROTOCOL_H

#include <assert.h>
#include <stddef.h>
#include <stdint.h>

#define RCOPY_CHUNK_BYTES ((size_t)256 * 1024)

enum rcopy_command {
	/* `data` is the file's mode. The body is its path, padded with 1 to 8 zero bytes. */
	RCOPY_OPEN = 1,
	RCOPY_CLOSE = 2,
	/* The body is a 64-bit size, and the file's bytes follow it. */
	RCOPY_WRITE = 3,
	/* Added to the command in its reply, whose `data` is 0 or an error number. */
	RCOPY_REPLY = 0x80
};

struct rcopy_header {
	uint8_t version; /* 0 */
	uint8_t command;
	uint16_t length; /* of the header and the body */
	uint32_t data;
	uint64_t id; /* a reply repeats it */
};

static_assert(sizeof(struct rcopy_header) == 16, "the wire format");

int rcopy_send(int fd, const void *data, size_t size);

/* Gives ENODATA if the stream ends before the first byte, and ECONNRESET if after it. */
int rcopy_receive(int fd, void *data, size_t size);

/* Fills in the length. */
int rcopy_send_message(int fd, struct rcopy_header header, const void *body, size_t size);

/* Gives EPROTO for a header that is not rcopy's. */
int rcopy_receive_header(int fd, struct rcopy_header *header);

#endif
