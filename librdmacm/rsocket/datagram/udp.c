/* The UDP side of a datagram rsocket: first datagrams, and the answers that tell a QP number. */
#include <errno.h>
#include <stdlib.h>

#include "libibverbs/ranges.h"
#include "librdmacm/rsocket/datagram/datagram.h"

/* So that a flood cannot keep a call from returning. */
#define READS_AT_ONCE 512
/* A spin reads the socket this often. */
#define READ_INTERVAL (16 * VB_MICROSECOND)

/* Changing the entry also makes a new edge, if the UDP socket is ready. */
static void renew_sleep(struct ds_socket *ds)
{
	struct epoll_event entry = { EPOLLIN | (ds->udp_full ? EPOLLOUT : 0), { .fd = ds->udp } };

	epoll_ctl(ds->sock.fd, EPOLL_CTL_MOD, ds->udp, &entry);
}

static int transmit(struct ds_socket *ds, const struct ds_peer *peer, const uint8_t *packet,
		    size_t size)
{
	union vb_cm_address to;
	socklen_t length = ds_to_sockaddr(&peer->address, ds->sock.domain, &to);

	return sendto(ds->udp, packet, size, 0, &to.any, length) < 0 ? errno : 0;
}

static size_t write_header(uint8_t *packet, const struct ds_lane *lane, bool has_data)
{
	struct ds_udp_header header = { has_data, lane->id->qp->qp_num };

	return ds_write_udp_header(packet, &header, &lane->source);
}

int ds_udp_send(struct ds_socket *ds, const struct ds_peer *peer, struct rs_message *message)
{
	uint8_t packet[DS_PACKET_MAX];
	struct rs_message rest = *message;
	size_t header = write_header(packet, peer->lane, true);
	int error;

	rs_message_gather(&rest, packet + header, rest.left);
	error = transmit(ds, peer, packet, header + message->left);
	if (error == EAGAIN) {
		ds->udp_full = true;
		renew_sleep(ds);
		return EAGAIN;
	}
	if (error)
		return rs_fail(&ds->sock, error, "its UDP socket cannot send: %s", strerror(error));
	*message = rest;
	ds->awaits_answer = true;
	return 0;
}

static void keep(struct ds_socket *ds, const struct ds_address *source, const uint8_t *payload,
		 size_t size)
{
	struct ds_datagram *datagram;

	if (ds->arrived_by_udp >= (unsigned)ds->sock.options.receive_queue)
		return;
	datagram = malloc(sizeof(*datagram) + size);
	if (!datagram)
		return;
	*datagram = (struct ds_datagram){ .source = *source,
					  .payload = memcpy(datagram + 1, payload, size),
					  .size = size };
	ds->arrived_by_udp++;
	ds_deliver(ds, datagram);
}

/* QPs 0 and 1 are the subnet's management, and the last number means multicast. */
static void learn_qp_num(struct ds_peer *peer, uint32_t qp_num, uint64_t now)
{
	peer->qp_num = qp_num;
	peer->qp_num_expires = qp_num > 1 && qp_num < VB_24_BITS ? now + DS_BELIEF : 0;
}

static void take(struct ds_socket *ds, const struct ds_address *source, uint8_t *packet,
		 size_t size, uint64_t now)
{
	struct ds_udp_header header;
	size_t start = ds_read_udp_header(packet, size, &header);
	struct ds_peer *peer;

	if (!start || !ds_hears(ds, source))
		return;
	ds->awaits_answer = false;
	if (!header.has_data) {
		peer = ds_peer_find(ds, source);
		if (peer)
			learn_qp_num(peer, header.qp_num, now);
		return;
	}
	keep(ds, source, packet + start, size - start);
	/* With no QP to tell, the sender stays on UDP. */
	peer = ds_peer_find(ds, source);
	if ((peer && !peer->lane && now < peer->route_expires) ||
	    ds_peer_reach(ds, source, now, &peer))
		return;
	learn_qp_num(peer, header.qp_num, now);
	peer->came_by_udp = true;
	transmit(ds, peer, packet, write_header(packet, peer->lane, false));
}

/* False once the socket is empty. */
static bool read_one(struct ds_socket *ds, uint64_t now)
{
	uint8_t packet[DS_PACKET_MAX];
	union vb_cm_address from = { 0 };
	socklen_t length = sizeof(from);
	ssize_t size = recvfrom(ds->udp, packet, sizeof(packet), MSG_TRUNC, &from.any, &length);
	struct ds_address source;

	if (size < 0 && errno == EAGAIN)
		return false;
	if (size < 0) {
		if (ds->awaits_answer) {
			ds->sock.error = errno;
			rs_announce(&ds->sock, POLLERR);
		}
		return true;
	}
	source = ds_address_of(&from);
	if ((size_t)size <= sizeof(packet))
		take(ds, &source, packet, (size_t)size, now);
	return true;
}

void ds_udp_progress(struct ds_socket *ds, uint64_t now)
{
	struct pollfd room = { ds->udp, POLLOUT, 0 };
	unsigned reads = 0;

	while (reads < READS_AT_ONCE && read_one(ds, now))
		reads++;
	ds->udp_due = now + READ_INTERVAL;
	if (reads == READS_AT_ONCE)
		renew_sleep(ds);
	if (ds->udp_full && poll(&room, 1, 0) == 1 && (room.revents & POLLOUT)) {
		ds->udp_full = false;
		renew_sleep(ds);
		rs_announce(&ds->sock, POLLOUT);
	}
}
