/* Each layout is described once, and a codec either reads or writes the fields that it names. */
#include "providers/soft/roce/cm/message.h"

#include <assert.h>

#define HEADER_BYTES 24
#define BASE_VERSION 1
#define CLASS_CM 7
#define CLASS_VERSION 2
#define METHOD_SEND 3

#define DEFAULT_PKEY 0xffff
#define PERMISSIVE_LID 0xffff
/* What a request tells its receiver: wait 1.07 s for an answer, and try 15 more times. */
#define RESPONSE_TIMEOUT 18
#define MAX_RETRIES 15
/* The longest that a QP here holds an acknowledgement back: 17 ms. */
#define ACK_DELAY 12
#define TRANSPORT_UC 1

struct codec {
	/* One of these is NULL. */
	const uint8_t *in;
	uint8_t *out;
	size_t base;
};

/* A big-endian field of `width` bits, from `bit` bits below the top of `byte`. */
static uint64_t field(const struct codec *codec, size_t byte, unsigned bit, unsigned width,
		      uint64_t value)
{
	size_t at = (codec->base + byte) * 8 + bit;
	uint64_t read = 0;

	for (; width--; at++) {
		if (codec->in)
			read = read << 1 | (codec->in[at / 8] >> (7 - at % 8) & 1);
		else
			codec->out[at / 8] |= (value >> width & 1) << (7 - at % 8);
	}
	return codec->in ? read : value;
}

#define FIELD(member, byte, bit, width) ((member) = field(codec, byte, bit, width, member))

static void bytes(const struct codec *codec, size_t byte, void *member, size_t length)
{
	if (codec->in)
		memcpy(member, codec->in + codec->base + byte, length);
	else
		memcpy(codec->out + codec->base + byte, member, length);
}

static void ids(const struct codec *codec, struct ibcm_message *message)
{
	FIELD(message->sender_id, 0, 0, 32);
	FIELD(message->receiver_id, 4, 0, 32);
}

static void request_path(const struct codec *codec, struct ibcm_message *message)
{
	field(codec, 52, 0, 16, PERMISSIVE_LID);
	field(codec, 54, 0, 16, PERMISSIVE_LID);
	bytes(codec, 56, &message->path.local, sizeof(union ibv_gid));
	bytes(codec, 72, &message->path.remote, sizeof(union ibv_gid));
	FIELD(message->path.flow_label, 88, 0, 20);
	FIELD(message->path.traffic_class, 92, 0, 8);
	FIELD(message->path.hop_limit, 93, 0, 8);
	FIELD(message->ack_timeout, 95, 0, 5);
}

static void request(const struct codec *codec, struct ibcm_message *message)
{
	struct cm_terms *terms = &message->terms;

	FIELD(message->sender_id, 0, 0, 32);
	FIELD(terms->ece_vendor, 5, 0, 24);
	FIELD(message->service, 8, 0, 64);
	FIELD(message->guid, 16, 0, 64);
	FIELD(terms->qp_num, 32, 0, 24);
	FIELD(terms->responder_resources, 35, 0, 8);
	FIELD(terms->initiator_depth, 39, 0, 8);
	field(codec, 43, 0, 5, RESPONSE_TIMEOUT);
	message->reliable = !field(codec, 43, 5, 2, message->reliable ? 0 : TRANSPORT_UC);
	FIELD(terms->flow_control, 43, 7, 1);
	FIELD(terms->first_psn, 44, 0, 24);
	field(codec, 47, 0, 5, RESPONSE_TIMEOUT);
	FIELD(terms->retry_count, 47, 5, 3);
	field(codec, 48, 0, 16, DEFAULT_PKEY);
	FIELD(message->mtu, 50, 0, 4);
	FIELD(terms->rnr_retry_count, 50, 5, 3);
	field(codec, 51, 0, 4, MAX_RETRIES);
	FIELD(terms->srq, 51, 4, 1);
	request_path(codec, message);
	bytes(codec, 140, message->data, CM_REQUEST_DATA);
}

static void reply(const struct codec *codec, struct ibcm_message *message)
{
	struct cm_terms *terms = &message->terms;
	uint32_t vendor = 0;

	ids(codec, message);
	FIELD(terms->qp_num, 12, 0, 24);
	FIELD(terms->first_psn, 20, 0, 24);
	/* The vendor is spread over three bytes that used to be reserved. */
	for (unsigned i = 0; i < 3; i++)
		vendor = vendor << 8 |
			 field(codec, 15 + 4 * i, 0, 8, terms->ece_vendor >> (16 - 8 * i) & 0xff);
	terms->ece_vendor = vendor;
	FIELD(terms->responder_resources, 24, 0, 8);
	FIELD(terms->initiator_depth, 25, 0, 8);
	field(codec, 26, 0, 5, ACK_DELAY);
	FIELD(terms->flow_control, 26, 7, 1);
	FIELD(terms->rnr_retry_count, 27, 0, 3);
	FIELD(terms->srq, 27, 3, 1);
	FIELD(message->guid, 28, 0, 64);
	bytes(codec, 36, message->data, CM_REPLY_DATA);
}

static void rejection(const struct codec *codec, struct ibcm_message *message)
{
	ids(codec, message);
	FIELD(message->subject, 8, 0, 2);
	FIELD(message->reason, 10, 0, 16);
	if (message->reason == VB_CM_REJECT_TIMEOUT) {
		field(codec, 9, 0, 7, sizeof(message->guid));
		FIELD(message->guid, 12, 0, 64);
		/* Past the stated length, where others ignore it. It leads to the listener. */
		FIELD(message->service, 20, 0, 64);
	} else if (field(codec, 9, 0, 7, !!message->detail)) {
		FIELD(message->detail, 12, 0, 8);
	}
	bytes(codec, 84, message->data, CM_REJECT_DATA);
}

static void lookup_request(const struct codec *codec, struct ibcm_message *message)
{
	FIELD(message->sender_id, 0, 0, 32);
	field(codec, 4, 0, 16, DEFAULT_PKEY);
	FIELD(message->service, 8, 0, 64);
	bytes(codec, 16, message->data, CM_LOOKUP_REQUEST_DATA);
}

static void lookup_reply(const struct codec *codec, struct ibcm_message *message)
{
	FIELD(message->receiver_id, 0, 0, 32);
	FIELD(message->reason, 4, 0, 8);
	FIELD(message->terms.qp_num, 8, 0, 24);
	FIELD(message->service, 12, 0, 64);
	FIELD(message->qkey, 20, 0, 32);
	if (field(codec, 5, 0, 8, !!message->detail))
		FIELD(message->detail, 24, 0, 8);
	bytes(codec, 96, message->data, CM_LOOKUP_REPLY_DATA);
}

static bool body(const struct codec *codec, struct ibcm_message *message)
{
	switch (message->type) {
	case IBCM_REQ:
		request(codec, message);
		return true;
	case IBCM_MRA:
		ids(codec, message);
		FIELD(message->subject, 8, 0, 2);
		FIELD(message->service_timeout, 9, 0, 5);
		return true;
	case IBCM_REJ:
		rejection(codec, message);
		return true;
	case IBCM_REP:
		reply(codec, message);
		return true;
	case IBCM_DREQ:
		ids(codec, message);
		FIELD(message->terms.qp_num, 8, 0, 24);
		return true;
	case IBCM_RTU:
	case IBCM_DREP:
		ids(codec, message);
		return true;
	case IBCM_SIDR_REQ:
		lookup_request(codec, message);
		return true;
	case IBCM_SIDR_REP:
		lookup_reply(codec, message);
		return true;
	}
	return false;
}

static bool whole(struct codec *codec, struct ibcm_message *message)
{
	if (field(codec, 0, 0, 8, BASE_VERSION) != BASE_VERSION ||
	    field(codec, 1, 0, 8, CLASS_CM) != CLASS_CM ||
	    field(codec, 2, 0, 8, CLASS_VERSION) != CLASS_VERSION ||
	    field(codec, 3, 0, 8, METHOD_SEND) != METHOD_SEND)
		return false;
	FIELD(message->transaction, 8, 0, 64);
	FIELD(message->type, 16, 0, 16);
	if (message->type == IBCM_REQ || message->type == IBCM_REP)
		FIELD(message->terms.ece_options, 20, 0, 32);
	codec->base = HEADER_BYTES;
	return body(codec, message);
}

bool ibcm_decode(const uint8_t mad[ROCE_MAD_BYTES], struct ibcm_message *message)
{
	memset(message, 0, sizeof(*message));
	return whole(&(struct codec){ .in = mad }, message);
}

void ibcm_encode(const struct ibcm_message *message, uint8_t mad[ROCE_MAD_BYTES])
{
	struct ibcm_message copy = *message;

	memset(mad, 0, ROCE_MAD_BYTES);
	whole(&(struct codec){ .out = mad }, &copy);
}

/* An IPv4 address ends its field, after zeros. */
struct ip_header {
	uint8_t version;
	uint8_t ip_version; /* in the upper half */
	__be16 client_port;
	struct in6_addr client, server;
};

static_assert(sizeof(struct ip_header) == CM_IP_HEADER, "the header's size on the wire");

void ibcm_put_ip_header(uint8_t *data, const struct roce_path *path, uint16_t client_port)
{
	struct ip_header header = { .ip_version = 6 << 4, .client_port = htons(client_port) };

	memcpy(&header.client, &path->local, sizeof(header.client));
	memcpy(&header.server, &path->remote, sizeof(header.server));
	if (IN6_IS_ADDR_V4MAPPED(&header.server)) {
		header.ip_version = 4 << 4;
		header.client.s6_addr32[2] = header.server.s6_addr32[2] = 0;
	}
	memcpy(data, &header, sizeof(header));
}

bool ibcm_get_ip_header(const uint8_t *data, const union ibv_gid *server, uint16_t *client_port)
{
	struct ip_header header;

	memcpy(&header, data, sizeof(header));
	*client_port = ntohs(header.client_port);
	if (header.ip_version >> 4 == 4)
		header.server = (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xffff),
								  header.server.s6_addr32[3] } };
	else if (header.ip_version >> 4 != 6)
		return false;
	return !header.version && !memcmp(&header.server, server, sizeof(*server));
}
