/* What the two ends tell each other as they connect. */
#include "librdmacm/rsocket/stream/stream.h"

static struct rs_hello_area area(const struct rs_memory *memory, const void *start, uint32_t length)
{
	return (struct rs_hello_area){ htobe64((uintptr_t)start), htobe32(memory->mr->rkey),
				       htobe32(length) };
}

/* The first piece is the whole ring, so that no message is needed to offer the rest. */
void rs_hello_write(const struct rs_stream *stream, struct rs_hello *hello)
{
	const struct rs_receiver *in = &stream->in;

	*hello = (struct rs_hello){
		.version = RS_VERSION,
		.flags = RS_OWN_ORDER | RS_HELLO_HAS_MAPPINGS,
		.credits = htobe16((uint16_t)stream->sock.options.receive_queue),
		.mapping_code = rs_mapping_code(stream->sock.options.iomap_size),
		.table = area(&in->memory, in->pieces, RS_PIECES),
		.first_piece = area(&in->memory, in->memory.bytes, in->size),
	};
}

static struct rs_piece piece_of(const struct rs_hello_area *area)
{
	return (struct rs_piece){ be64toh(area->address), be32toh(area->key),
				  be32toh(area->length) };
}

const char *rs_hello_read(struct rs_stream *stream, const uint8_t *data, size_t size)
{
	struct rs_hello hello;

	if (size < sizeof(hello))
		return "its private data is too short";
	memcpy(&hello, data, sizeof(hello));
	if (hello.version != RS_VERSION)
		return "its protocol's version is not 1";
	if (!hello.credits || !hello.first_piece.length)
		return "it offers no room for data";
	/* With one entry, the next piece would replace the one in use. */
	if (be32toh(hello.table.length) < RS_PIECES)
		return "its table has fewer than two entries";

	stream->peer = (struct rs_peer){
		.table = piece_of(&hello.table),
		.next_piece = 1,
		.mapping_count = hello.flags & RS_HELLO_HAS_MAPPINGS
					 ? rs_mapping_count(hello.mapping_code)
					 : 0,
		.credits = be16toh(hello.credits),
		.swapped = (hello.flags & RS_HELLO_BIG_ENDIAN) != RS_OWN_ORDER,
	};
	stream->out.credit_limit = stream->peer.credits;
	stream->out.piece = piece_of(&hello.first_piece);
	return NULL;
}
