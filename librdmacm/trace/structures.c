#include "librdmacm/trace/structures.h"

#include <arpa/inet.h>
#include <infiniband/ib.h>
#include <stdio.h>

const struct vb_trace_symbol cm_trace_events[] = {
	SYMBOL(RDMA_CM_EVENT_, ADDR_RESOLVED),
	SYMBOL(RDMA_CM_EVENT_, ADDR_ERROR),
	SYMBOL(RDMA_CM_EVENT_, ROUTE_RESOLVED),
	SYMBOL(RDMA_CM_EVENT_, ROUTE_ERROR),
	SYMBOL(RDMA_CM_EVENT_, CONNECT_REQUEST),
	SYMBOL(RDMA_CM_EVENT_, CONNECT_RESPONSE),
	SYMBOL(RDMA_CM_EVENT_, CONNECT_ERROR),
	SYMBOL(RDMA_CM_EVENT_, UNREACHABLE),
	SYMBOL(RDMA_CM_EVENT_, REJECTED),
	SYMBOL(RDMA_CM_EVENT_, ESTABLISHED),
	SYMBOL(RDMA_CM_EVENT_, DISCONNECTED),
	SYMBOL(RDMA_CM_EVENT_, DEVICE_REMOVAL),
	SYMBOL(RDMA_CM_EVENT_, MULTICAST_JOIN),
	SYMBOL(RDMA_CM_EVENT_, MULTICAST_ERROR),
	SYMBOL(RDMA_CM_EVENT_, ADDR_CHANGE),
	SYMBOL(RDMA_CM_EVENT_, TIMEWAIT_EXIT),
	SYMBOL(RDMA_CM_EVENT_, ADDRINFO_RESOLVED),
	SYMBOL(RDMA_CM_EVENT_, ADDRINFO_ERROR),
	SYMBOL(RDMA_CM_EVENT_, USER),
	SYMBOL(RDMA_CM_EVENT_, INTERNAL),
	{ 0 },
};

const struct vb_trace_symbol cm_trace_spaces[] = {
	SYMBOL(RDMA_, PS_IPOIB),
	SYMBOL(RDMA_, PS_TCP),
	SYMBOL(RDMA_, PS_UDP),
	SYMBOL(RDMA_, PS_IB),
	{ 0 },
};

static const struct vb_trace_symbol addrinfo_flags[] = {
	SYMBOL(RAI_, PASSIVE),
	SYMBOL(RAI_, NUMERICHOST),
	SYMBOL(RAI_, NOROUTE),
	SYMBOL(RAI_, FAMILY),
	SYMBOL(RAI_, SA),
	SYMBOL(RAI_, DNS),
	{ 0 },
};

static const struct vb_trace_symbol id_options[] = {
	SYMBOL(RDMA_OPTION_ID_, TOS),
	SYMBOL(RDMA_OPTION_ID_, REUSEADDR),
	SYMBOL(RDMA_OPTION_ID_, AFONLY),
	SYMBOL(RDMA_OPTION_ID_, ACK_TIMEOUT),
	{ 0 },
};

void cm_trace_address(struct vb_trace *call, const char *label, const struct sockaddr *address)
{
	const struct sockaddr_in *in = (const void *)address;
	const struct sockaddr_in6 *in6 = (const void *)address;
	const struct sockaddr_ib *ib = (const void *)address;
	char text[INET6_ADDRSTRLEN];

	if (!address)
		vb_trace_item(call, label, "NULL");
	else if (address->sa_family == AF_INET)
		vb_trace_item(call, label, "%s:%u",
			      inet_ntop(AF_INET, &in->sin_addr, text, sizeof(text)),
			      ntohs(in->sin_port));
	else if (address->sa_family == AF_INET6)
		vb_trace_item(call, label, "[%s]:%u",
			      inet_ntop(AF_INET6, &in6->sin6_addr, text, sizeof(text)),
			      ntohs(in6->sin6_port));
	else if (address->sa_family == AF_IB)
		vb_trace_item(call, label, "{gid=%s, sid=%#" PRIx64 "}",
			      inet_ntop(AF_INET6, &ib->sib_addr, text, sizeof(text)),
			      be64toh(ib->sib_sid));
	else
		vb_trace_item(call, label, "{family=%u}", address->sa_family);
}

/* The call may be about to refuse a length that is too short for the address. */
static void show_sized_address(struct vb_trace *call, const char *label,
			       const struct sockaddr *address, socklen_t length)
{
	struct sockaddr_storage copy = { 0 };

	if (!address || !length)
		return;
	memcpy(&copy, address, vb_min(length, sizeof(copy)));
	cm_trace_address(call, label, (struct sockaddr *)&copy);
}

static void addrinfo_fields(struct vb_trace *call, const struct rdma_addrinfo *info)
{
	FLAGS("flags", addrinfo_flags, (unsigned int)info->ai_flags);
	ENUM("port_space", cm_trace_spaces, info->ai_port_space);
	show_sized_address(call, "src", info->ai_src_addr, info->ai_src_len);
	show_sized_address(call, "dst", info->ai_dst_addr, info->ai_dst_len);
}

void cm_trace_addrinfo(struct vb_trace *call, const char *label, const struct rdma_addrinfo *info)
{
	STRUCTURE(label, info, addrinfo_fields(call, info));
}

/* In hexadecimal, without the zeroes that pad it on the wire. */
void cm_trace_private_data(struct vb_trace *call, const void *data, uint8_t length)
{
	const uint8_t *bytes = data;
	char text[2 * UINT8_MAX + 1] = "";
	size_t used = length;

	if (!length)
		return;
	INT_AS("private_data_len", length);
	while (bytes && used && !bytes[used - 1])
		used--;
	for (size_t i = 0; bytes && i < used; i++)
		snprintf(text + 2 * i, 3, "%02x", bytes[i]);
	if (used)
		vb_trace_item(call, "private_data", "%s", bytes ? text : "NULL");
}

static void parameter_fields(struct vb_trace *call, const struct rdma_conn_param *parameters)
{
	INT_OF(parameters, responder_resources);
	INT_OF(parameters, initiator_depth);
	INT_OF(parameters, retry_count);
	INT_OF(parameters, rnr_retry_count);
	if (parameters->qp_num)
		HEX_OF(parameters, qp_num);
	cm_trace_private_data(call, parameters->private_data, parameters->private_data_len);
}

void cm_trace_parameters(struct vb_trace *call, const struct rdma_conn_param *parameters)
{
	STRUCTURE(NULL, parameters, parameter_fields(call, parameters));
}

void cm_trace_option(struct vb_trace *call, int level, int name, const void *value, size_t length)
{
	int number;

	if (level == RDMA_OPTION_ID) {
		ENUM(NULL, id_options, name);
	} else if (level == RDMA_OPTION_IB && name == RDMA_OPTION_IB_PATH) {
		vb_trace_item(call, NULL, "IB_PATH");
	} else {
		INT(level);
		INT_AS("optname", name);
	}
	if (value && length == 1) {
		INT_AS("value", *(const uint8_t *)value);
	} else if (value && length == sizeof(number)) {
		memcpy(&number, value, sizeof(number));
		INT_AS("value", number);
	}
	SIZE_AS("optlen", length);
}

void cm_trace_holdings(struct vb_trace *call, const struct rdma_cm_id *id)
{
	const struct rdma_addr *ends = &id->route.addr;

	if (ends->src_addr.sa_family)
		cm_trace_address(call, "src", &ends->src_addr);
	if (ends->dst_addr.sa_family)
		cm_trace_address(call, "dst", &ends->dst_addr);
	if (id->verbs) {
		OBJECT(context, id->verbs);
		vb_trace_text(call, "device", id->verbs->device->name);
	}
	if (id->qp) {
		OBJECT(qp, id->qp);
		HEX_OF(id->qp, qp_num);
	}
}

static void show_event_parameters(struct vb_trace *call, const struct rdma_cm_event *event)
{
	const struct rdma_ud_param *ud = &event->param.ud;

	if (event->id->qp_type != IBV_QPT_UD) {
		cm_trace_parameters(call, &event->param.conn);
		return;
	}
	HEX_OF(ud, qp_num);
	HEX_OF(ud, qkey);
	/* A join has the program's own pointer there, with no length. */
	cm_trace_private_data(call, ud->private_data, ud->private_data_len);
}

void cm_trace_event(struct vb_trace *call, const struct rdma_cm_event *event)
{
	ENUM(NULL, cm_trace_events, event->event);
	OBJECT(id, event->id);
	if (event->status)
		INT_OF(event, status);
	switch (event->event) {
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		OBJECT_AS("listen_id", id, event->listen_id);
		cm_trace_holdings(call, event->id);
		show_event_parameters(call, event);
		break;
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		cm_trace_holdings(call, event->id);
		break;
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
	case RDMA_CM_EVENT_ESTABLISHED:
	case RDMA_CM_EVENT_MULTICAST_JOIN:
		show_event_parameters(call, event);
		break;
	case RDMA_CM_EVENT_REJECTED:
		cm_trace_private_data(call, event->param.conn.private_data,
				      event->param.conn.private_data_len);
		break;
	case RDMA_CM_EVENT_USER:
		HEX_OF(&event->param, arg);
		break;
	default:
		break;
	}
	if (event->status)
		vb_trace_cause(call);
}
