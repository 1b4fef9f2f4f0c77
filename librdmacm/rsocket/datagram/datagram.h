/*
 * A datagram rsocket. It owns a UDP socket, which gives it its address, and a UD QP for each local
 * address in use. A datagram goes by UDP until the peer has told its QP number and the path is
 * known, and by UD after that. So no call waits for a resolution, and no thread is needed.
 */
#ifndef VB_LIBRDMACM_RSOCKET_DATAGRAM_DATAGRAM_H
#define VB_LIBRDMACM_RSOCKET_DATAGRAM_DATAGRAM_H

#include "librdmacm/rsocket/datagram/wire.h"
#include "librdmacm/rsocket/socket.h"

#define DS_LANES_MAX 64
#define DS_PEERS_MAX 1024
#define DS_BUCKETS 256
/* How long a route or a QP number is believed. A peer may restart at its port with another QP. */
#define DS_BELIEF VB_SECOND

/* One that has come and is not yet read. */
struct ds_datagram {
	struct vb_list link;
	/* Whose receive buffer it is in, or NULL if it came by UDP and is one allocation. */
	struct ds_lane *lane;
	struct ds_address source;
	const uint8_t *payload;
	size_t size;
};

struct ds_peer {
	struct vb_list in_bucket, by_use;
	struct ds_address address;
	/* NULL while no RDMA device leads to it. */
	struct ds_lane *lane;
	uint32_t qp_num;
	uint64_t route_expires, qp_num_expires;
	/* Its last datagram came by UDP, so more may wait there that precede its next by UD. */
	bool came_by_udp;

	/* The path: being resolved, known, or not to be tried again until then. */
	struct rdma_cm_id *resolver;
	struct ibv_ah *ah;
	uint32_t mtu;
	uint64_t resolve_at;
	/* Sends that use `ah` and have not completed. */
	unsigned sending;
};

/* The QP of one local address. */
struct ds_lane {
	struct vb_list link;
	/* Its port is not used. */
	struct ds_address source;
	struct rdma_cm_id *id;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	uint8_t *memory;
	struct ibv_port_attr port;
	uint32_t inline_size;
	bool failed;

	struct ds_datagram *receives;
	unsigned receive_depth;
	/* Sends complete in order, so their buffers are a ring. */
	struct ds_peer **sent_to;
	unsigned send_depth, next_send, sending;
};

struct ds_socket {
	struct rs_socket sock;
	int udp;
	/* The port is 0 until it is bound, and the partner's unless it is connected. */
	struct ds_address local, partner;
	bool read_shut, write_shut, udp_full;
	/* Data has gone by UDP, and nothing has come since. Otherwise ICMP is about an answer. */
	bool awaits_answer;
	uint64_t udp_due;

	/* In order of arrival. */
	struct vb_list arrived;
	unsigned arrived_by_udp;

	/* Opened with the first lane. */
	struct rdma_event_channel *events;
	struct vb_list lanes;
	unsigned lane_count;

	/* The peer that was used last is at the end. */
	struct vb_list buckets[DS_BUCKETS], peers;
	unsigned peer_count;
	uint64_t seed;
};

/* All of these need the socket's lock. Those that return int give 0 or an errno, as an op does. */

/* datagram.c */

struct ds_address ds_address_of(const union vb_cm_address *address);
/* Gives IPv4 as AF_INET, unless `family` is AF_INET6. Returns the length. */
socklen_t ds_to_sockaddr(const struct ds_address *address, int family, union vb_cm_address *to);
/* Whether the socket takes datagrams from there. */
bool ds_hears(const struct ds_socket *ds, const struct ds_address *source);
void ds_deliver(struct ds_socket *ds, struct ds_datagram *datagram);

/* udp.c */

/* Takes datagrams and answers from the UDP socket, and notices room in it. */
void ds_udp_progress(struct ds_socket *ds, uint64_t now);
int ds_udp_send(struct ds_socket *ds, const struct ds_peer *peer, struct rs_message *message);

/* lane.c */

int ds_lane_find_or_open(struct ds_socket *ds, const struct ds_address *source,
			 struct ds_lane **lane);
/* The steps of closing: its sends get a moment to leave, its QP goes, and then the rest. */
void ds_lane_flush(struct ds_socket *ds, struct ds_lane *lane);
void ds_lane_stop(struct ds_socket *ds, struct ds_lane *lane);
void ds_lane_close(struct ds_lane *lane);
void ds_lane_progress(struct ds_socket *ds, struct ds_lane *lane);
void ds_lane_arm(struct ds_lane *lane);
int ds_lane_send(struct ds_socket *ds, struct ds_peer *peer, struct rs_message *message);
/* Gives a buffer back to its QP. */
void ds_lane_recycle(struct ds_datagram *datagram);

/* peer.c */

struct ds_peer *ds_peer_find(struct ds_socket *ds, const struct ds_address *address);
/* Finds or makes the peer, perhaps in place of the least used, and gives it a lane. */
int ds_peer_reach(struct ds_socket *ds, const struct ds_address *address, uint64_t now,
		  struct ds_peer **peer);
/* Takes the next step towards an address handle, without waiting. */
void ds_peer_resolve(struct ds_socket *ds, struct ds_peer *peer, uint64_t now);
void ds_peers_forget_routes(struct ds_socket *ds);
void ds_peers_free(struct ds_socket *ds);

#endif
