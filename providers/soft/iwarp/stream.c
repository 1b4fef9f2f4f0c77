#include "providers/soft/iwarp/stream.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/descriptor.h"
#include "providers/soft/capture/capture.h"
#include "providers/soft/iwarp/core/rdmap.h"
#include "providers/soft/net/guard.h"
#include "providers/soft/net/pump.h"
#include "providers/soft/net/socket.h"

/* How long a send waits for a receive. An adapter would not wait at all. */
#define RECEIVE_PATIENCE (1000 * VB_MILLISECOND)
/* How long a responder leaves the first word to an initiator that promised no RTR. */
#define FIRST_WORD_PATIENCE (200 * VB_MILLISECOND)
/* An initiator that hears nothing repeats its RTR after this, and after 4 and 16 times as long. */
#define RTR_PATIENCE (250 * VB_MILLISECOND)
#define RTR_REPEATS 3
#define CLOSE_PATIENCE (5000 * VB_MILLISECOND)
/* Reads, or writes, before other connections get their turn. */
#define TURN 8

struct iwarp_stream {
	struct net_source source;
	/* For the one of the waits above that is under way. */
	struct soft_timer timer;
	struct vb_list node;
	/* NULL once the owner has been told, or has let go. */
	iwarp_ended_fn *ended;
	void *owner;
	bool released;
	/* The core is running, so a close must wait until it returns. */
	bool busy;
	bool close_asked;
	/* There is more to write than the socket or a turn would take. */
	bool blocked;
	/* The timer runs for want of a receive. */
	bool waiting;
	uint8_t rtr_repeats;
	/* Why writing failed. What has come is still read, as it may be a Terminate. */
	int write_error;
	/* After the QP has been left. */
	struct iovec farewell;
	bool shut;
	bool peer_closed;
	struct rdmap rdmap;
};

static struct vb_list streams = VB_LIST_INIT(streams);

/* By number, since posting and polling must reach no cancellation point. */
static ssize_t put(int fd, struct iovec *parts, int count)
{
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = (size_t)count };

	if (count == 1)
		return capture_tcp_call(SYS_sendto, fd, parts->iov_base, parts->iov_len,
					MSG_NOSIGNAL | MSG_DONTWAIT, NULL, 0);
	return capture_tcp_call(SYS_sendmsg, fd, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static ssize_t get(int fd, struct iovec *parts, int count, int flags)
{
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = (size_t)count };

	if (count == 1)
		return capture_tcp_call(SYS_recvfrom, fd, parts->iov_base, parts->iov_len,
					flags | MSG_DONTWAIT, NULL, NULL);
	return capture_tcp_call(SYS_recvmsg, fd, &message, flags | MSG_DONTWAIT);
}

/* A kernel that is short of memory has taken nothing, and the connection stands. */
static bool only_later(void)
{
	return errno == EAGAIN || errno == EINTR || errno == ENOMEM || errno == ENOBUFS;
}

static void close_socket(struct iwarp_stream *stream)
{
	net_source_remove(&stream->source);
	vb_fd_close(&stream->source.fd);
}

static void destroy(struct iwarp_stream *stream)
{
	close_socket(stream);
	soft_timer_cancel(&stream->timer);
	vb_list_remove(&stream->node);
	rdmap_release(&stream->rdmap);
	free(stream);
}

/* The stream may be gone afterwards. */
static void tell_owner(struct iwarp_stream *stream)
{
	iwarp_ended_fn *ended = stream->ended;
	char cause[VB_SENTENCE_MAX];

	stream->ended = NULL;
	if (stream->released && stream->source.fd < 0) {
		destroy(stream);
	} else if (ended) {
		memcpy(cause, stream->rdmap.cause, sizeof(cause));
		ended(stream->owner, stream->rdmap.how,
		      stream->rdmap.ended ? cause : "this end disconnected");
	}
}

/*
 * A step of the orderly close. Closing with bytes unread would reset the connection, and so lose
 * what TCP has yet to deliver; hence the reading.
 */
static void wind_down(struct iwarp_stream *stream)
{
	struct iovec *farewell = &stream->farewell;
	/* TCP discards without copying, but a checker of system calls wants a buffer. */
	struct iovec waste = { stream->rdmap.out.stage, RDMAP_OUT_BYTES };
	int fd = stream->source.fd;
	ssize_t bytes = farewell->iov_len ? put(fd, farewell, 1) : 0;
	bool broken = bytes < 0 && !only_later();

	if (bytes > 0) {
		farewell->iov_base = (char *)farewell->iov_base + bytes;
		farewell->iov_len -= (size_t)bytes;
	}
	if (!farewell->iov_len && !stream->shut) {
		stream->shut = true;
		shutdown(fd, SHUT_WR);
		capture_tcp_shut(fd);
	}
	bytes = get(fd, &waste, 1, MSG_TRUNC);
	stream->peer_closed |= !bytes;
	if (broken || (bytes < 0 && !only_later()) || (stream->shut && stream->peer_closed) ||
	    net_source_watch(&stream->source,
			     (stream->peer_closed ? 0 : EPOLLIN) | (stream->shut ? 0 : EPOLLOUT)))
		close_socket(stream);
}

static void leave_qp(struct iwarp_stream *stream)
{
	/* The peer sees an FPDU cut short, but only after all that has completed. */
	if (!rdmap_leave(&stream->rdmap, &stream->farewell))
		stream->farewell.iov_len = 0;
	stream->source.direct = false;
	wind_down(stream);
	net_timer_start(&stream->timer, vb_now() + (stream->source.fd < 0 ? 0 : CLOSE_PATIENCE));
}

static bool running(const struct iwarp_stream *stream)
{
	return rdmap_live(&stream->rdmap) && !stream->close_asked;
}

static void write_some(struct iwarp_stream *stream)
{
	struct iovec parts[RDMAP_MAX_PARTS];

	stream->blocked = false;
	for (int turn = 0; running(stream) && !stream->write_error; turn++) {
		int count = rdmap_output(&stream->rdmap, parts);
		ssize_t bytes;

		if (!count)
			return;
		if (turn == TURN) {
			stream->blocked = true;
			return;
		}
		bytes = put(stream->source.fd, parts, count);
		if (bytes >= 0) {
			stream->blocked = (size_t)bytes < soft_parts_size(parts, count);
			rdmap_written(&stream->rdmap, (size_t)bytes);
		} else if (errno == EFAULT) {
			rdmap_output_faulted(&stream->rdmap);
		} else if (only_later()) {
			stream->blocked = true;
		} else {
			stream->write_error = errno;
		}
		if (stream->blocked)
			return;
	}
}

/* True if anything came. */
static bool read_some(struct iwarp_stream *stream)
{
	struct iovec parts[RDMAP_MAX_PARTS];

	for (int turn = 0; turn < TURN && running(stream); turn++) {
		int count = rdmap_input(&stream->rdmap, parts);
		ssize_t bytes;

		if (!count)
			return turn || !running(stream);
		bytes = get(stream->source.fd, parts, count, 0);
		if (vb_likely(bytes > 0)) {
			rdmap_received(&stream->rdmap, (size_t)bytes);
			if ((size_t)bytes < soft_parts_size(parts, count))
				break;
		} else if (!bytes) {
			/* A write takes the socket's error, and gets EPIPE if FIN came first. */
			rdmap_input_ended(&stream->rdmap,
					  stream->write_error == EPIPE ? 0 : stream->write_error);
		} else if (only_later()) {
			return turn;
		} else if (errno == EFAULT) {
			rdmap_input_faulted(&stream->rdmap);
		} else {
			rdmap_input_ended(&stream->rdmap, errno);
		}
	}
	return true;
}

static int watch(struct iwarp_stream *stream)
{
	uint32_t events = stream->blocked ? EPOLLOUT : 0;

	if (vb_likely(!stream->rdmap.in.starved))
		return net_source_watch(&stream->source, events | EPOLLIN);
	if (!stream->waiting) {
		stream->waiting = true;
		net_timer_start(&stream->timer, vb_now() + RECEIVE_PATIENCE);
	}
	if (events)
		return net_source_watch(&stream->source, events);
	/* A hang-up cannot be masked, and would be reported without end. */
	net_source_remove(&stream->source);
	return 0;
}

/* After the core has run. The stream may be gone afterwards. */
static void settle(struct iwarp_stream *stream)
{
	if (vb_likely(running(stream))) {
		int error = watch(stream);

		if (vb_unlikely(error))
			rdmap_input_ended(&stream->rdmap, error);
	}
	stream->busy = false;
	if (vb_likely(running(stream)))
		return;
	leave_qp(stream);
	if (stream->rdmap.ended)
		tell_owner(stream);
}

static bool ready(struct net_source *source, uint32_t events)
{
	struct iwarp_stream *stream = vb_container_of(source, struct iwarp_stream, source);
	bool found = events & ~(uint32_t)EPOLLIN;

	if (vb_unlikely(!stream->rdmap.qp)) {
		wind_down(stream);
		if (source->fd < 0)
			tell_owner(stream);
		return true;
	}
	stream->busy = true;
	if (events & ~(uint32_t)EPOLLOUT)
		found |= read_some(stream);
	if (stream->blocked ? events & ~(uint32_t)EPOLLIN : found)
		write_some(stream);
	settle(stream);
	return found;
}

static void expire(struct soft_timer *timer)
{
	struct iwarp_stream *stream = vb_container_of(timer, struct iwarp_stream, timer);

	if (!stream->rdmap.qp) {
		close_socket(stream);
		tell_owner(stream);
		return;
	}
	stream->busy = true;
	if (stream->waiting && running(stream)) {
		rdmap_stop_waiting(&stream->rdmap, RECEIVE_PATIENCE);
	} else {
		stream->rdmap.out.held = false;
		if (running(stream) && rdmap_repeat_rtr(&stream->rdmap) &&
		    ++stream->rtr_repeats < RTR_REPEATS)
			net_timer_start(timer,
					vb_now() + (RTR_PATIENCE << 2 * stream->rtr_repeats));
		write_some(stream);
	}
	settle(stream);
}

int iwarp_stream_open(struct soft_qp *qp, int fd, const struct iwarp_terms *terms,
		      iwarp_ended_fn *ended, void *owner, struct iwarp_stream **opened)
{
	struct iwarp_stream *stream = malloc(sizeof(*stream));
	int error;

	if (!stream)
		return ENOMEM;
	memset(stream, 0, offsetof(struct iwarp_stream, rdmap));
	stream->source = (struct net_source){ .fd = fd, .ready = ready, .direct = true };
	stream->ended = ended;
	stream->owner = owner;
	soft_timer_init(&stream->timer, expire);
	error = rdmap_init(&stream->rdmap, qp, terms);
	if (error)
		goto free_stream;
	error = net_source_watch(&stream->source, EPOLLIN);
	if (error)
		goto release_core;

	net_socket_set(fd, IPPROTO_TCP, TCP_NODELAY, 1);
	/* siw's initiators send no RTR, and its responders speak first, so programs do too. */
	if (!terms->initiator && terms->rtr == IWARP_RTR_NONE)
		net_timer_start(&stream->timer, vb_now() + FIRST_WORD_PATIENCE);
	else if (terms->initiator && terms->rtr == IWARP_RTR_WRITE)
		net_timer_start(&stream->timer, vb_now() + RTR_PATIENCE);
	vb_list_append(&streams, &stream->node);
	*opened = stream;
	return 0;

release_core:
	rdmap_release(&stream->rdmap);
free_stream:
	free(stream);
	return error;
}

void iwarp_stream_transmit(struct iwarp_stream *stream)
{
	if (!running(stream) || stream->busy || stream->blocked)
		return;
	stream->busy = true;
	write_some(stream);
	settle(stream);
}

void iwarp_stream_resume(struct iwarp_stream *stream)
{
	uint32_t msn = stream->rdmap.in.msn[DDP_SENDS];

	if (!running(stream) || !stream->waiting)
		return;
	stream->busy = true;
	rdmap_resume(&stream->rdmap);
	/* Another QP of the SRQ may have taken the receive, and then the same wait goes on. */
	if (!stream->rdmap.in.starved || stream->rdmap.in.msn[DDP_SENDS] != msn) {
		stream->waiting = false;
		soft_timer_cancel(&stream->timer);
	}
	if (!stream->blocked)
		write_some(stream);
	settle(stream);
}

void iwarp_stream_close(struct iwarp_stream *stream)
{
	if (!stream->rdmap.qp)
		return;
	stream->close_asked = true;
	if (!stream->busy)
		leave_qp(stream);
}

void iwarp_stream_release(struct iwarp_stream *stream)
{
	stream->ended = NULL;
	stream->released = true;
	iwarp_stream_close(stream);
	if (!stream->busy && stream->source.fd < 0)
		destroy(stream);
}

bool iwarp_streams_closing(void)
{
	struct iwarp_stream *stream;

	vb_list_for_each(stream, &streams, node) {
		if (stream->rdmap.qp || stream->source.fd < 0)
			continue;
		/* FIN counts as one, and its acknowledgement may be delayed. */
		if (!stream->shut || net_socket_backlog(stream->source.fd) > 1)
			return true;
	}
	return false;
}

void iwarp_streams_discard(bool forked)
{
	struct iwarp_stream *stream, *spare;

	vb_list_for_each_safe(stream, spare, &streams, node) {
		if (!forked && stream->released && stream->source.fd >= 0)
			wind_down(stream);
		if (forked || stream->released)
			destroy(stream);
	}
}
