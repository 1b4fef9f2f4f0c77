/* Making connections is left to the kernel: these only note which ones could move to RDMA. */
#include <netinet/tcp.h>

#include "utils/sockets/meeting.h"
#include "utils/sockets/wrap.h"

static bool is_internet(int domain)
{
	return domain == AF_INET || domain == AF_INET6;
}

WRAP(int, socket, int domain, int type, int protocol)
{
	int fd = NEXT(socket)(domain, type, protocol);

	if (is_internet(domain) && (type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC)) == SOCK_STREAM &&
	    (!protocol || protocol == IPPROTO_TCP) && table_slot(fd) && library_wanted()) {
		descriptor_forget(fd);
		table_slots[fd].kind = SLOT_NEW;
	}
	return fd;
}

WRAP(int, listen, int fd, int backlog)
{
	handover_descriptor(fd, "it listens");
	return NEXT(listen)(fd, backlog);
}

/* With no `server`, this end is it. */
static void begin(int fd, const struct sockaddr *server, socklen_t size, bool in_progress)
{
	struct connection *connection = NULL;
	struct guard guard;
	int error = errno;

	guard_enter(&guard);
	if (table_is_ours() && library_load()) {
		connection = table_lock(fd) ?: table_add(fd);
		if (!connection)
			library.vb_log(
				VB_LOG_INFO,
				"socket %d stays on TCP: %d others use RDMA or are trying to", fd,
				TABLE_CONNECTIONS);
	}
	if (connection) {
		if (!server)
			meeting_begin_as_server(connection);
		else if (connection->phase == PHASE_UNCONNECTED)
			meeting_begin_as_client(connection, server, size);
		else if (!connection_is_bound(connection) && in_progress)
			connection_stay(connection, "connect() was called again");
		connection_unlock(connection);
	}
	guard_leave(&guard);
	errno = error;
}

WRAP(int, connect, int fd, const struct sockaddr *address, socklen_t size)
{
	int result;

	if (table_has(fd) && address && size >= sizeof(address->sa_family) &&
	    address->sa_family == AF_UNSPEC)
		handover_descriptor(fd, "it was disconnected");
	result = NEXT(connect)(fd, address, size);
	if (!table_has(fd) && table_kind(fd) != SLOT_NEW)
		return result;
	if (!result || errno == EINPROGRESS)
		begin(fd, address, size, result != 0);
	else if (errno != EALREADY && errno != EISCONN)
		handover_descriptor(fd, "connect() failed");
	return result;
}

/* The software iWARP device ties its sockets to an interface, which keeps us off them. */
static bool could_move(int fd)
{
	int error = errno;
	bool could = kernel_option(fd, SO_PROTOCOL) == IPPROTO_TCP &&
		     is_internet(kernel_option(fd, SO_DOMAIN)) &&
		     kernel_option(fd, SO_BINDTOIFINDEX) <= 0 &&
		     kernel_option(fd, SO_RCVLOWAT) == 1;

	errno = error;
	return could;
}

static int accepted(int fd)
{
	if (table_slot(fd) && library_wanted() && could_move(fd)) {
		descriptor_forget(fd);
		begin(fd, NULL, 0, false);
	}
	return fd;
}

WRAP(int, accept, int fd, struct sockaddr *address, socklen_t *size)
{
	return accepted(NEXT(accept)(fd, address, size));
}

WRAP(int, accept4, int fd, struct sockaddr *address, socklen_t *size, int flags)
{
	return accepted(NEXT(accept4)(fd, address, size, flags));
}

/* False if it is the kernel's to do. */
static bool shut_down(int fd, int how)
{
	struct connection *connection;
	struct guard guard;
	bool bound = false;

	guard_enter(&guard);
	connection = table_lock(fd);
	if (connection) {
		bound = connection_is_bound(connection);
		if (bound)
			connection_shutdown(connection, how);
		else
			connection_stay(connection,
					"it was shut down before a peer answered on RDMA");
		connection_unlock(connection);
	}
	guard_leave(&guard);
	return bound;
}

WRAP(int, shutdown, int fd, int how)
{
	if (table_has(fd) && how >= SHUT_RD && how <= SHUT_RDWR && shut_down(fd, how))
		return 0;
	return NEXT(shutdown)(fd, how);
}

/* The others stay with the TCP socket, which answers for them. */
static bool needs_tcp(int level, int name)
{
	if (level == SOL_SOCKET)
		return name == SO_BINDTODEVICE || name == SO_BINDTOIFINDEX || name == SO_RCVLOWAT ||
		       name == SO_ZEROCOPY || name == SO_TIMESTAMPING || name == SO_PEEK_OFF ||
		       name == SO_ATTACH_FILTER;
	return level == IPPROTO_TCP && (name == TCP_ULP || name == TCP_REPAIR || name == TCP_INQ ||
					name == TCP_FASTOPEN_CONNECT || name == TCP_MD5SIG);
}

WRAP(int, setsockopt, int fd, int level, int name, const void *value, socklen_t size)
{
	if (needs_tcp(level, name))
		handover_descriptor(fd, "it has an option that only TCP has");
	return NEXT(setsockopt)(fd, level, name, value, size);
}
