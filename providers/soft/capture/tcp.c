/*
 * iWARP's byte streams, in TCP segments that are made up: one for each MPA frame or FPDU, which is
 * how Wireshark finds them best.
 */
#include <errno.h>
#include <netinet/tcp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/capture_file.h"
#include "common/random.h"
#include "providers/soft/capture/frames.h"
#include "providers/soft/iwarp/core/fpdu.h"
#include "providers/soft/iwarp/mpa_setup.h"
#include "providers/soft/net/address.h"
#include "providers/soft/net/guard.h"

/* What a request and a reply both begin with. */
#define MPA_KEY_START "MPA ID Re"
/* It fits an IP packet, as does any FPDU that is sent from here. */
#define LONGEST_SEGMENT 65000U

struct tcp_header {
	__be16 source, destination;
	__be32 sequence, acknowledged;
	/* Its size in words, in the upper half. */
	uint8_t size;
	uint8_t flags;
	__be16 window, check, urgent;
};

struct flow {
	union ibv_gid host;
	uint16_t port;
	uint32_t sequence;
	bool past_setup, ended;
	/* The start of a frame. NULL between frames. */
	uint8_t *held;
	uint32_t size;
};

enum role {
	NOT_RECORDED,
	/* An initiator whose mark is set, and a responder that has yet to look for one. */
	ASKING,
	ASKED,
	RECORDED
};

struct connection {
	enum role role;
	/* By whether it is sent from here. */
	struct flow flows[2];
};

/* By descriptor. An entry lasts until its number is that of a new connection. */
static struct connection *connections;
static size_t capacity;

static struct connection *find(int fd)
{
	return (size_t)fd < capacity && connections[fd].role ? &connections[fd] : NULL;
}

static void emit(struct connection *connection, bool sent, uint8_t flags, const uint8_t *bytes,
		 uint32_t length)
{
	/* The largest window scale, or Wireshark would warn of a full window. */
	static const uint8_t options[] = { TCPOPT_NOP, TCPOPT_WINDOW, TCPOLEN_WINDOW, 14 };
	struct flow *from = &connection->flows[sent], *to = &connection->flows[!sent];
	uint32_t extra = (flags & TH_SYN) ? sizeof(options) : 0;
	struct tcp_header tcp = { .source = htons(from->port),
				  .destination = htons(to->port),
				  .sequence = htonl(from->sequence),
				  .acknowledged = (flags & TH_ACK) ? htonl(to->sequence) : 0,
				  .size = (uint8_t)((sizeof(tcp) + extra) / 4 << 4),
				  .flags = flags,
				  .window = htons(UINT16_MAX) };
	const struct soft_route route = { .source = from->host,
					  .destination = to->host,
					  .length = (uint16_t)(sizeof(tcp) + extra + length) };
	uint8_t *at = capture_ip_packet(&route, IPPROTO_TCP, 0);

	memcpy(mempcpy(at, &tcp, sizeof(tcp)), extra ? options : bytes, extra + length);
	tcp.check = capture_checksum(&route, IPPROTO_TCP, at);
	memcpy(at, &tcp, sizeof(tcp));
	from->sequence += length + !!(flags & (TH_SYN | TH_FIN));
}

static void emit_flags(struct connection *connection, bool sent, uint8_t flags)
{
	emit(connection, sent, flags, (const uint8_t *)"", 0);
}

static void emit_held(struct connection *connection, bool sent)
{
	struct flow *flow = &connection->flows[sent];

	for (uint32_t at = 0; at < flow->size; at += LONGEST_SEGMENT)
		emit(connection, sent, TH_ACK | TH_PUSH, flow->held + at,
		     vb_min(flow->size - at, LONGEST_SEGMENT));
	free(flow->held);
	flow->held = NULL;
	flow->size = 0;
	flow->past_setup = true;
}

static void shake_hands(struct connection *connection, bool initiator)
{
	emit_flags(connection, initiator, TH_SYN);
	emit_flags(connection, !initiator, TH_SYN | TH_ACK);
	emit_flags(connection, initiator, TH_ACK);
}

static uint64_t mark_of(const struct connection *connection, bool initiator)
{
	uint64_t mark = 0;

	for (int i = 0; i < 2; i++) {
		const struct flow *flow = &connection->flows[initiator ^ i];

		mark = vb_mix(mark + be64toh(flow->host.global.subnet_prefix));
		mark = vb_mix(vb_mix(mark + be64toh(flow->host.global.interface_id)) + flow->port);
	}
	return mark;
}

/* Where both ends write to one file, the initiator's mark tells the responder to keep out. */
static void settle(struct connection *connection)
{
	if (connection->role == ASKING) {
		vb_capture_mark(capture_fd, mark_of(connection, true), false);
	} else if (connection->role == ASKED) {
		if (vb_capture_is_marked(capture_fd, mark_of(connection, false))) {
			connection->role = NOT_RECORDED;
			return;
		}
		shake_hands(connection, false);
	}
	connection->role = RECORDED;
}

/* The size of the frame that is held, as far as its bytes tell. */
static uint32_t frame_size(const struct flow *flow)
{
	if (flow->past_setup)
		return flow->size < FPDU_LENGTH_FIELD ? FPDU_LENGTH_FIELD : fpdu_size(flow->held);
	if (flow->size < MPA_SETUP_HEADER ||
	    memcmp(flow->held, MPA_KEY_START, strlen(MPA_KEY_START)) != 0)
		return MPA_SETUP_HEADER;
	/* The header ends with the length of what follows. */
	return MPA_SETUP_HEADER + fpdu_get16(flow->held + MPA_SETUP_HEADER - 2);
}

static void add_bytes(struct connection *connection, bool sent, const char *bytes, size_t length)
{
	struct flow *flow = &connection->flows[sent];

	while (length && connection->role) {
		uint32_t wanted = frame_size(flow);
		uint8_t *larger = realloc(flow->held, wanted);
		struct iovec part;

		if (!larger) {
			connection->role = NOT_RECORDED;
			return;
		}
		flow->held = larger;
		part = (struct iovec){ larger + flow->size,
				       vb_min(length, (size_t)(wanted - flow->size)) };
		/* It may be registered memory, which the program can unmap at any time. */
		if (!net_guard_load(&part, 1, bytes))
			memset(part.iov_base, 0, part.iov_len);
		bytes += part.iov_len;
		length -= part.iov_len;
		flow->size += (uint32_t)part.iov_len;
		if (flow->size == frame_size(flow))
			emit_held(connection, sent);
	}
}

static void end_flow(struct connection *connection, bool sent, uint8_t flag)
{
	if (!connection->role || connection->flows[sent].ended)
		return;
	emit_held(connection, sent);
	emit_flags(connection, sent, flag | TH_ACK);
	connection->flows[sent].ended = true;
}

static void record(struct connection *connection, bool sent, const struct iovec *part, long result,
		   int error)
{
	if (!sent)
		settle(connection);
	if (result < 0 || (!result && !sent))
		end_flow(connection, false, error == ECONNRESET ? TH_RST : TH_FIN);
	for (; result > 0; result -= (long)part++->iov_len)
		add_bytes(connection, sent, part->iov_base, vb_min(part->iov_len, (size_t)result));
}

/* For sendto and recvfrom without an address, and for sendmsg and recvmsg. */
long capture_tcp_syscall(long number, ...)
{
	bool sent = number == SYS_sendto || number == SYS_sendmsg;
	struct iovec only = { 0 };
	struct msghdr plain = { .msg_iov = &only, .msg_iovlen = 1 }, *message = &plain;
	struct connection *connection;
	va_list arguments;
	int fd, flags, error;
	long result;

	va_start(arguments, number);
	fd = va_arg(arguments, int);
	if (number == SYS_sendmsg || number == SYS_recvmsg) {
		message = va_arg(arguments, struct msghdr *);
	} else {
		only.iov_base = va_arg(arguments, void *);
		only.iov_len = va_arg(arguments, size_t);
	}
	/* Bytes that the link would have TCP discard are wanted here. */
	flags = va_arg(arguments, int) & ~MSG_TRUNC;
	va_end(arguments);

	result = syscall(sent ? SYS_sendmsg : SYS_recvmsg, (long)fd, message, (long)flags);
	error = result < 0 ? errno : 0;
	connection = find(fd);
	if (connection && (!error || error == ECONNRESET)) {
		capture_open(-1);
		record(connection, sent, message->msg_iov, result, error);
		capture_close();
	}
	return result;
}

static bool make_room(int fd)
{
	size_t wanted = 2 * (size_t)fd;
	struct connection *larger;

	if ((size_t)fd < capacity)
		return true;
	larger = reallocarray(connections, wanted, sizeof(*larger));
	if (!larger)
		return false;
	memset(larger + capacity, 0, (wanted - capacity) * sizeof(*larger));
	connections = larger;
	capacity = wanted;
	return true;
}

static bool begin_flow(struct flow *flow, int fd, bool own)
{
	union vb_cm_address address = { 0 };
	socklen_t size = sizeof(address);

	free(flow->held);
	/* Wireshark tells a new connection on old ports by its first sequence number. */
	*flow = (struct flow){ .sequence = (uint32_t)vb_random() };
	if (own ? getsockname(fd, &address.any, &size) : getpeername(fd, &address.any, &size))
		return false;
	flow->host = net_gid_of(&address);
	flow->port = vb_cm_port(&address);
	return true;
}

static void begin(struct connection *connection, int fd, bool initiator)
{
	if (connection->role == ASKING)
		settle(connection);
	connection->role = NOT_RECORDED;
	if (!begin_flow(&connection->flows[true], fd, true) ||
	    !begin_flow(&connection->flows[false], fd, false))
		return;
	connection->role = initiator ? ASKING : ASKED;
	if (initiator) {
		vb_capture_mark(capture_fd, mark_of(connection, true), true);
		shake_hands(connection, true);
	}
}

void capture_tcp_begin(int fd, bool initiator)
{
	if (capture_fd < 0)
		return;
	capture_open(-1);
	if (make_room(fd))
		begin(&connections[fd], fd, initiator);
	capture_close();
}

void capture_tcp_shut(int fd)
{
	struct connection *connection = find(fd);

	if (!connection)
		return;
	capture_open(-1);
	end_flow(connection, true, TH_FIN);
	capture_close();
}
