/* rsetsockopt() and rgetsockopt(), from one table. */
#include <limits.h>
#include <netinet/tcp.h>

#include "librdmacm/rsocket/socket.h"

enum kind {
	SWITCH,
	/* Refused outside its range. */
	NUMBER,
	/* Brought into its range. */
	SIZE,
	/* Doubled first, as the kernel and rdma-core do. */
	BUFFER,
	TIMEOUT,
	LINGER,
	PATHS,
};

static const struct option {
	int level, name;
	const char *text;
	enum kind kind;
	size_t offset;
	int least, most;
} table[] = {
#define OPTION(level, name, kind, field, least, most)                                              \
	{                                                                                          \
		level, name, #name, kind, offsetof(struct rs_options, field), least, most          \
	}
	OPTION(SOL_SOCKET, SO_SNDBUF, BUFFER, send_buffer, 256, 1 << 28),
	OPTION(SOL_SOCKET, SO_RCVBUF, BUFFER, receive_buffer, 256, 1 << 28),
	OPTION(SOL_SOCKET, SO_SNDTIMEO, TIMEOUT, send_timeout, 0, 0),
	OPTION(SOL_SOCKET, SO_RCVTIMEO, TIMEOUT, receive_timeout, 0, 0),
	OPTION(SOL_SOCKET, SO_REUSEADDR, SWITCH, reuse_address, 0, 0),
	OPTION(SOL_SOCKET, SO_KEEPALIVE, SWITCH, keep_alive, 0, 0),
	OPTION(SOL_SOCKET, SO_LINGER, LINGER, linger, 0, 0),
	OPTION(SOL_SOCKET, SO_OOBINLINE, SWITCH, oob_inline, 0, 0),
	OPTION(SOL_SOCKET, SO_BROADCAST, SWITCH, broadcast, 0, 0),
	OPTION(IPPROTO_IP, IP_TOS, SIZE, type_of_service, 0, UINT8_MAX),
	OPTION(IPPROTO_IPV6, IPV6_TCLASS, SIZE, type_of_service, 0, UINT8_MAX),
	OPTION(IPPROTO_IPV6, IPV6_V6ONLY, SWITCH, ipv6_only, 0, 0),
	OPTION(IPPROTO_TCP, TCP_NODELAY, SWITCH, no_delay, 0, 0),
	OPTION(IPPROTO_TCP, TCP_MAXSEG, NUMBER, max_segment, 0, INT_MAX),
	OPTION(IPPROTO_TCP, TCP_KEEPIDLE, NUMBER, keep_idle, 1, INT16_MAX),
	OPTION(IPPROTO_TCP, TCP_KEEPINTVL, NUMBER, keep_interval, 1, INT16_MAX),
	OPTION(IPPROTO_TCP, TCP_KEEPCNT, NUMBER, keep_count, 1, INT8_MAX),
	OPTION(SOL_RDMA, RDMA_SQSIZE, SIZE, send_queue, RS_LEAST_QUEUE, RS_MOST_QUEUE),
	OPTION(SOL_RDMA, RDMA_RQSIZE, SIZE, receive_queue, RS_LEAST_QUEUE, RS_MOST_QUEUE),
	OPTION(SOL_RDMA, RDMA_INLINE, SIZE, inline_size, 0, RS_MOST_INLINE),
	OPTION(SOL_RDMA, RDMA_IOMAPSIZE, SIZE, iomap_size, 0, INT16_MAX),
	OPTION(SOL_RDMA, RDMA_ROUTE, PATHS, paths, 0, 0),
#undef OPTION
};

void rs_options_init(struct rs_options *options)
{
	*options = (struct rs_options){ .send_buffer = 128 * 1024,
					.receive_buffer = 256 * 1024,
					.inline_size = 64,
					.send_queue = 384,
					.receive_queue = 384,
					.keep_idle = 7200,
					.keep_interval = 75,
					.keep_count = 9,
					.max_segment = 4096 };
}

static int find(struct rs_socket *sock, int level, int name, const struct option **option)
{
	bool applies = (level != IPPROTO_TCP || sock->type == SOCK_STREAM) &&
		       (level != IPPROTO_IPV6 || sock->domain == AF_INET6);

	for (size_t i = 0; applies && i < VB_ARRAY_SIZE(table); i++) {
		*option = &table[i];
		if (table[i].level == level && table[i].name == name)
			return 0;
	}
	return rs_fail(sock, ENOPROTOOPT, "the socket has no option %d at level %d", name, level);
}

static size_t size_of(enum kind kind)
{
	switch (kind) {
	case TIMEOUT:
		return sizeof(struct timeval);
	case LINGER:
		return sizeof(struct linger);
	case PATHS:
		return sizeof(struct ibv_path_data);
	default:
		return sizeof(int);
	}
}

static int store_number(struct rs_socket *sock, const struct option *option, const void *given,
			int *field)
{
	int64_t wanted;
	int value;

	memcpy(&value, given, sizeof(value));
	wanted = option->kind == BUFFER ? 2 * (int64_t)(unsigned)value : value;
	if (option->kind == NUMBER && (value < option->least || value > option->most))
		return rs_fail(sock, EINVAL, "%s is %d; it takes %d to %d", option->text, value,
			       option->least, option->most);
	*field = option->kind == SWITCH ? !!value
					: (int)vb_min(vb_max(wanted, option->least), option->most);
	return 0;
}

static int store_timeout(struct rs_socket *sock, const void *given, uint64_t *field)
{
	struct timeval time;

	memcpy(&time, given, sizeof(time));
	if (time.tv_usec < 0 || time.tv_usec >= 1000000)
		return rs_fail(sock, EDOM, "tv_usec is %ld; it takes 0 to 999999",
			       (long)time.tv_usec);
	if (time.tv_sec < 0)
		*field = 1;
	else
		*field = (uint64_t)vb_min(time.tv_sec, INT_MAX) * VB_SECOND +
			 (uint64_t)time.tv_usec * VB_MICROSECOND;
	return 0;
}

static int store(struct rs_socket *sock, const struct option *option, const void *given,
		 size_t size)
{
	void *field = (char *)&sock->options + option->offset;

	if (size < size_of(option->kind))
		return rs_fail(sock, EINVAL, "optlen is %zu; %s takes %zu", size, option->text,
			       size_of(option->kind));
	if (!given)
		return rs_fail(sock, EFAULT, "optval is NULL");
	switch (option->kind) {
	case TIMEOUT:
		return store_timeout(sock, given, field);
	case LINGER:
		memcpy(field, given, sizeof(struct linger));
		return 0;
	case PATHS:
		if (size % size_of(PATHS) || size > sizeof(sock->options.paths))
			return rs_fail(sock, EINVAL, "optlen is %zu; it takes 1 to %d paths of %zu",
				       size, RS_MAX_PATHS, size_of(PATHS));
		memcpy(field, given, size);
		sock->options.path_count = size / size_of(PATHS);
		return 0;
	default:
		return store_number(sock, option, given, field);
	}
}

static int set_option(struct rs_socket *sock, int level, int name, const void *given, size_t size)
{
	struct rs_options before = sock->options;
	const struct option *option = NULL;
	int error = find(sock, level, name, &option);

	error = error ?: store(sock, option, given, size);
	if (!error && sock->ops->option_changed)
		error = sock->ops->option_changed(sock, level, name);
	if (error)
		sock->options = before;
	return error;
}

int rsetsockopt(int socket, int level, int optname, const void *optval, socklen_t optlen)
{
	struct rs_socket *sock = rs_enter(socket, __func__);

	return sock ? rs_leave(sock, set_option(sock, level, optname, optval, optlen)) : -1;
}

/* What SOL_SOCKET tells, and nobody sets. */
static bool get_fact(struct rs_socket *sock, int name, int *value)
{
	switch (name) {
	case SO_ERROR:
		rs_events(sock);
		*value = sock->error;
		sock->error = 0;
		return true;
	case SO_TYPE:
		*value = sock->type;
		return true;
	case SO_DOMAIN:
		*value = sock->domain;
		return true;
	case SO_PROTOCOL:
		*value = sock->type == SOCK_STREAM ? IPPROTO_TCP : IPPROTO_UDP;
		return true;
	case SO_ACCEPTCONN:
		*value = sock->listening;
		return true;
	default:
		return false;
	}
}

static int give(void *room, socklen_t *size, const void *value, size_t whole)
{
	*size = vb_min(*size, whole);
	memcpy(room, value, *size);
	return 0;
}

static int get_option(struct rs_socket *sock, int level, int name, void *room, socklen_t *size)
{
	const struct option *option = NULL;
	const void *field;
	struct timeval time;
	int value, error;

	if (!room || !size)
		return rs_fail(sock, EFAULT, "%s is NULL", room ? "optlen" : "optval");
	if ((int)*size < 0)
		return rs_fail(sock, EINVAL, "*optlen is negative");
	if (level == SOL_SOCKET && get_fact(sock, name, &value))
		return give(room, size, &value, sizeof(value));
	error = find(sock, level, name, &option);
	if (error)
		return error;
	field = (const char *)&sock->options + option->offset;
	if (option->kind == PATHS)
		return give(room, size, field, sock->options.path_count * size_of(PATHS));
	if (option->kind != TIMEOUT)
		return give(room, size, field, size_of(option->kind));
	time = vb_timeval(*(const uint64_t *)field);
	return give(room, size, &time, sizeof(time));
}

int rgetsockopt(int socket, int level, int optname, void *optval, socklen_t *optlen)
{
	struct rs_socket *sock = rs_enter(socket, __func__);

	return sock ? rs_leave(sock, get_option(sock, level, optname, optval, optlen)) : -1;
}
