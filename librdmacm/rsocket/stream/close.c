/*
 * Taking leave. What was sent is safe once the peer's device has acknowledged it, which takes no
 * help from the peer's program. rclose() waits for that, and so does exit().
 */
#include <unistd.h>

#include "libibverbs/forking.h"
#include "libibverbs/trace/trace.h"
#include "librdmacm/rsocket/stream/stream.h"
#include "librdmacm/rsocket/wait.h"

/* After the first, the service thread waits instead of the program; after the second, nobody. */
#define PATIENCE VB_SECOND
#define LIMIT (30 * VB_SECOND)
#define LOOK_EVERY (10 * VB_MILLISECOND)

static _Atomic unsigned lingering;

static void shut(struct rs_stream *stream, int how)
{
	stream->in.shut |= how != SHUT_WR;
	stream->out.shut |= how != SHUT_RD;
	if (stream->out.shut && !stream->exiting)
		stream->farewell = stream->in.shut ? RS_LEAVING : RS_SHUTTING;
	rs_stream_progress(stream);
	rs_stream_settle(stream);
}

int rs_stream_shutdown(struct rs_socket *sock, int how)
{
	struct rs_stream *stream = rs_stream_of(sock);

	switch (stream->state) {
	case RS_IDLE:
		return rs_fail(sock, ENOTCONN, "the socket is not connected");
	case RS_LISTENING:
		if (how != SHUT_WR)
			rs_listener_stop(stream);
		return 0;
	case RS_CONNECTING:
		rs_stream_give_up(stream, ECONNRESET, "the socket was shut down meanwhile");
		return 0;
	default:
		shut(stream, how);
		rs_announce(sock, (short)(rs_events(sock) & ~POLLERR));
		return 0;
	}
}

static bool has_parted(struct rs_socket *sock, void *unused VB_UNUSED)
{
	struct rs_stream *stream = rs_stream_of(sock);

	rs_stream_progress(stream);
	if (stream->state != RS_CONNECTED || stream->peer.left)
		return true;
	if (stream->farewell_sent != RS_LEAVING || stream->out.completed != stream->out.posted)
		return false;
	/* On iWARP a completion says only that TCP has the bytes, so await the peer's close. */
	if (stream->iwarp && !stream->disconnecting)
		rdma_disconnect(stream->id);
	stream->disconnecting = true;
	return !stream->iwarp;
}

void rs_stream_linger_on(struct rs_stream *stream)
{
	if (!has_parted(&stream->sock, NULL) && vb_now() < stream->lingers_until)
		return rs_service_call_at(stream, vb_now() + LOOK_EVERY);
	stream->lingers_until = 0;
	lingering--;
	rs_put(&stream->sock);
}

static void forget_lingering(void)
{
	lingering = 0;
}

static struct vb_fork_watcher fork_watcher = { .in_child = forget_lingering };

static void part(struct rs_stream *stream)
{
	const struct linger *linger = &stream->sock.options.linger;
	uint64_t patience = linger->l_onoff ? (unsigned)linger->l_linger * VB_SECOND : PATIENCE;

	if (!patience)
		return;
	shut(stream, SHUT_RDWR);
	if (rs_linger(&stream->sock, has_parted, vb_now() + patience))
		return;
	/* The program may free that memory as soon as rclose() returns. */
	rs_regions_free(stream);
	vb_watch_forks(&fork_watcher);
	rs_hold(&stream->sock);
	lingering++;
	stream->lingers_until = vb_now() + LIMIT;
	rs_service_call_at(stream, vb_now() + LOOK_EVERY);
}

/* Another thread may keep the socket for a moment, but its port and connection go now. */
void rs_stream_close(struct rs_socket *sock)
{
	struct rs_stream *stream = rs_stream_of(sock);

	if (stream->state == RS_LISTENING)
		rs_listener_stop(stream);
	if (stream->state == RS_CONNECTED)
		part(stream);
	if (stream->lingers_until)
		return;
	rs_queues_close(stream);
	stream->state = RS_IDLE;
}

/* Other threads may still be using the sockets, so they stay open. */
static void visit_at_exit(bool waits, uint64_t deadline)
{
	struct rs_socket *sock;

	for (int fd = 0; (sock = rs_get_next(fd)); rs_leave(sock, 0)) {
		fd = sock->fd + 1;
		rs_lock(sock, "exit");
		if (sock->type != SOCK_STREAM || rs_stream_of(sock)->state != RS_CONNECTED)
			continue;
		rs_stream_of(sock)->exiting = true;
		rs_stream_of(sock)->farewell = RS_LEAVING;
		rs_stream_settle(rs_stream_of(sock));
		if (waits)
			rs_linger(sock, has_parted, deadline);
	}
}

/* It runs after the program's exit handlers, which may still send. */
__attribute__((destructor)) static void at_exit(void)
{
	uint64_t deadline = vb_now() + LIMIT;
	struct vb_trace unseen;

	if (!rs_service_runs() || rs_locked_here())
		return;
	/* These verbs are not the program's, so they pass as the inside of a call with no line. */
	vb_trace_begin(&unseen, "exit");
	unseen.folded = true;
	visit_at_exit(false, deadline);
	visit_at_exit(true, deadline);
	vb_trace_end(&unseen);
	while (lingering && vb_now() < deadline)
		usleep(LOOK_EVERY / VB_MICROSECOND);
}
