#include "utils/sockets/transfer.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>

#include "utils/sockets/kernel.h"
#include "utils/sockets/library.h"
#include "utils/sockets/meeting.h"
#include "utils/sockets/table.h"

#define READING (POLLIN | POLLRDNORM)
#define WRITING (POLLOUT | POLLWRNORM)

/* The next part of a cursor's buffers. */
struct window {
	struct msghdr header;
	size_t size;
	struct iovec buffers[64];
};

static void window_open(struct window *window, const struct cursor *cursor, uint64_t limit)
{
	size_t wanted = vb_min(cursor->left, limit), offset = cursor->offset, count = 0;

	window->size = 0;
	for (const struct iovec *buffer = cursor->buffer;
	     window->size < wanted && count < VB_ARRAY_SIZE(window->buffers); buffer++) {
		size_t size = vb_min(buffer->iov_len - offset, wanted - window->size);

		if (size)
			window->buffers[count++] =
				(struct iovec){ (char *)buffer->iov_base + offset, size };
		window->size += size;
		offset = 0;
	}
	window->header = (struct msghdr){ .msg_iov = window->buffers, .msg_iovlen = count };
}

/* Takes a call's result. Returns 0 if the window was filled, and otherwise why not. */
static int advance(struct cursor *cursor, const struct window *window, ssize_t result)
{
	if (result <= 0)
		return result ? errno : TRANSFER_END;
	cursor->done += (size_t)result;
	cursor->left -= (size_t)result;
	cursor->offset += (size_t)result;
	while (cursor->left && cursor->offset >= cursor->buffer->iov_len)
		cursor->offset -= cursor->buffer++->iov_len;
	return (size_t)result < window->size ? EAGAIN : 0;
}

static int move_on_tcp(long call, int fd, struct cursor *cursor, uint64_t limit, int flags)
{
	struct window window;

	window_open(&window, cursor, limit);
	return advance(cursor, &window,
		       kernel_call(call, (const long[6]){ fd, (long)&window.header,
							  flags | MSG_DONTWAIT | MSG_NOSIGNAL }));
}

/* The service thread decides what it means, since the peer may have said something first. */
static int note_failure(struct connection *connection)
{
	connection->data_failed = true;
	connection_attend(connection);
	return EAGAIN;
}

static void remember(struct outgoing *out, const struct iovec *buffer, size_t size)
{
	for (size_t offset = 0; size;) {
		size_t at = out->position % CONNECTION_HISTORY;
		size_t piece = vb_min(size, buffer->iov_len - offset);

		piece = vb_min(piece, CONNECTION_HISTORY - at);
		memcpy(out->history + at, (const char *)buffer->iov_base + offset, piece);
		out->position += piece;
		size -= piece;
		offset += piece;
		if (offset == buffer->iov_len) {
			buffer++;
			offset = 0;
		}
	}
}

/* RDMA takes its first byte only when TCP would, so that a handover finds room there. */
static bool waits_for_tcp(const struct connection *connection)
{
	return connection->out.position == connection->out.switched_at &&
	       !kernel_events(connection->tcp, POLLOUT);
}

static int send_on_rdma(struct connection *connection, struct cursor *cursor)
{
	struct window window;
	ssize_t sent;

	if (connection->data_failed || waits_for_tcp(connection))
		return EAGAIN;
	connection->armed = false;
	window_open(&window, cursor, CONNECTION_HISTORY);
	sent = library.rsendmsg(connection->data, &window.header, MSG_NOSIGNAL);
	if (sent < 0)
		return errno == EAGAIN ? EAGAIN : note_failure(connection);
	remember(&connection->out, window.buffers, (size_t)sent);
	return advance(cursor, &window, sent);
}

static int send_some(struct connection *connection, struct cursor *cursor, int flags)
{
	size_t before = cursor->done;
	int error;

	if (connection->out.shut || connection->phase == PHASE_LOST)
		return EPIPE;
	if (connection->phase == PHASE_SWITCHED)
		return send_on_rdma(connection, cursor);
	if (connection->phase == PHASE_LEAVING && !connection->out.resent)
		return EAGAIN;
	error = move_on_tcp(SYS_sendmsg, connection->tcp, cursor, NOWHERE, flags);
	connection->out.position += cursor->done - before;
	return error;
}

/* NULL if the socket is, or thereby becomes, an ordinary one. */
static struct connection *lock_for_use(int fd)
{
	struct connection *connection = table_lock(fd);

	if (!connection || connection->used)
		return connection;
	meeting_note_use(connection);
	if (connection->fd >= 0)
		return connection;
	connection_unlock(connection);
	return NULL;
}

int transfer_send(int fd, struct cursor *cursor, int flags)
{
	struct connection *connection = lock_for_use(fd);
	int error = 0;

	while (cursor->left && !error)
		error = connection ? send_some(connection, cursor, flags)
				   : move_on_tcp(SYS_sendmsg, fd, cursor, NOWHERE, flags);
	if (connection) {
		if (error == EAGAIN && atomic_fetch_and(&connection->member.reported, ~WRITING))
			waker_ring(&connection->sleepers);
		connection_unlock(connection);
	}
	return error;
}

static size_t rdma_readable(const struct connection *connection)
{
	ssize_t size = library.rrecv(connection->data, NULL, INT_MAX, MSG_PEEK | MSG_TRUNC);

	return size < 0 ? 0 : (size_t)size;
}

static bool rdma_is_source(const struct connection *connection)
{
	return connection->phase == PHASE_SWITCHED || connection->phase == PHASE_LOST;
}

/* After a handover that broke off, the rsocket still has bytes that came again on TCP. */
static void skip_duplicates(struct connection *connection)
{
	struct incoming *in = &connection->in;
	ssize_t skipped;

	if (in->rdma_position >= in->position)
		return;
	skipped =
		library.rrecv(connection->data, NULL, in->position - in->rdma_position, MSG_TRUNC);
	if (skipped > 0)
		in->rdma_position += (size_t)skipped;
}

size_t transfer_readable(struct connection *connection)
{
	const struct incoming *in = &connection->in;
	uint64_t early = in->switched_at - vb_min(in->position, in->switched_at);
	int on_tcp = 0;

	if (early || !rdma_is_source(connection))
		KERNEL(ioctl, connection->tcp, FIONREAD, (long)&on_tcp);
	if (!rdma_is_source(connection) || (uint64_t)on_tcp < early)
		return (size_t)on_tcp;
	skip_duplicates(connection);
	return early + rdma_readable(connection);
}

bool transfer_is_cut_off(struct connection *connection)
{
	const struct incoming *in = &connection->in;

	return (in->switched_at == NOWHERE || in->position >= in->switched_at) &&
	       in->position != in->end && !transfer_readable(connection);
}

static int receive_on_rdma(struct connection *connection, struct cursor *cursor, int flags)
{
	struct window window;
	ssize_t got;

	connection->armed = false;
	skip_duplicates(connection);
	window_open(&window, cursor, NOWHERE);
	got = library.rrecvmsg(connection->data, &window.header, flags & (MSG_PEEK | MSG_TRUNC));
	if (got > 0) {
		if (!(flags & MSG_PEEK))
			connection->in.rdma_position += (size_t)got;
		return advance(cursor, &window, got);
	}
	if (connection->phase != PHASE_LOST)
		return got && errno == EAGAIN ? EAGAIN : note_failure(connection);
	connection_attend(connection);
	return EAGAIN;
}

/* `at` is ahead of the program's position only in a peek. */
static int receive_some(struct connection *connection, struct cursor *cursor, uint64_t at,
			int flags)
{
	const struct incoming *in = &connection->in;
	bool leaving = connection->phase == PHASE_LEAVING;
	int error;

	if (at == in->end)
		return TRANSFER_END;
	if (at >= in->switched_at && !leaving)
		return receive_on_rdma(connection, cursor, flags);
	error = move_on_tcp(SYS_recvmsg, connection->tcp, cursor,
			    leaving ? NOWHERE : in->switched_at - at, flags);
	/* A peer that dies in a handover ends TCP too early. The service thread will see that. */
	if (leaving && error && !in->resent && at >= in->switched_at && at < in->left_at)
		return EAGAIN;
	/* The peer may have gone on over RDMA, and the service thread has yet to hear of it. */
	if (error == TRANSFER_END && connection_is_bound(connection) && in->switched_at == NOWHERE)
		return EAGAIN;
	return error;
}

static int receive(struct connection *connection, struct cursor *cursor, int flags)
{
	struct incoming *in = &connection->in;
	uint64_t start = in->position, at = start;
	bool again;
	int error;

	do {
		size_t before = cursor->done;

		error = receive_some(connection, cursor, at, flags);
		at += cursor->done - before;
		if (!(flags & MSG_PEEK))
			in->position = at;
		/* A second peek would see the same bytes, unless it is at the other source. */
		again = !(flags & MSG_PEEK) ||
			(at == in->switched_at && rdma_is_source(connection));
	} while (cursor->left && !error && again);

	if (!start && in->position && connection->phase == PHASE_ACCEPTED)
		meeting_note_use(connection);
	if (connection->phase == PHASE_LOST)
		connection_attend(connection);
	/* TCP tells us of no edges, so every read stands for one. */
	if ((start < in->switched_at || !rdma_is_source(connection)) &&
	    atomic_fetch_and(&connection->member.reported, ~READING))
		waker_ring(&connection->sleepers);
	return error == EAGAIN && in->shut ? TRANSFER_END : error;
}

int transfer_receive(int fd, struct cursor *cursor, int flags)
{
	struct connection *connection = lock_for_use(fd);
	int error;

	if (connection) {
		error = receive(connection, cursor, flags);
		connection_unlock(connection);
		return error;
	}
	do
		error = move_on_tcp(SYS_recvmsg, fd, cursor, NOWHERE, flags);
	while (cursor->left && !error && !(flags & MSG_PEEK));
	return error;
}

/* One that stays armed costs nothing here, so idle connections do not slow an event loop. */
static short rdma_events(struct connection *connection, bool arm, struct readiness *ready)
{
	short events;

	ready->polled = !connection->armed;
	ready->armed = arm || !ready->polled;
	if (!ready->polled)
		return connection->armed_events;
	if (arm)
		connection->armed = true;
	events = connection->armed_events = library.vb_rsocket_events(connection->data, arm);
	if (events & (POLLERR | POLLHUP | POLLRDHUP) && !connection->data_failed)
		note_failure(connection);
	return events;
}

static void add_reading(struct connection *connection, short on_rdma, struct readiness *ready)
{
	const struct incoming *in = &connection->in;

	if (in->shut ||
	    (in->end != NOWHERE && in->position + transfer_readable(connection) >= in->end))
		ready->events |= READING | POLLRDHUP | (connection->out.shut ? POLLHUP : 0);
	if (in->position < in->switched_at || !rdma_is_source(connection)) {
		ready->ask_tcp |= READING | POLLRDHUP | POLLPRI;
		ready->uses_tcp = true;
	} else if (connection->phase == PHASE_LOST || connection->data_failed) {
		ready->events |= transfer_readable(connection) ? READING : 0;
	} else if (on_rdma & POLLIN) {
		ready->events |= READING;
	}
}

static void add_writing(struct connection *connection, short on_rdma, struct readiness *ready)
{
	const struct outgoing *out = &connection->out;

	if (out->shut || connection->phase == PHASE_LOST) {
		ready->events |= WRITING;
	} else if (connection->phase == PHASE_SWITCHED && out->position != out->switched_at) {
		if (on_rdma & POLLOUT && !connection->data_failed)
			ready->events |= WRITING;
	} else if (connection->phase != PHASE_LEAVING || out->resent) {
		ready->ask_tcp |= WRITING;
		ready->uses_tcp = true;
	}
}

struct readiness transfer_readiness(struct connection *connection, short wanted, bool arm)
{
	struct readiness ready = { 0 };
	short on_rdma = 0;

	if (connection->phase == PHASE_SWITCHED)
		on_rdma = rdma_events(connection, arm, &ready);
	add_reading(connection, on_rdma, &ready);
	if (wanted & WRITING)
		add_writing(connection, on_rdma, &ready);
	ready.events = (short)(ready.events & (wanted | POLLHUP));
	ready.ask_tcp = (short)(ready.ask_tcp & wanted);
	return ready;
}

static void take_edge(void *data, short events)
{
	struct connection *connection = data;

	connection->armed = false;
	if (events & POLLIN)
		connection->member.reported &= ~READING;
	waker_ring(&connection->sleepers);
}

bool transfer_watch(struct connection *connection)
{
	return !library.vb_rsocket_watch(connection->data, take_edge, connection);
}
