/* Connection messages that go by the local link's mail, as InfiniBand's MADs. */
#include "common/random.h"
#include "providers/soft/capture/local.h"
#include "providers/soft/local/cm/service.h"
#include "providers/soft/net/address.h"
#include "providers/soft/roce/cm/manager.h"

static void render(const union ibv_gid *gid, const uint8_t *mad)
{
	const struct soft_route route = { .source = *gid, .destination = *gid };
	const struct roce_packet packet = roce_mad_packet(mad, 0);

	capture_local_packet(&route, ROCE_GSI_QP, &packet);
}

static void translate_request(const struct cm_message *message, struct ibcm_message *mad)
{
	const struct soft_port *port = &local_node.device.port;
	const struct roce_path hosts = { .local = net_gid_of(&message->source),
					 .remote = net_gid_of(&message->destination) };

	mad->type = message->datagram ? IBCM_SIDR_REQ : IBCM_REQ;
	mad->service =
		(uint64_t)cm_spaces[message->space] << 16 | vb_cm_port(&message->destination);
	mad->path.local = mad->path.remote = port->gids[0];
	mad->reliable = true;
	mad->mtu = port->mtu;
	if (!vb_cm_is_ip(message->source.any.sa_family))
		return;
	ibcm_put_ip_header(mad->data, &hosts, vb_cm_port(&message->source));
	memcpy(mad->data + CM_IP_HEADER, message->data, sizeof(mad->data) - CM_IP_HEADER);
}

/* A CLOSE means what its receiver takes it for. One with no receiver has crossed another. */
static void translate_close(const struct cm_message *message, const struct cm_endpoint *receiver,
			    struct ibcm_message *mad)
{
	if (!receiver || receiver->state == ENDPOINT_ESTABLISHED) {
		mad->type = IBCM_DREQ;
		mad->terms.qp_num = receiver ? receiver->own.qp_num : 0;
	} else if (receiver->datagram && receiver->active) {
		mad->type = IBCM_SIDR_REP;
		mad->reason = cm_lookup_status(message->reason);
	} else {
		mad->type = IBCM_REJ;
		mad->reason = message->reason;
		mad->subject = receiver->state == ENDPOINT_CONNECTING ? IBCM_ABOUT_REQ
			       : receiver->state == ENDPOINT_ACCEPTED ? IBCM_ABOUT_REP
								      : IBCM_ABOUT_OTHER;
	}
}

static void render_soft0(uint64_t node, const struct cm_message *message)
{
	const struct cm_endpoint *receiver = cm_local_addressee(node, message);
	/* Both processes must come to the same ids. */
	uint64_t name = vb_mix((message->from_active ? node : local_node.id) + message->serial);
	uint32_t id = (uint32_t)name << 1 | message->from_active;
	struct ibcm_message mad = { .transaction = name,
				    .sender_id = id,
				    .receiver_id = id ^ 1,
				    .guid = be64toh(local_node.device.core.guid),
				    .terms = message->terms,
				    .qkey = RDMA_UDP_QKEY };
	uint8_t bytes[ROCE_MAD_BYTES];

	memcpy(mad.data, message->data, sizeof(mad.data));
	if (message->type == CM_REQUEST)
		translate_request(message, &mad);
	else if (message->type == CM_REPLY)
		mad.type = receiver && receiver->datagram ? IBCM_SIDR_REP : IBCM_REP;
	else if (message->type == CM_READY)
		mad.type = IBCM_RTU;
	else
		translate_close(message, receiver, &mad);
	ibcm_encode(&mad, bytes);
	render(local_node.device.port.gids, bytes);
}

void capture_mail(uint64_t node, const void *mail, size_t length)
{
	union {
		struct cm_message message;
		struct roce_parcel parcel;
	} copy;
	const struct roce_path *path = &copy.parcel.path;

	if (length != sizeof(copy.message) && length != sizeof(copy.parcel))
		return;
	memcpy(&copy, mail, length);
	if (length == sizeof(copy.message)) {
		if (!cm_message_fault(&copy.message))
			render_soft0(node, &copy.message);
	} else if (!memcmp(&path->local, &path->remote, sizeof(path->local))) {
		render(&path->local, copy.parcel.mad);
	}
}
