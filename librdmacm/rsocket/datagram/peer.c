/* What a datagram rsocket knows of its peers. Forgetting one costs only a datagram by UDP. */
#include <errno.h>
#include <stdlib.h>

#include "common/interface.h"
#include "common/random.h"
#include "librdmacm/rsocket/datagram/datagram.h"

#define RESOLVE_MS 2000
#define DEFAULT_HOP_LIMIT 64

static struct vb_list *bucket(struct ds_socket *ds, const struct ds_address *address)
{
	uint64_t halves[2], hash;

	memcpy(halves, &address->host, sizeof(halves));
	hash = vb_mix(vb_mix(ds->seed ^ halves[0]) ^ halves[1]);
	return &ds->buckets[vb_mix(hash ^ ntohs(address->port)) % DS_BUCKETS];
}

struct ds_peer *ds_peer_find(struct ds_socket *ds, const struct ds_address *address)
{
	struct vb_list *head = bucket(ds, address);
	struct ds_peer *peer;

	vb_list_for_each(peer, head, in_bucket) {
		if (ds_same_address(&peer->address, address))
			return peer;
	}
	return NULL;
}

static void stop_resolving(struct ds_peer *peer)
{
	if (peer->resolver)
		rdma_destroy_id(peer->resolver);
	peer->resolver = NULL;
}

static void forget_path(struct ds_peer *peer)
{
	stop_resolving(peer);
	if (peer->ah)
		ibv_destroy_ah(peer->ah);
	peer->ah = NULL;
	peer->resolve_at = 0;
}

static void forget(struct ds_socket *ds, struct ds_peer *peer)
{
	forget_path(peer);
	vb_list_remove(&peer->in_bucket);
	vb_list_remove(&peer->by_use);
	ds->peer_count--;
	free(peer);
}

static void forget_least_used(struct ds_socket *ds)
{
	struct ds_peer *peer;

	vb_list_for_each(peer, &ds->peers, by_use) {
		if (!peer->sending) {
			forget(ds, peer);
			return;
		}
	}
}

void ds_peers_free(struct ds_socket *ds)
{
	struct ds_peer *peer, *spare;

	vb_list_for_each_safe(peer, spare, &ds->peers, by_use)
		forget(ds, peer);
}

void ds_peers_forget_routes(struct ds_socket *ds)
{
	struct ds_peer *peer;

	vb_list_for_each(peer, &ds->peers, by_use)
		peer->route_expires = peer->qp_num_expires = 0;
}

/* Only sends of the program's own can take the table past its limit, and only while they last. */
static struct ds_peer *add(struct ds_socket *ds, const struct ds_address *address)
{
	struct ds_peer *peer;

	if (ds->peer_count >= DS_PEERS_MAX)
		forget_least_used(ds);
	peer = calloc(1, sizeof(*peer));
	if (!peer)
		return NULL;
	peer->address = *address;
	vb_list_append(bucket(ds, address), &peer->in_bucket);
	vb_list_init(&peer->by_use);
	ds->peer_count++;
	return peer;
}

/* The address that the kernel gives to what the UDP socket sends there. */
static int find_source(struct ds_socket *ds, const struct ds_address *to, struct ds_address *source)
{
	union vb_cm_address local;
	struct vb_route route;
	int error;

	ds_to_sockaddr(&ds->local, AF_UNSPEC, &local);
	*source = ds->local;
	if (!vb_cm_is_wildcard(&local)) {
		if (ds_is_ipv4(source) == ds_is_ipv4(to))
			return 0;
		return rs_fail(&ds->sock, ENETUNREACH, "it is bound in the other version of IP");
	}
	error = vb_route_find(&to->host, NULL, to->scope, &route);
	if (error)
		return rs_fail(&ds->sock, error, "no route to the address: %s", strerror(error));
	source->host = route.source;
	source->scope = IN6_IS_ADDR_LINKLOCAL(&route.source) ? to->scope ?: route.interface : 0;
	return 0;
}

static int choose_lane(struct ds_socket *ds, struct ds_peer *peer, uint64_t now)
{
	struct ds_address source;
	struct ds_lane *lane = NULL;
	int error = find_source(ds, &peer->address, &source);

	error = error ?: ds_lane_find_or_open(ds, &source, &lane);
	/* The old path stays for as long as a send uses it. */
	if (lane != peer->lane && !peer->sending) {
		forget_path(peer);
		peer->lane = lane;
		peer->qp_num_expires = 0;
	}
	if (lane == peer->lane)
		peer->route_expires = now + DS_BELIEF;
	return error;
}

int ds_peer_reach(struct ds_socket *ds, const struct ds_address *address, uint64_t now,
		  struct ds_peer **found)
{
	struct ds_peer *peer = ds_peer_find(ds, address) ?: add(ds, address);

	if (!peer)
		return rs_fail(&ds->sock, ENOMEM, "no memory for a peer");
	vb_list_remove(&peer->by_use);
	vb_list_append(&ds->peers, &peer->by_use);
	*found = peer;
	if (peer->lane && !peer->lane->failed && now < peer->route_expires)
		return 0;
	return choose_lane(ds, peer, now);
}

/* rdma_cm prefers RoCE v2 too, where a GID has both versions. */
static int find_gid(const struct ds_lane *lane, const union ibv_gid *gid)
{
	int found = -1;

	for (int index = 0; index < vb_min(lane->port.gid_tbl_len, UINT8_MAX + 1); index++) {
		struct ibv_gid_entry entry;

		if (ibv_query_gid_ex(lane->id->verbs, lane->id->port_num, (uint32_t)index, &entry,
				     0) ||
		    memcmp(&entry.gid, gid, sizeof(*gid)) != 0)
			continue;
		found = index;
		if (entry.gid_type != IBV_GID_TYPE_ROCE_V1)
			break;
	}
	return found;
}

static uint32_t mtu_bytes(unsigned mtu)
{
	return 128U << vb_min(mtu, (unsigned)IBV_MTU_4096);
}

static void make_handle(struct ds_peer *peer)
{
	const struct ibv_sa_path_rec *path = peer->resolver->route.path_rec;
	struct ds_lane *lane = peer->lane;
	struct ibv_ah_attr attr = { .port_num = lane->id->port_num };

	if (!path || peer->resolver->verbs != lane->id->verbs)
		return;
	attr.dlid = be16toh(path->dlid);
	attr.sl = path->sl;
	attr.src_path_bits = be16toh(path->slid) & ((1U << lane->port.lmc) - 1);
	attr.static_rate = path->rate;
	if (path->hop_limit > 1 || lane->port.link_layer == IBV_LINK_LAYER_ETHERNET ||
	    (lane->port.flags & IBV_QPF_GRH_REQUIRED)) {
		int index = find_gid(lane, &path->sgid);

		if (index < 0)
			return;
		attr.is_global = 1;
		attr.grh = (struct ibv_global_route){
			.dgid = path->dgid,
			.flow_label = be32toh(path->flow_label),
			.sgid_index = (uint8_t)index,
			.hop_limit = path->hop_limit ?: DEFAULT_HOP_LIMIT,
			.traffic_class = path->traffic_class,
		};
	}
	peer->mtu = mtu_bytes(vb_min((unsigned)path->mtu, (unsigned)lane->port.active_mtu));
	peer->ah = ibv_create_ah(lane->id->pd, &attr);
}

static void take_events(struct ds_socket *ds)
{
	struct rdma_cm_event *event;

	while (!rdma_get_cm_event(ds->events, &event)) {
		struct ds_peer *peer = event->id->context;
		enum rdma_cm_event_type type = event->event;

		rdma_ack_cm_event(event);
		if (!peer || (type == RDMA_CM_EVENT_ADDR_RESOLVED &&
			      !rdma_resolve_route(peer->resolver, RESOLVE_MS)))
			continue;
		if (type == RDMA_CM_EVENT_ROUTE_RESOLVED)
			make_handle(peer);
		stop_resolving(peer);
	}
}

static void start_resolving(struct ds_socket *ds, struct ds_peer *peer)
{
	uint8_t service = (uint8_t)ds->sock.options.type_of_service;
	union vb_cm_address from, to;

	ds_to_sockaddr(&peer->lane->source, AF_UNSPEC, &from);
	ds_to_sockaddr(&peer->address, AF_UNSPEC, &to);
	if (rdma_create_id(ds->events, &peer->resolver, peer, RDMA_PS_UDP))
		return;
	if (service)
		rdma_set_option(peer->resolver, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &service,
				sizeof(service));
	if (rdma_resolve_addr(peer->resolver, &from.any, &to.any, RESOLVE_MS))
		stop_resolving(peer);
}

void ds_peer_resolve(struct ds_socket *ds, struct ds_peer *peer, uint64_t now)
{
	if (!peer->resolver && now >= peer->resolve_at) {
		peer->resolve_at = now + DS_BELIEF;
		start_resolving(ds, peer);
	}
	if (peer->resolver)
		take_events(ds);
}
