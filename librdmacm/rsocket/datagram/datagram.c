/* The ops of a datagram rsocket. */
#include "librdmacm/rsocket/datagram/datagram.h"

#include <errno.h>
#include <stdlib.h>

#include "common/descriptor.h"
#include "common/ip_address.h"
#include "common/random.h"

static _Atomic bool ever_opened;

static struct ds_socket *ds_of(struct rs_socket *sock)
{
	return vb_container_of(sock, struct ds_socket, sock);
}

struct ds_address ds_address_of(const union vb_cm_address *address)
{
	struct ds_address made = { .host = vb_cm_host(address), .port = address->ipv4.sin_port };

	if (IN6_IS_ADDR_LINKLOCAL(&made.host) || IN6_IS_ADDR_MC_LINKLOCAL(&made.host))
		made.scope = address->ipv6.sin6_scope_id;
	return made;
}

socklen_t ds_to_sockaddr(const struct ds_address *address, int family, union vb_cm_address *to)
{
	memset(to, 0, sizeof(*to));
	if (family == AF_INET6 || !ds_is_ipv4(address)) {
		to->ipv6 = (struct sockaddr_in6){ AF_INET6, address->port, 0, address->host,
						  address->scope };
		return sizeof(to->ipv6);
	}
	to->ipv4.sin_family = AF_INET;
	to->ipv4.sin_port = address->port;
	to->ipv4.sin_addr = vb_ip_unmapped(&address->host);
	return sizeof(to->ipv4);
}

bool ds_hears(const struct ds_socket *ds, const struct ds_address *source)
{
	return !ds->partner.port || ds_same_address(&ds->partner, source);
}

void ds_deliver(struct ds_socket *ds, struct ds_datagram *datagram)
{
	vb_list_append(&ds->arrived, &datagram->link);
	rs_announce(&ds->sock, POLLIN);
}

static void discard(struct ds_socket *ds, struct ds_datagram *datagram)
{
	vb_list_remove(&datagram->link);
	if (datagram->lane) {
		ds_lane_recycle(datagram);
		return;
	}
	ds->arrived_by_udp--;
	free(datagram);
}

static void progress(struct ds_socket *ds, bool with_udp)
{
	uint64_t now = vb_now();
	struct ds_lane *lane;

	vb_list_for_each(lane, &ds->lanes, link)
		ds_lane_progress(ds, lane);
	if (ds->local.port && (with_udp || now >= ds->udp_due))
		ds_udp_progress(ds, now);
}

/* Binding and connecting are the kernel's; this learns what it made of them. */
static void read_addresses(struct ds_socket *ds)
{
	union vb_cm_address address = { 0 };
	socklen_t length = sizeof(address);

	if (!getsockname(ds->udp, &address.any, &length))
		ds->local = ds_address_of(&address);
	length = sizeof(address);
	ds->partner.port = 0;
	if (!getpeername(ds->udp, &address.any, &length))
		ds->partner = ds_address_of(&address);
	ds_peers_forget_routes(ds);
}

static int datagram_bind(struct rs_socket *sock, const union vb_cm_address *address)
{
	struct ds_socket *ds = ds_of(sock);

	if (bind(ds->udp, &address->any, vb_cm_address_size(address->any.sa_family)))
		return rs_fail(sock, errno, "its UDP socket cannot take the address: %m");
	read_addresses(ds);
	return 0;
}

static int disconnect(struct ds_socket *ds)
{
	struct sockaddr none = { .sa_family = AF_UNSPEC };

	if (connect(ds->udp, &none, sizeof(none)))
		return rs_fail(&ds->sock, errno, "its UDP socket cannot disconnect: %m");
	read_addresses(ds);
	return 0;
}

static int datagram_connect(struct rs_socket *sock, const union vb_cm_address *address)
{
	struct ds_socket *ds = ds_of(sock);
	struct ds_peer *peer;
	int error;

	if (address->any.sa_family == AF_UNSPEC)
		return disconnect(ds);
	if (connect(ds->udp, &address->any, vb_cm_address_size(address->any.sa_family)))
		return rs_fail(sock, errno, "its UDP socket cannot connect: %m");
	read_addresses(ds);
	error = ds->partner.port ? ds_peer_reach(ds, &ds->partner, vb_now(), &peer) : 0;
	if (error)
		disconnect(ds);
	return error;
}

static int datagram_name(struct rs_socket *sock, bool of_peer, union vb_cm_address *address)
{
	struct ds_socket *ds = ds_of(sock);

	if (of_peer && !ds->partner.port)
		return rs_fail(sock, ENOTCONN, "it is not connected");
	ds_to_sockaddr(of_peer ? &ds->partner : &ds->local, sock->domain, address);
	return 0;
}

static short shut_events(const struct ds_socket *ds)
{
	return (short)((ds->read_shut ? POLLIN | POLLRDHUP : 0) |
		       (ds->read_shut && ds->write_shut ? POLLHUP : 0));
}

/* As UDP does, it shuts even a socket for which it then gives ENOTCONN, and so ends a receive. */
static int datagram_shutdown(struct rs_socket *sock, int how)
{
	struct ds_socket *ds = ds_of(sock);

	ds->read_shut |= how != SHUT_WR;
	ds->write_shut |= how != SHUT_RD;
	rs_announce(sock, (short)(shut_events(ds) | POLLOUT));
	return ds->partner.port ? 0 : rs_fail(sock, ENOTCONN, "it is not connected");
}

static int take_error(struct rs_socket *sock)
{
	int error = sock->error;

	sock->error = 0;
	return rs_fail(sock, error, "an earlier datagram was not delivered: %s", strerror(error));
}

static int choose_destination(struct ds_socket *ds, const union vb_cm_address *given,
			      struct ds_address *to)
{
	struct rs_socket *sock = &ds->sock;

	*to = given->any.sa_family == AF_UNSPEC ? ds->partner : ds_address_of(given);
	if (given->any.sa_family == AF_UNSPEC)
		return to->port ? 0
				: rs_fail(sock, EDESTADDRREQ,
					  "it is not connected, and no address is given");
	if (given->any.sa_family != AF_INET && given->any.sa_family != sock->domain)
		return rs_fail(sock, EAFNOSUPPORT,
			       "the address is of family %d, and the socket of %d",
			       given->any.sa_family, sock->domain);
	if (!to->port)
		return rs_fail(sock, EINVAL, "the address has port 0");
	if (ds_is_ipv4(to) && sock->domain == AF_INET6 && sock->options.ipv6_only)
		return rs_fail(sock, ENETUNREACH, "the address is IPv4, and IPV6_V6ONLY is set");
	/* The wildcard means this host. */
	if (vb_cm_is_wildcard(given)) {
		to->host.s6_addr[12] = ds_is_ipv4(to) ? IN_LOOPBACKNET : 0;
		to->host.s6_addr[15] = 1;
	}
	return 0;
}

static int bind_any_port(struct ds_socket *ds)
{
	union vb_cm_address address;

	ds_to_sockaddr(&ds->local, ds->sock.domain, &address);
	return datagram_bind(&ds->sock, &address);
}

static bool knows_qp(const struct ds_peer *peer, uint64_t now)
{
	return peer && now < peer->qp_num_expires;
}

static int send_to(struct ds_socket *ds, const struct ds_address *to, struct rs_message *message)
{
	uint64_t now = vb_now();
	struct ds_peer *peer = ds_peer_find(ds, to);
	int error;

	if (!knows_qp(peer, now))
		progress(ds, true);
	else if (peer->lane && peer->lane->sending >= peer->lane->send_depth / 2)
		progress(ds, false);
	if (ds->sock.error)
		return take_error(&ds->sock);
	error = ds_peer_reach(ds, to, now, &peer);
	if (error)
		return error;
	if (knows_qp(peer, now) && !peer->ah)
		ds_peer_resolve(ds, peer, now);
	if (knows_qp(peer, now) && peer->ah && ds_ud_header_size(to) + message->left <= peer->mtu)
		return ds_lane_send(ds, peer, message);
	return ds_udp_send(ds, peer, message);
}

static int datagram_send(struct rs_socket *sock, struct rs_message *message)
{
	struct ds_socket *ds = ds_of(sock);
	struct ds_address to;
	int error = choose_destination(ds, &message->address, &to);
	size_t limit;

	if (error)
		return error;
	limit = DS_PACKET_MAX - ds_udp_header_size(&to);
	if (message->left > limit)
		return rs_fail(sock, EMSGSIZE, "the datagram has %zu bytes; at most %zu fit",
			       message->left, limit);
	if (ds->write_shut)
		return rs_fail(sock, EPIPE, "it is shut down for writing");
	error = ds->local.port ? 0 : bind_any_port(ds);
	return error ?: send_to(ds, &to, message);
}

static struct ds_datagram *first_arrived(struct ds_socket *ds)
{
	if (vb_list_empty(&ds->arrived))
		progress(ds, false);
	return vb_list_empty(&ds->arrived) ? NULL
					   : vb_list_first(&ds->arrived, struct ds_datagram, link);
}

static int datagram_receive(struct rs_socket *sock, struct rs_message *message)
{
	struct ds_socket *ds = ds_of(sock);
	struct ds_datagram *datagram = first_arrived(ds);

	if (sock->error)
		return take_error(sock);
	if (!datagram)
		return ds->read_shut ? 0 : EAGAIN;
	if (datagram->size > message->left)
		message->result_flags |= MSG_TRUNC;
	rs_message_scatter(message, datagram->payload, vb_min(datagram->size, message->left));
	if (message->flags & MSG_TRUNC)
		message->done = datagram->size;
	ds_to_sockaddr(&datagram->source, sock->domain, &message->address);
	if (!(message->flags & MSG_PEEK))
		discard(ds, datagram);
	return 0;
}

static short datagram_events(struct rs_socket *sock)
{
	struct ds_socket *ds = ds_of(sock);
	struct ds_lane *lane;
	bool room;

	progress(ds, false);
	room = !ds->udp_full;
	vb_list_for_each(lane, &ds->lanes, link)
		room &= lane->sending < lane->send_depth;
	return (short)(shut_events(ds) | (vb_list_empty(&ds->arrived) ? 0 : POLLIN) |
		       (room || ds->write_shut ? POLLOUT : 0) | (sock->error ? POLLERR : 0));
}

static void datagram_arm(struct rs_socket *sock)
{
	struct ds_socket *ds = ds_of(sock);
	struct ds_lane *lane;

	vb_list_for_each(lane, &ds->lanes, link)
		ds_lane_arm(lane);
	progress(ds, true);
}

static int datagram_option_changed(struct rs_socket *sock, int level, int name)
{
	const int *value = NULL;

	if (level == SOL_SOCKET && name == SO_REUSEADDR)
		value = &sock->options.reuse_address;
	else if (level == SOL_SOCKET && name == SO_BROADCAST)
		value = &sock->options.broadcast;
	else if (level == IPPROTO_IPV6 && name == IPV6_V6ONLY)
		value = &sock->options.ipv6_only;
	else if ((level == IPPROTO_IP && name == IP_TOS) ||
		 (level == IPPROTO_IPV6 && name == IPV6_TCLASS))
		value = &sock->options.type_of_service;
	if (value && setsockopt(ds_of(sock)->udp, level, name, value, sizeof(*value)))
		return rs_fail(sock, errno, "its UDP socket refuses the option: %m");
	return 0;
}

static void flush(struct ds_socket *ds)
{
	struct ds_lane *lane;

	vb_list_for_each(lane, &ds->lanes, link)
		ds_lane_flush(ds, lane);
}

/* The port is free at once, though other threads may hold the socket a little longer. */
static void datagram_close(struct rs_socket *sock)
{
	struct ds_socket *ds = ds_of(sock);
	struct ds_datagram *datagram, *spare_datagram;
	struct ds_lane *lane, *spare_lane;

	flush(ds);
	vb_list_for_each(lane, &ds->lanes, link)
		ds_lane_stop(ds, lane);
	vb_list_for_each_safe(datagram, spare_datagram, &ds->arrived, link)
		discard(ds, datagram);
	ds_peers_free(ds);
	vb_list_for_each_safe(lane, spare_lane, &ds->lanes, link)
		ds_lane_close(lane);
	if (ds->events)
		rdma_destroy_event_channel(ds->events);
	rs_stop_sleeping_on(sock, ds->udp);
	vb_fd_close(&ds->udp);
	ds->local.port = 0;
}

/* A datagram that the kernel has taken outlives its sender, so one that we have taken must too. */
__attribute__((destructor)) static void flush_at_exit(void)
{
	struct rs_socket *sock;

	if (!ever_opened || rs_locked_here())
		return;
	for (int fd = 0; (sock = rs_get_next(fd)); rs_leave(sock, 0)) {
		fd = sock->fd + 1;
		rs_lock(sock, "exit");
		if (sock->type == SOCK_DGRAM)
			flush(ds_of(sock));
	}
}

static void datagram_destroy(struct rs_socket *sock)
{
	vb_fd_close(&ds_of(sock)->udp);
	free(ds_of(sock));
}

static const struct rs_ops datagram_ops = {
	.bind = datagram_bind,
	.connect = datagram_connect,
	.name = datagram_name,
	.shutdown = datagram_shutdown,
	.send = datagram_send,
	.receive = datagram_receive,
	.events = datagram_events,
	.arm = datagram_arm,
	.option_changed = datagram_option_changed,
	.close = datagram_close,
	.destroy = datagram_destroy,
};

static int open_udp(struct ds_socket *ds, int domain)
{
	socklen_t size = sizeof(ds->sock.options.ipv6_only);

	ds->udp = vb_fd_keep(socket(domain, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
	if (ds->udp < 0)
		return vb_fail(errno, "rsocket: cannot open a UDP socket: %m");
	if (domain == AF_INET6)
		getsockopt(ds->udp, IPPROTO_IPV6, IPV6_V6ONLY, &ds->sock.options.ipv6_only, &size);
	read_addresses(ds);
	return rs_sleep_on(&ds->sock, ds->udp);
}

int rs_datagram_create(int domain, struct rs_socket **sock)
{
	struct ds_socket *ds;
	int error;

	if (!vb_cm_is_ip(domain))
		return vb_fail(EAFNOSUPPORT, "rsocket: SOCK_DGRAM needs AF_INET or AF_INET6");
	ds = calloc(1, sizeof(*ds));
	if (!ds)
		return vb_fail(ENOMEM, "rsocket: no memory for a socket");
	error = rs_socket_init(&ds->sock, &datagram_ops, domain, SOCK_DGRAM);
	if (error) {
		free(ds);
		return error;
	}
	vb_list_init(&ds->arrived);
	vb_list_init(&ds->lanes);
	vb_list_init(&ds->peers);
	for (size_t i = 0; i < DS_BUCKETS; i++)
		vb_list_init(&ds->buckets[i]);
	ever_opened = true;
	ds->seed = vb_random();
	rs_lock(&ds->sock, "rsocket");
	error = open_udp(ds, domain);
	rs_unlock(&ds->sock);
	if (error)
		rs_put(&ds->sock);
	else
		*sock = &ds->sock;
	return error;
}
