/* Between endpoints and the state machine. */
#include <errno.h>

#include "common/random.h"
#include "providers/soft/local/mail.h"
#include "providers/soft/local/numbers.h"
#include "providers/soft/local/qp.h"
#include "providers/soft/net/address.h"
#include "providers/soft/roce/cm/manager.h"

#define HOP_LIMIT 64
/* An exponent of 4.096 us, as in Linux. The acknowledgement time-out is one more: 537 ms. */
#define PACKET_LIFE 16

static int describe_path(struct cm_endpoint *common, struct cm_path *path,
			 struct vb_cm_text *why VB_UNUSED)
{
	struct roce_endpoint *endpoint = roce_endpoint_of(common);
	const struct soft_port *port = &endpoint->manager->device->port;
	struct ibv_sa_path_rec *record = &path->record;
	int index;

	local_mail_lock();
	soft_device_refresh(endpoint->manager->device);
	*record = (struct ibv_sa_path_rec){
		.dgid = net_gid_of(&common->destination),
		.sgid = net_gid_of(&common->source),
		.hop_limit = HOP_LIMIT,
		.traffic_class = common->options.tos,
		.reversible = 1,
		.numb_path = 1,
		.pkey = htons(SOFT_PKEY),
		.mtu_selector = CM_SELECT_EXACTLY,
		.mtu = endpoint->mtu ?: port->mtu,
		.rate_selector = CM_SELECT_EXACTLY,
		.rate = IBV_RATE_10_GBPS,
		.packet_life_time_selector = CM_SELECT_EXACTLY,
		.packet_life_time = endpoint->ack_timeout ? endpoint->ack_timeout - 1 : PACKET_LIFE,
	};
	index = soft_port_find_gid(port, &record->sgid);
	local_mail_unlock();
	path->address = (struct ibv_ah_attr){ .grh = { .dgid = record->dgid,
						       .sgid_index = index < 0 ? CM_NO_GID : index,
						       .hop_limit = HOP_LIMIT,
						       .traffic_class = record->traffic_class },
					      .is_global = 1,
					      .port_num = SOFT_PORT };
	return 0;
}

/* On the wire each side names the PSN that it expects, so its own is the peer's to choose. */
static struct cm_terms offer_terms(struct cm_endpoint *common)
{
	struct cm_terms terms = common->own;

	terms.first_psn = common->peer.first_psn;
	return terms;
}

static void drop(struct cm_endpoint *common)
{
	struct roce_endpoint *endpoint = roce_endpoint_of(common);

	if (endpoint->connection)
		endpoint->connection->owner = NULL;
	endpoint->connection = NULL;
	common->state = ENDPOINT_CLOSED;
}

static void fill_request(struct roce_endpoint *endpoint, const struct vb_cm_offer *offer,
			 const struct roce_path *path, struct ibcm_message *request)
{
	struct cm_endpoint *common = &endpoint->common;

	common->active = true;
	common->peer.first_psn = vb_random() & VB_24_BITS;
	cm_take_offer(common, offer, request->data + CM_IP_HEADER, cm_request_room(common));
	ibcm_put_ip_header(request->data, path, vb_cm_port(&common->source));
	request->type = common->datagram ? IBCM_SIDR_REQ : IBCM_REQ;
	request->service = (uint64_t)common->port_space << 16 | vb_cm_port(&common->destination);
	request->terms = offer_terms(common);
	request->reliable = true;
	request->mtu = endpoint->manager->device->port.mtu;
	request->ack_timeout =
		common->options.has_ack_timeout ? common->options.ack_timeout : PACKET_LIFE + 1;
}

static int start_connecting(struct cm_endpoint *common, const struct vb_cm_offer *offer,
			    struct vb_cm_text *why)
{
	struct roce_endpoint *endpoint = roce_endpoint_of(common);
	struct roce_manager *manager = endpoint->manager;
	const struct roce_path path = { .local = net_gid_of(&common->source),
					.remote = net_gid_of(&common->destination),
					.traffic_class = common->options.tos,
					.hop_limit = HOP_LIMIT };
	struct ibcm_message request = { 0 };
	int error;

	fill_request(endpoint, offer, &path, &request);
	error = ibcm_connect(roce_manager_begin(manager), &path, &request, endpoint,
			     &endpoint->connection);
	roce_manager_end(manager);
	if (error == EUSERS)
		return vb_cm_fail(why, error, "a process has at most %u connections on %s",
				  IBCM_MAX_CONNECTIONS, soft_device_name(manager->device));
	if (error)
		return vb_cm_fail(why, error, "out of memory");
	common->begun = true;
	common->state = ENDPOINT_CONNECTING;
	return 0;
}

static int send_reply(struct cm_endpoint *common, const struct vb_cm_offer *offer,
		      struct vb_cm_text *why)
{
	struct roce_endpoint *endpoint = roce_endpoint_of(common);
	struct ibcm_connection *connection = endpoint->connection;
	struct ibcm_message reply = { .qkey = RDMA_UDP_QKEY };

	if (!connection)
		return cm_accept_too_late(common, why);
	cm_take_offer(common, offer, reply.data, sizeof(reply.data));
	reply.terms = offer_terms(common);
	if (common->datagram)
		drop(common);
	else
		common->state = ENDPOINT_ACCEPTED;
	roce_manager_begin(endpoint->manager);
	ibcm_accept(connection, &reply);
	roce_manager_end(endpoint->manager);
	return 0;
}

static void establish(struct cm_endpoint *common)
{
	struct roce_endpoint *endpoint = roce_endpoint_of(common);

	roce_manager_begin(endpoint->manager);
	ibcm_establish(endpoint->connection);
	roce_manager_end(endpoint->manager);
	common->state = ENDPOINT_ESTABLISHED;
}

static int send_ready(struct cm_endpoint *common, struct vb_cm_text *why VB_UNUSED)
{
	establish(common);
	return 0;
}

static void confirm(struct cm_endpoint *common)
{
	establish(common);
	cm_report_established(common);
}

static void reject(struct cm_endpoint *common, uint8_t reason, const void *data, uint8_t length)
{
	struct roce_endpoint *endpoint = roce_endpoint_of(common);
	struct ibcm_connection *connection = endpoint->connection;

	drop(common);
	if (!connection)
		return;
	roce_manager_begin(endpoint->manager);
	ibcm_reject(connection, reason, data, length);
	roce_manager_end(endpoint->manager);
}

static void abandon(struct cm_endpoint *common)
{
	struct roce_endpoint *endpoint = roce_endpoint_of(common);
	struct ibcm_connection *connection = endpoint->connection;
	struct roce_manager *manager = endpoint->manager;

	if (common->state == ENDPOINT_LISTENING && manager->machine.half_open) {
		cm_claim_leave_trace(&common->claim);
		manager->has_traces = true;
	}
	drop(common);
	if (!connection)
		return;
	roce_manager_begin(manager);
	ibcm_abandon(connection);
	roce_manager_end(manager);
}

static void disconnect(struct cm_endpoint *common)
{
	struct roce_endpoint *endpoint = roce_endpoint_of(common);
	struct ibcm_connection *connection = endpoint->connection;

	if (!connection || connection->state == IBCM_DREQ_SENT)
		return;
	if (connection->state != IBCM_ESTABLISHED) {
		abandon(common);
		cm_report_disconnected(common, 0, NULL);
		return;
	}
	roce_manager_begin(endpoint->manager);
	ibcm_disconnect(connection);
	roce_manager_end(endpoint->manager);
}

const struct cm_exchange roce_exchange = {
	.ops = &roce_cm_ops,
	.size = sizeof(struct roce_endpoint),
	.path = describe_path,
	.connect = start_connecting,
	.accept = send_reply,
	.establish = send_ready,
	.confirm = confirm,
	.disconnect = disconnect,
	.reject = reject,
	.abandon = abandon,
	.drop = drop,
};

/* Sets `bound` if there is no listener, but an id holds the port. */
static struct cm_endpoint *find_listener(struct roce_manager *manager, const struct roce_path *path,
					 const struct ibcm_message *request, bool *bound)
{
	union vb_cm_address address;
	struct cm_endpoint *listener;
	struct cm_claim *claim;
	uint8_t space;

	*bound = false;
	if (!roce_manager_target(manager, path, request->service, &space, &address))
		return NULL;
	claim = cm_ports_own_listener(&manager->ports, space, &address);
	if (!claim) {
		*bound = cm_ports_claimed(&manager->ports, space, &address);
		return NULL;
	}
	listener = vb_container_of(claim, struct cm_endpoint, claim);
	if (listener->state != ENDPOINT_LISTENING ||
	    listener->datagram != (request->type == IBCM_SIDR_REQ))
		return NULL;
	return listener;
}

static struct ibcm_refusal screen(struct ibcm *machine, const struct roce_path *path,
				  const struct ibcm_message *request)
{
	struct roce_manager *manager = roce_manager_of(machine);
	enum ibv_mtu mtu = manager->device->port.mtu;
	uint16_t port;
	bool bound;

	if (!find_listener(manager, path, request, &bound) ||
	    !ibcm_get_ip_header(request->data, &path->local, &port))
		return (struct ibcm_refusal){ VB_CM_REJECT_NO_LISTENER,
					      bound ? IBCM_DETAIL_BOUND : 0 };
	if (request->type == IBCM_SIDR_REQ)
		return (struct ibcm_refusal){ 0 };
	if (!request->reliable)
		return (struct ibcm_refusal){ .reason = IBCM_REJECT_TRANSPORT };
	if (request->mtu < IBV_MTU_256 || request->mtu > mtu)
		return (struct ibcm_refusal){ IBCM_REJECT_MTU, mtu << 4 };
	return (struct ibcm_refusal){ 0 };
}

static void admit(struct ibcm_connection *connection, const struct ibcm_message *message)
{
	struct roce_manager *manager = roce_manager_of(connection->machine);
	const struct roce_path *path = &connection->path;
	uint32_t ifindex = manager->device->port.ifindex;
	struct cm_endpoint *listener, *request;
	struct roce_endpoint *endpoint;
	uint16_t client_port;
	bool bound;

	listener = find_listener(manager, path, message, &bound);
	request = cm_take_request(listener, &message->terms);
	if (!request) {
		ibcm_reject(connection, VB_CM_REJECT_NO_RESOURCES, NULL, 0);
		return;
	}
	ibcm_get_ip_header(message->data, &path->local, &client_port);
	request->source = net_address_of(&path->local, (uint16_t)message->service, ifindex);
	request->destination = net_address_of(&path->remote, client_port, ifindex);
	request->begun = true;
	request->own.first_psn = message->terms.first_psn;
	request->peer.first_psn = vb_random() & VB_24_BITS;
	if (!listener->options.has_tos)
		request->options.tos = path->traffic_class;
	memcpy(request->request_data, message->data + CM_IP_HEADER, cm_request_room(request));
	endpoint = roce_endpoint_of(request);
	endpoint->manager = manager;
	endpoint->mtu = message->mtu;
	endpoint->ack_timeout = message->ack_timeout;
	endpoint->connection = connection;
	connection->owner = endpoint;
	cm_listener_admit(listener, request);
}

static bool has_data(const struct ibcm_connection *connection)
{
	const struct local_qp *found = local_numbers_find(connection->own_qp);

	return found && found->soft.contacted &&
	       found->soft.attr.dest_qp_num == connection->peer_qp;
}

const struct ibcm_ops roce_machine_ops = {
	.send = roce_manager_send,
	.screen = screen,
	.admit = admit,
	.report = roce_endpoint_report,
	.has_data = has_data,
};
