#include "utils/sockets/meeting.h"

#include <endian.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "common/descriptor.h"
#include "utils/sockets/handover.h"
#include "utils/sockets/kernel.h"
#include "utils/sockets/library.h"
#include "utils/sockets/service.h"
#include "utils/sockets/transfer.h"

#define PATIENCE (5 * VB_SECOND)
#define NO_SERVICE "the program has closed every descriptor, is exiting, or can start no thread"

/* A server that speaks first may dial before connect() has returned in the client. */
static const uint64_t redial_after[] = { 10 * VB_MILLISECOND, 100 * VB_MILLISECOND, VB_SECOND };

const int verbena_lowest_descriptor = 256;

static atomic_bool program_selects;

void meeting_note_select(void)
{
	program_selects = true;
}

/* Ours must not take what the program needs for its own. */
static bool has_spare_descriptors(int any)
{
	int lowest = (int)KERNEL(fcntl, any, F_DUPFD_CLOEXEC, verbena_lowest_descriptor);
	struct rlimit limit = { 0, 0 };

	if (lowest < 0)
		return false;
	KERNEL(close, lowest);
	getrlimit(RLIMIT_NOFILE, &limit);
	if (program_selects)
		limit.rlim_cur = vb_min(limit.rlim_cur, (rlim_t)FD_SETSIZE);
	return (rlim_t)lowest < limit.rlim_cur / 4 * 3;
}

static void set_option(int fd, int name, int value)
{
	library.rsetsockopt(fd, SOL_SOCKET, name, &value, sizeof(value));
}

static bool open_bound(int *fd, union address address)
{
	*fd = library.rsocket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK, 0);
	if (*fd < 0)
		return false;
	set_option(*fd, SO_SNDBUF, CONNECTION_BUFFER);
	set_option(*fd, SO_RCVBUF, CONNECTION_BUFFER);
	set_option(*fd, SO_REUSEADDR, address.ipv4.sin_port != 0);
	return !library.rbind(*fd, &address.any, address_size(&address));
}

static void stay_for_error(struct connection *connection, const char *what, int error)
{
	if (error == EADDRNOTAVAIL || error == ENODEV)
		connection_log(connection, "stays on TCP: no RDMA device has its address");
	else
		connection_log(connection, "stays on TCP: %s: %s", what, strerror(error));
	connection_release(connection);
}

static bool is_candidate(struct connection *connection)
{
	const char *obstacle = NULL;

	if (!address_read_own(connection->fd, &connection->local))
		obstacle = "it has no address";
	else if (connection->fd <= STDERR_FILENO)
		obstacle = "it is a standard stream";
	else if (!has_spare_descriptors(connection->fd))
		obstacle = "descriptors are scarce";
	if (obstacle)
		connection_stay(connection, obstacle);
	return !obstacle;
}

/* Gets what a bound connection needs, since nothing may fail after that. */
static bool equip(struct connection *connection)
{
	connection->out.history = malloc(CONNECTION_HISTORY);
	if (connection->out.history && transfer_watch(connection)) {
		int copy = (int)KERNEL(fcntl, connection->fd, F_DUPFD_CLOEXEC,
				       verbena_lowest_descriptor);

		if (copy >= 0) {
			handover_prepare_for_exit();
			connection->tcp = copy;
			connection->deadline = VB_NEVER;
			return true;
		}
	}
	stay_for_error(connection, "cannot prepare for RDMA", errno);
	return false;
}

void meeting_begin_as_client(struct connection *connection, const struct sockaddr *server,
			     socklen_t size)
{
	int reuse = kernel_option(connection->fd, SO_REUSEADDR), error = 0;

	memcpy(&connection->remote, server, vb_min((size_t)size, sizeof(connection->remote)));
	address_unmap(&connection->remote);
	connection->phase = PHASE_LISTENING;
	connection_changed(connection);
	if (!is_candidate(connection))
		return;
	if (!service_start()) {
		connection_stay(connection, NO_SERVICE);
		return;
	}
	/* A port of the software iWARP device is a TCP port: the one that this socket holds. */
	kernel_set_option(connection->fd, SO_REUSEADDR, 1);
	if (!open_bound(&connection->listener, connection->local) ||
	    library.rlisten(connection->listener, 2))
		error = errno;
	kernel_set_option(connection->fd, SO_REUSEADDR, reuse);
	if (error)
		stay_for_error(connection, "cannot listen on RDMA", error);
}

void meeting_begin_as_server(struct connection *connection)
{
	connection->phase = PHASE_ACCEPTED;
	if (!address_read_peer(connection->fd, &connection->remote))
		connection_release(connection);
	else
		is_candidate(connection);
}

void meeting_note_use(struct connection *connection)
{
	if (connection->phase == PHASE_UNCONNECTED) {
		connection_release(connection);
	} else if (!service_start()) {
		connection_stay(connection, NO_SERVICE);
	} else if (!connection->used || connection->phase == PHASE_ACCEPTED) {
		connection->used = true;
		connection->deadline =
			connection->phase == PHASE_ACCEPTED ? 0 : vb_now() + PATIENCE;
		connection_attend(connection);
	}
}

/* Returns an rsocket from the TCP peer's host, or -1. */
static int accept_from_peer(struct connection *connection, __be16 *port)
{
	int fd = library.raccept(connection->listener, NULL, NULL);
	union address caller = { 0 };
	struct message_ends ends;

	if (fd < 0)
		return -1;
	address_read(library.rgetpeername, fd, &caller);
	*port = caller.ipv4.sin_port;
	ends = message_ends_of(&caller, &connection->remote);
	if (memcmp(ends.addresses[0], ends.addresses[1], sizeof(ends.addresses[0])) ||
	    library.rfcntl(fd, F_SETFL, O_NONBLOCK))
		service_close(&fd);
	return fd;
}

static void greet(struct connection *connection)
{
	struct message hello = { .network = htobe64(address_network(connection->fd)) };
	__be16 port;

	/* The program may have called the wildcard address. */
	address_read_peer(connection->fd, &connection->remote);
	connection->control = accept_from_peer(connection, &port);
	if (connection->control < 0)
		return;
	hello.ends = message_ends_of(&connection->local, &connection->remote);
	message_send(connection, MESSAGE_HELLO, &hello);
	connection->phase = PHASE_GREETED;
}

/* The offer may overtake the data rsocket, so it is read only once that is here. */
static void take_offer(struct connection *connection)
{
	union address caller = { 0 };
	struct message offer;
	__be16 port;
	int error;

	if (connection->data < 0)
		connection->data = accept_from_peer(connection, &port);
	if (connection->data < 0) {
		if (library.vb_rsocket_events(connection->control, false) &
		    (POLLRDHUP | POLLHUP | POLLERR))
			connection_stay(connection, "the caller on RDMA has left");
		return;
	}
	error = message_receive(connection, &offer);
	if (error == EAGAIN)
		return;
	address_read(library.rgetpeername, connection->data, &caller);
	if (error) {
		stay_for_error(connection, "the caller on RDMA made no offer", error);
	} else if (be16toh(offer.kind) != MESSAGE_OFFER ||
		   offer.data_port != caller.ipv4.sin_port ||
		   !message_names_ends(&offer, &connection->local, &connection->remote)) {
		connection_stay(connection, "the caller on RDMA is not its peer");
	} else if (equip(connection)) {
		service_close(&connection->listener);
		handover_switch(connection);
	}
}

/* The client has certainly listened by the time it sends. */
static void dial_failed(struct connection *connection, int error)
{
	if (error != ECONNREFUSED || connection->phase != PHASE_DIALING) {
		stay_for_error(connection, "cannot reach the peer on RDMA", error);
	} else if (connection->dialed_after_data ||
		   connection->dials > VB_ARRAY_SIZE(redial_after)) {
		connection_stay(connection, "the peer does not listen on RDMA");
	} else {
		service_close(&connection->control);
		connection->phase = PHASE_ACCEPTED;
		connection->deadline = connection->in.position
					       ? 0
					       : vb_now() + redial_after[connection->dials - 1];
	}
}

static void dial(struct connection *connection, int *fd, enum phase phase)
{
	const union address *remote = &connection->remote;

	connection->phase = phase;
	connection->deadline = vb_now() + PATIENCE;
	if (!open_bound(fd, address_without_port(connection->local)) ||
	    (library.rconnect(*fd, &remote->any, address_size(remote)) && errno != EINPROGRESS))
		dial_failed(connection, errno);
}

static void dial_control(struct connection *connection)
{
	connection->dials++;
	connection->dialed_after_data = connection->in.position;
	if (has_spare_descriptors(connection->fd))
		dial(connection, &connection->control, PHASE_DIALING);
	else
		connection_stay(connection, "descriptors are scarce");
}

/* 0 once it is connected, or EAGAIN, or why it will not be. */
static int dial_outcome(int fd)
{
	short events = library.vb_rsocket_events(fd, false);
	int error = 0;
	socklen_t size = sizeof(error);

	if (!(events & (POLLERR | POLLHUP)))
		return events & POLLOUT ? 0 : EAGAIN;
	library.rgetsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size);
	return error ?: ECONNRESET;
}

static void take_answer(struct connection *connection)
{
	int error = dial_outcome(connection->control);

	if (!error)
		connection->phase = PHASE_ANSWERED;
	else if (error != EAGAIN)
		dial_failed(connection, error);
}

static void take_hello(struct connection *connection)
{
	uint64_t network = address_network(connection->fd);
	struct message hello;
	int error = message_receive(connection, &hello);

	if (error == EAGAIN)
		return;
	if (error)
		dial_failed(connection, error);
	else if (be16toh(hello.kind) != MESSAGE_HELLO ||
		 !message_names_ends(&hello, &connection->remote, &connection->local))
		connection_stay(connection, "the listener on RDMA is not its peer");
	/* Namespaces that share a fabric can each have a connection between the same addresses. */
	else if ((!network || be64toh(hello.network) != network) &&
		 address_may_be_local(&connection->remote))
		connection_stay(connection, "the listener on RDMA is in another network namespace");
	else
		dial(connection, &connection->data, PHASE_DIALING_DATA);
}

static void make_offer(struct connection *connection)
{
	struct message offer = { .ends = message_ends_of(&connection->remote, &connection->local) };
	int error = dial_outcome(connection->data);
	union address own = { 0 };

	if (error && error != EAGAIN)
		dial_failed(connection, error);
	if (error || !equip(connection))
		return;
	address_read(library.rgetsockname, connection->data, &own);
	offer.data_port = own.ipv4.sin_port;
	message_send(connection, MESSAGE_OFFER, &offer);
	connection->phase = PHASE_OFFERED;
}

void meeting_step(struct connection *connection)
{
	bool due = vb_now() >= connection->deadline;

	if (connection->phase == PHASE_ACCEPTED) {
		if (due)
			dial_control(connection);
	} else if (due) {
		connection_stay(connection, "no peer answered on RDMA");
	} else if (connection->phase == PHASE_LISTENING) {
		greet(connection);
	} else if (connection->phase == PHASE_GREETED) {
		take_offer(connection);
	} else if (connection->phase == PHASE_DIALING) {
		take_answer(connection);
	} else if (connection->phase == PHASE_ANSWERED) {
		take_hello(connection);
	} else if (connection->phase == PHASE_DIALING_DATA) {
		make_offer(connection);
	}
}
