/*
 * Work requests. Few sends are signalled: enough that three quarters of the queue and of the ring
 * come free without any further request.
 */
#include <byteswap.h>

#include "librdmacm/rsocket/stream/stream.h"

/* On iWARP a message takes two entries. */
#define MESSAGE_ENTRIES 2
#define CONTROL_ENTRIES (3 * MESSAGE_ENTRIES)
/* The peer reads one part while the next is copied. */
#define MOST_IN_A_WRITE (64U * 1024)
#define RECEIVE_BATCH 16

bool rs_post_has_room(const struct rs_stream *stream, bool for_control)
{
	uint16_t used = stream->out.posted - stream->out.completed;

	return used + MESSAGE_ENTRIES + (for_control ? 0 : CONTROL_ENTRIES) <=
	       stream->sock.options.send_queue;
}

uint32_t rs_post_data_room(const struct rs_stream *stream)
{
	const struct rs_sender *out = &stream->out;
	uint32_t unused = out->size - (out->filled - out->freed);
	uint32_t before_end = out->size - (out->filled & (out->size - 1));

	if (!rs_post_has_room(stream, false))
		return 0;
	unused = vb_min(unused, before_end);
	return vb_min(unused, MOST_IN_A_WRITE);
}

void rs_post_completed(struct rs_stream *stream, uint64_t wr_id)
{
	stream->out.completed = (uint16_t)(wr_id >> 32);
	stream->out.freed = (uint32_t)wr_id;
}

static struct rs_scratch *take_scratch(struct rs_stream *stream)
{
	struct rs_sender *out = &stream->out;

	if (++out->next_scratch == (unsigned)stream->sock.options.send_queue)
		out->next_scratch = 0;
	return &out->scratch[out->next_scratch];
}

/* Bytes that do not go inline are in the sender's memory. */
VB_INLINE void describe(const struct rs_stream *stream, struct ibv_send_wr *wr, struct ibv_sge *sge,
			const void *bytes, uint32_t size)
{
	*sge = (struct ibv_sge){ (uintptr_t)bytes, size, stream->out.memory.mr->lkey };
	wr->wr_id = 0;
	wr->next = NULL;
	wr->sg_list = sge;
	wr->num_sge = size != 0;
	wr->send_flags =
		size && size <= (uint32_t)stream->sock.options.inline_size ? IBV_SEND_INLINE : 0;
}

static void submit(struct rs_stream *stream, struct ibv_send_wr *first, struct ibv_send_wr *last,
		   bool signalled)
{
	struct rs_sender *out = &stream->out;
	struct ibv_send_wr *refused;

	out->posted += first == last ? 1 : 2;
	if (signalled || out->filled - out->filled_at_signal >= out->size / 4 ||
	    (uint16_t)(out->posted - out->posted_at_signal) >=
		    stream->sock.options.send_queue / 4) {
		last->send_flags |= IBV_SEND_SIGNALED;
		last->wr_id = (uint64_t)out->posted << 32 | out->filled;
		out->filled_at_signal = out->filled;
		out->posted_at_signal = out->posted;
	}
	/* The QP has failed. What came before that is still to be read, so the end can wait. */
	if (vb_unlikely(ibv_post_send(stream->id->qp, first, &refused)))
		stream->refused = true;
}

static void post(struct rs_stream *stream, const void *bytes, uint32_t size, uint64_t address,
		 uint32_t key, uint32_t word, bool signalled)
{
	struct ibv_send_wr write, send;
	struct ibv_sge payload, message;
	uint32_t *kept;

	describe(stream, &write, &payload, bytes, size);
	write.wr.rdma.remote_addr = address;
	write.wr.rdma.rkey = key;
	write.imm_data = htobe32(word);
	write.opcode = word == RS_NO_WORD || stream->iwarp ? IBV_WR_RDMA_WRITE
							   : IBV_WR_RDMA_WRITE_WITH_IMM;
	if (word == RS_NO_WORD || !stream->iwarp) {
		submit(stream, &write, &write, signalled);
		return;
	}
	kept = &stream->out.scratch[stream->out.next_scratch].word;
	*kept = word;
	describe(stream, &send, &message, kept, sizeof(*kept));
	send.opcode = IBV_WR_SEND;
	send.imm_data = 0;
	write.next = &send;
	submit(stream, size ? &write : &send, &send, signalled);
}

void rs_post_data(struct rs_stream *stream, struct rs_message *message, uint32_t size,
		  const struct rs_piece *to, uint32_t word)
{
	struct rs_sender *out = &stream->out;
	char *bytes = out->memory.bytes + (out->filled & (out->size - 1));

	take_scratch(stream);
	rs_message_gather(message, bytes, size);
	/*
	 * What goes inline has left the ring when the post returns. But it must use up the ring's
	 * last few bytes, or every later write would be cut to their size.
	 */
	if (size > (uint32_t)stream->sock.options.inline_size ||
	    bytes + size == out->memory.bytes + out->size)
		out->filled += size;
	post(stream, bytes, size, to->address, to->key, word, false);
}

void rs_post_control(struct rs_stream *stream, const void *entry, uint32_t size, uint64_t at,
		     uint32_t word, bool signalled)
{
	const struct rs_piece *table = &stream->peer.table;
	struct rs_scratch *scratch = take_scratch(stream);

	if (size)
		memcpy(&scratch->entry, entry, size);
	post(stream, &scratch->entry, size, table->address + at, table->key, word, signalled);
}

struct rs_piece rs_piece_for_peer(const struct rs_stream *stream, struct rs_piece piece)
{
	if (!stream->peer.swapped)
		return piece;
	return (struct rs_piece){ bswap_64(piece.address), bswap_32(piece.key),
				  bswap_32(piece.length) };
}

/* Leaves fewer than a batch unposted. A receive's id is the index of its word, inverted. */
int rs_post_receives(struct rs_stream *stream)
{
	struct rs_receiver *in = &stream->in;
	int error = 0;

	for (; !error && in->taken >= RECEIVE_BATCH; in->taken -= RECEIVE_BATCH) {
		struct ibv_recv_wr wrs[RECEIVE_BATCH], *refused;
		struct ibv_sge sges[RECEIVE_BATCH];

		for (int i = 0; i < RECEIVE_BATCH; i++) {
			sges[i] = (struct ibv_sge){ (uintptr_t)&in->words[in->next_word],
						    sizeof(*in->words), in->memory.mr->lkey };
			wrs[i] = (struct ibv_recv_wr){ .wr_id = ~(uint64_t)in->next_word,
						       .next = i + 1 < RECEIVE_BATCH ? &wrs[i + 1]
										     : NULL,
						       .sg_list = &sges[i],
						       .num_sge = stream->iwarp };
			in->next_word = in->next_word + 1 == in->depth ? 0 : in->next_word + 1;
		}
		error = ibv_post_recv(stream->id->qp, wrs, &refused);
	}
	return error;
}
