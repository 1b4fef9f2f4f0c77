/* Bytes into the peer's pieces, and out of our ring. */
#include "librdmacm/rsocket/stream/stream.h"

static void next_piece(struct rs_sender *out)
{
	if (out->piece.length || !out->waiting.length)
		return;
	out->piece = out->waiting;
	out->waiting.length = 0;
	out->entry = (out->entry + 1) % RS_PIECES;
}

void rs_stream_take_piece(struct rs_stream *stream)
{
	struct rs_sender *out = &stream->out;
	const struct rs_piece *entry = &stream->in.pieces[(out->entry + 1) % RS_PIECES];
	/* On iWARP its message may still be on its way, but the length is written last. */
	uint32_t length = __atomic_load_n(&entry->length, __ATOMIC_ACQUIRE);

	if (!length || out->waiting.length)
		return;
	out->waiting = (struct rs_piece){ entry->address, entry->key, length };
	next_piece(out);
}

static uint32_t room_to_send(const struct rs_stream *stream)
{
	const struct rs_sender *out = &stream->out;

	if (out->messages == out->credit_limit || stream->regions_owed)
		return 0;
	return vb_min(out->piece.length, rs_post_data_room(stream));
}

bool rs_stream_writable(const struct rs_stream *stream)
{
	return room_to_send(stream);
}

static bool is_open_to_send(const struct rs_stream *stream)
{
	return stream->state == RS_CONNECTED && stream->farewell == RS_STAYING &&
	       !stream->peer.left;
}

int rs_stream_check_sending(struct rs_stream *stream, const struct rs_message *message)
{
	if (vb_likely(is_open_to_send(stream)))
		return 0;
	if (stream->state == RS_CONNECTING || (stream->exiting && !stream->out.shut))
		return EAGAIN;
	/* The call succeeds, and the next one hears why it stopped. */
	if (message->done)
		return EPIPE;
	if (stream->sock.error)
		return rs_stream_take_error(stream);
	if (stream->state < RS_CONNECTED)
		return rs_fail(&stream->sock, ENOTCONN, "the socket is not connected");
	return rs_fail(&stream->sock, EPIPE, "%s",
		       stream->out.shut ? "the socket is shut down for sending"
					: "the peer has closed the connection");
}

static void send_some(struct rs_stream *stream, struct rs_message *message, uint32_t size)
{
	struct rs_sender *out = &stream->out;

	/*
	 * Once the piece is full the peer may use its entry again. Clearing that any sooner could
	 * be undone by a device that places the entry's bytes twice.
	 */
	if (size == out->piece.length)
		__atomic_store_n(&stream->in.pieces[out->entry].length, 0, __ATOMIC_RELAXED);
	rs_post_data(stream, message, size, &out->piece, rs_word(RS_DATA, size));
	out->messages++;
	out->piece.address += size;
	out->piece.length -= size;
	next_piece(out);
}

int rs_stream_send(struct rs_socket *sock, struct rs_message *message)
{
	struct rs_stream *stream = rs_stream_of(sock);

	for (;;) {
		int error = rs_stream_check_sending(stream, message);
		uint32_t room;

		if (error || !message->left)
			return error;
		room = room_to_send(stream);
		if (room) {
			send_some(stream, message, (uint32_t)vb_min(room, message->left));
			if (!message->left)
				return 0;
			continue;
		}
		rs_stream_progress(stream);
		if (is_open_to_send(stream) && !room_to_send(stream))
			return EAGAIN;
	}
}

/* Copies out what there is from `position` on, and returns the position after that. */
static uint32_t read_ring(const struct rs_receiver *in, struct rs_message *message,
			  uint32_t position)
{
	while (message->left && position != in->arrived) {
		uint32_t at = position & (in->size - 1);
		uint32_t size = vb_min(in->arrived - position, in->size - at);

		size = (uint32_t)vb_min(size, message->left);
		if (vb_unlikely(message->flags & MSG_TRUNC)) {
			message->done += size;
			message->left -= size;
		} else {
			rs_message_scatter(message, in->memory.bytes + at, size);
		}
		position += size;
	}
	return position;
}

static int read_unconnected(struct rs_stream *stream)
{
	if (stream->state == RS_CONNECTING)
		return EAGAIN;
	if (stream->sock.error)
		return rs_stream_take_error(stream);
	return rs_fail(&stream->sock, ENOTCONN, "the socket is not connected");
}

int rs_stream_receive(struct rs_socket *sock, struct rs_message *message)
{
	struct rs_stream *stream = rs_stream_of(sock);
	struct rs_receiver *in = &stream->in;
	bool peeks = message->flags & MSG_PEEK;

	if (vb_unlikely(stream->state < RS_CONNECTED))
		return read_unconnected(stream);
	if (peeks || in->arrived - in->consumed < message->left)
		rs_stream_progress(stream);
	if (peeks) {
		/* Another thread may have read what this call has seen so far. */
		uint32_t seen = (uint32_t)vb_min(message->done, in->arrived - in->consumed);

		read_ring(in, message, in->consumed + seen);
	} else if (in->arrived != in->consumed) {
		in->consumed = read_ring(in, message, in->consumed);
		rs_stream_settle(stream);
	}

	if (!message->left || (message->done && !(message->flags & MSG_WAITALL)))
		return 0;
	/* Peeking makes no room for more. */
	if (peeks && message->done && in->arrived == in->offered)
		return 0;
	if ((stream->state == RS_CONNECTED || stream->exiting) && !in->finished && !in->shut)
		return EAGAIN;
	return sock->error && !message->done ? rs_stream_take_error(stream) : 0;
}
