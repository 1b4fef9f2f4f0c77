/* Completions: the peer's messages, each one checked, and the answers that they call for. */
#include <byteswap.h>
#include <infiniband/verbena.h>

#include "librdmacm/rsocket/stream/stream.h"

#define BATCH 16
/* How soon the service thread tries again, if the send queue has no room for what is owed. */
#define RETRY (5 * VB_MILLISECOND)

static VB_COLD short breach(struct rs_stream *stream, uint32_t word, const char *fault)
{
	rs_stream_set_error(stream, EPROTO, "%s broke the protocol with message %#x: %s",
			    vb_cm_name(&stream->remote).text, word, fault);
	rs_stream_end(stream);
	return 0;
}

/* These return the events that the message brings. */

static short take_data(struct rs_stream *stream, const struct ibv_wc *wc, uint32_t size)
{
	struct rs_receiver *in = &stream->in;

	if (vb_unlikely(in->finished))
		return breach(stream, size, "data after the end");
	if (vb_unlikely(size > in->offered - in->arrived))
		return breach(stream, size, "more data than there was room for");
	if (vb_unlikely(!stream->iwarp && size != wc->byte_len))
		return breach(stream, size, "the write had another length");
	in->arrived += size;
	in->messages++;
	return size ? POLLIN : 0;
}

static short take_credit(struct rs_stream *stream, const struct ibv_wc *wc, uint32_t word)
{
	struct rs_sender *out = &stream->out;
	uint16_t credits = (uint16_t)(word - out->messages);

	if (credits > stream->peer.credits)
		return breach(stream, word, "credit for messages that were never sent");
	out->credit_limit = (uint16_t)word;
	/* iWARP does not tell whether a piece came with it. */
	if (wc->byte_len || stream->iwarp)
		rs_stream_take_piece(stream);
	return 0;
}

/* Other values may come from a later version. */
static short take_control(struct rs_stream *stream, uint32_t value)
{
	if (value != RS_DISCONNECT && value != RS_SHUTDOWN)
		return 0;
	stream->in.finished = true;
	stream->peer.left |= value == RS_DISCONNECT;
	return POLLIN | POLLRDHUP | (stream->peer.left ? POLLOUT : 0) |
	       (stream->out.shut ? POLLHUP : 0);
}

static short take_message(struct rs_stream *stream, const struct ibv_wc *wc)
{
	uint32_t word;

	stream->in.taken++;
	if (!stream->iwarp && wc->opcode == IBV_WC_RECV_RDMA_WITH_IMM) {
		word = be32toh(wc->imm_data);
	} else if (stream->iwarp && wc->opcode == IBV_WC_RECV && wc->byte_len == sizeof(word)) {
		word = stream->in.words[~wc->wr_id];
		word = stream->peer.swapped ? bswap_32(word) : word;
	} else {
		return breach(stream, 0, "it has not the form of a message");
	}
	switch (word >> RS_KIND_SHIFT) {
	case RS_DATA:
		return take_data(stream, wc, word);
	case RS_CREDIT:
		return take_credit(stream, wc, word);
	case RS_MAPPED:
		if ((word & RS_VALUE_MASK) >= (unsigned)stream->sock.options.iomap_size)
			return breach(stream, word, "the table has no such mapping");
		stream->in.messages++;
		return 0;
	case RS_CONTROL:
		return take_control(stream, word & RS_VALUE_MASK);
	default:
		return breach(stream, word, "its kind is reserved");
	}
}

/*
 * A send may fail just because the peer has closed, and some devices report that before the
 * receives that came first. So `failure` takes effect only when the CQ is empty.
 */
static short take_completion(struct rs_stream *stream, const struct ibv_wc *wc,
			     struct ibv_wc *failure)
{
	if (vb_unlikely(wc->status)) {
		if (!failure->status)
			*failure = *wc;
		return 0;
	}
	if (wc->opcode & IBV_WC_RECV)
		return take_message(stream, wc);
	rs_post_completed(stream, wc->wr_id);
	/* Somebody may be waiting for the last of them. */
	return stream->farewell == RS_LEAVING ? POLLOUT : 0;
}

static VB_NOINLINE void take_completions(struct rs_stream *stream, struct ibv_wc *wcs, int count)
{
	bool was_writable = rs_stream_writable(stream), refused = stream->refused;
	bool could_place = rs_stream_can_place(stream);
	struct ibv_wc failure;
	int events = 0;

	failure.status = IBV_WC_SUCCESS;
	stream->stirred = true;
	for (; count > 0; count = ibv_poll_cq(stream->cq, BATCH, wcs)) {
		for (int i = 0; i < count && stream->state == RS_CONNECTED; i++)
			events |= take_completion(stream, &wcs[i], &failure);
		if (stream->state != RS_CONNECTED)
			return;
		if (!failure.status && rs_post_receives(stream))
			stream->refused = true;
		if (count < BATCH && !failure.status && !refused && !stream->draining)
			break;
	}
	if (failure.status)
		return rs_stream_lost(stream, verbena_wc_error(&failure));
	if (count < 0 || refused)
		return rs_stream_lost(stream, "its queues have failed");
	rs_stream_settle(stream);
	if (!was_writable && rs_stream_writable(stream))
		events |= POLLOUT;
	/* riowrite() waits for less than POLLOUT, and a call that sleeps wakes for any news. */
	if (events || (!could_place && rs_stream_can_place(stream)))
		rs_announce(&stream->sock, (short)events);
}

void rs_stream_progress(struct rs_stream *stream)
{
	struct ibv_wc wcs[BATCH];
	int count;

	if (stream->state != RS_CONNECTED)
		return;
	count = ibv_poll_cq(stream->cq, BATCH, wcs);
	if (count || vb_unlikely(stream->refused))
		take_completions(stream, wcs, count);
}

static bool owes_piece(const struct rs_receiver *in)
{
	return in->offered - in->consumed <= in->size / 2;
}

static bool owes_credit(const struct rs_stream *stream)
{
	const struct rs_receiver *in = &stream->in;

	if (in->finished || stream->farewell == RS_LEAVING)
		return false;
	return owes_piece(in) ||
	       (uint16_t)(in->messages - in->credited) >= stream->sock.options.receive_queue / 2;
}

/* A half of the ring is offered again once it has been read. The peer has then used its entry. */
void rs_stream_give_credit(struct rs_stream *stream)
{
	struct rs_receiver *in = &stream->in;
	struct rs_peer *peer = &stream->peer;
	uint16_t limit = (uint16_t)(in->messages + stream->sock.options.receive_queue);
	struct rs_piece piece = { (uintptr_t)in->memory.bytes + (in->offered & (in->size - 1)),
				  in->memory.mr->rkey, in->size / 2 };
	uint64_t at = (uint64_t)peer->next_piece * sizeof(piece);
	bool with_piece = owes_piece(in);

	in->credited = in->messages;
	if (with_piece) {
		in->offered += piece.length;
		peer->next_piece = (peer->next_piece + 1) % peer->table.length;
	}
	piece = rs_piece_for_peer(stream, piece);
	rs_post_control(stream, &piece, with_piece ? sizeof(piece) : 0, at,
			rs_word(RS_CREDIT, limit), false);
}

static bool owes_farewell(const struct rs_stream *stream)
{
	return stream->farewell != stream->farewell_sent;
}

static void say_farewell(struct rs_stream *stream)
{
	enum rs_control control = stream->farewell == RS_LEAVING ? RS_DISCONNECT : RS_SHUTDOWN;

	rs_post_control(stream, NULL, 0, 0, rs_word(RS_CONTROL, control), true);
	stream->farewell_sent = stream->farewell;
}

void rs_stream_settle(struct rs_stream *stream)
{
	if (stream->state != RS_CONNECTED || stream->peer.left)
		return;
	if (vb_unlikely(stream->regions_owed) && stream->farewell != RS_LEAVING)
		rs_regions_settle(stream);
	while (owes_credit(stream) || owes_farewell(stream)) {
		if (!rs_post_has_room(stream, true))
			return rs_service_call_at(stream, vb_now() + RETRY);
		if (owes_credit(stream))
			rs_stream_give_credit(stream);
		else
			say_farewell(stream);
	}
}
