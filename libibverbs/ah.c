/* Address handles, and the address of a datagram's sender. */
#include <endian.h>
#include <netinet/in.h>
#include <string.h>

#include "common/ip_address.h"
#include "libibverbs/core.h"

/* For RoCE v2 over IPv4, the IP header fills the second half of the space for a GRH. */
struct ipv4_header {
	uint8_t version_and_length;
	uint8_t type_of_service;
	uint8_t unused[10];
	struct in_addr source, destination;
};
_Static_assert(sizeof(struct ipv4_header) * 2 == sizeof(struct ibv_grh), "bytes 20 to 39");

#define IPV4_WITHOUT_OPTIONS 0x45

/* Where a datagram came from, and how. */
struct origin {
	union ibv_gid source, destination;
	enum ibv_gid_type type;
	uint32_t flow_label;
	uint8_t traffic_class;
};

int vb_check_port(const char *call, const char *prefix, const char *field, uint8_t port)
{
	if (!port)
		return vb_fail(EINVAL, "%s: %s%s is 0; ports count from 1", call, prefix, field);
	return 0;
}

int vb_check_address(const char *call, const char *prefix, const struct ibv_ah_attr *address)
{
	if (address->sl > VB_MAX_SERVICE_LEVEL)
		return vb_fail(EINVAL, "%s: %ssl is %u; it must be 0 to %u", call, prefix,
			       address->sl, VB_MAX_SERVICE_LEVEL);
	/* Not the flow label: UCX sets all 32 bits, and a device sends the low 20. */
	return vb_check_port(call, prefix, "port_num", address->port_num);
}

static struct ibv_ah *create(const char *call, struct ibv_pd *pd, const struct ibv_ah_attr *attr)
{
	struct ibv_ah *ah = NULL;
	int error = vb_require(call, pd) ?: vb_require(call, attr);

	error = error ?: vb_check_port(call, "", "port_num", attr->port_num);
	error = error ?: vb_invoke(call, pd->context, ah.create, pd, attr, &ah);
	if (error)
		return vb_as_pointer(error, NULL);
	ah->context = pd->context;
	ah->pd = pd;
	return ah;
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	return create(__func__, pd, attr);
}

int ibv_destroy_ah(struct ibv_ah *ah)
{
	int error = vb_require(__func__, ah);

	return vb_as_errno(error ?: vb_invoke(__func__, ah->context, ah.destroy, ah));
}

static bool checksum_holds(const struct ipv4_header *header)
{
	const uint8_t *bytes = (const uint8_t *)header;
	uint32_t sum = 0;

	for (size_t i = 0; i < sizeof(*header); i += 2)
		sum += bytes[i] << 8 | bytes[i + 1];
	return sum % 0xffff == 0;
}

static union ibv_gid mapped_gid(struct in_addr address)
{
	struct in6_addr mapped = vb_ip_mapped(address);
	union ibv_gid gid;

	memcpy(&gid, &mapped, sizeof(gid));
	return gid;
}

/* `bytes` is in a receive buffer, and so may have any alignment. */
static int read_origin(const char *call, const void *bytes, bool ethernet, struct origin *origin)
{
	struct ipv4_header ipv4;
	struct ibv_grh grh;
	uint32_t first_word;
	bool looks_like_grh;

	memcpy(&grh, bytes, sizeof(grh));
	memcpy(&ipv4, (const char *)bytes + sizeof(ipv4), sizeof(ipv4));
	first_word = be32toh(grh.version_tclass_flow);
	looks_like_grh = first_word >> 28 == 6;

	/* The bytes before an IPv4 header are undefined, so the checksum settles any doubt. */
	if (ethernet && ipv4.version_and_length == IPV4_WITHOUT_OPTIONS &&
	    (!looks_like_grh || checksum_holds(&ipv4))) {
		*origin = (struct origin){
			.source = mapped_gid(ipv4.source),
			.destination = mapped_gid(ipv4.destination),
			.type = IBV_GID_TYPE_ROCE_V2,
			.traffic_class = ipv4.type_of_service,
		};
		return 0;
	}
	if (!looks_like_grh)
		return vb_fail(EINVAL,
			       "%s: grh does not point to a routing header, which is the "
			       "first 40 bytes of the receive buffer",
			       call);
	*origin = (struct origin){
		.source = grh.sgid,
		.destination = grh.dgid,
		.type = IBV_GID_TYPE_IB,
		.flow_label = first_word & IB_GRH_FLOWLABEL_MASK,
		.traffic_class = first_word >> 20 & 0xff,
	};
	if (ethernet)
		origin->type =
			grh.next_hdr == IPPROTO_UDP ? IBV_GID_TYPE_ROCE_V2 : IBV_GID_TYPE_ROCE_V1;
	return 0;
}

static int route_back(const char *call, struct ibv_context *context, uint8_t port_num,
		      const void *grh, struct ibv_global_route *route)
{
	struct ibv_port_attr port;
	struct origin origin;
	uint32_t index;
	int error = vb_require(call, grh) ?: vb_query_port(call, context, port_num, &port);

	if (!error)
		error = read_origin(call, grh, port.link_layer == IBV_LINK_LAYER_ETHERNET, &origin);
	if (!error)
		error = vb_find_gid(call, context, port_num, &origin.destination, origin.type,
				    &index);
	error = error ?: vb_check_range(call, "the GID's index", index, 0, UINT8_MAX);
	if (error)
		return error;
	route->dgid = origin.source;
	route->sgid_index = index;
	route->flow_label = origin.flow_label;
	route->traffic_class = origin.traffic_class;
	/* What is left of the sender's limit need not be enough for the way back. */
	route->hop_limit = UINT8_MAX;
	return 0;
}

static int address_sender(const char *call, struct ibv_context *context, uint8_t port_num,
			  const struct ibv_wc *wc, const void *grh, struct ibv_ah_attr *ah_attr)
{
	int error = vb_require(call, context) ?: vb_require(call, wc) ?: vb_require(call, ah_attr);

	if (error)
		return error;
	memset(ah_attr, 0, sizeof(*ah_attr));
	ah_attr->dlid = wc->slid;
	ah_attr->sl = wc->sl;
	ah_attr->src_path_bits = wc->dlid_path_bits;
	ah_attr->port_num = port_num;
	ah_attr->is_global = !!(wc->wc_flags & IBV_WC_GRH);
	return ah_attr->is_global ? route_back(call, context, port_num, grh, &ah_attr->grh) : 0;
}

int ibv_init_ah_from_wc(struct ibv_context *context, uint8_t port_num, struct ibv_wc *wc,
			struct ibv_grh *grh, struct ibv_ah_attr *ah_attr)
{
	return vb_as_minus_one(address_sender(__func__, context, port_num, wc, grh, ah_attr));
}

struct ibv_ah *ibv_create_ah_from_wc(struct ibv_pd *pd, struct ibv_wc *wc, struct ibv_grh *grh,
				     uint8_t port_num)
{
	struct ibv_ah_attr attr;
	int error = vb_require(__func__, pd);

	error = error ?: address_sender(__func__, pd->context, port_num, wc, grh, &attr);
	return error ? vb_as_pointer(error, NULL) : create(__func__, pd, &attr);
}
