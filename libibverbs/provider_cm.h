/*
 * The private interface between librdmacm and a connection manager, its back end.
 *
 * librdmacm owns ids, event channels and QPs. It checks arguments and the order of calls, and
 * makes one call at a time on each id. A back end owns addresses, ports and the exchange with the
 * peer. Its part of an id is an endpoint. An id bound to the wildcard has an endpoint in every
 * back end, and any other id has at most one.
 *
 * A back end pushes events, from any thread, into librdmacm's queues. So one channel serves any
 * mix of back ends. A provider's watches its descriptors in a thread of its own; the kernel's
 * (librdmacm/ucma) is driven by whoever reads the channel.
 *
 * An op returns 0 or a positive errno. It puts the cause of a failure in `why`, with vb_cm_fail(),
 * and librdmacm makes the sentence. No op waits for the peer. Only those marked optional may be
 * NULL.
 */
#ifndef VB_LIBIBVERBS_PROVIDER_CM_H
#define VB_LIBIBVERBS_PROVIDER_CM_H

#include <arpa/inet.h>
#include <endian.h>
#include <infiniband/ib.h>
#include <rdma/rdma_cma.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "common/compiler.h"
#include "common/ip_address.h"

/* The status of a REJECTED event: the reasons of InfiniBand's REJ message. */
enum vb_cm_reject_reason {
	VB_CM_REJECT_NO_RESOURCES = 3,
	VB_CM_REJECT_TIMEOUT = 4,
	VB_CM_REJECT_NO_LISTENER = 8,
	VB_CM_REJECT_CONSUMER = 28,
	VB_CM_REJECT_VENDOR_OPTION = 35,
};

/* The status of a datagram id's UNREACHABLE event: that of InfiniBand's SIDR_REP message. */
enum vb_cm_lookup_status {
	VB_CM_LOOKUP_NO_LISTENER = 1,
	VB_CM_LOOKUP_REJECTED = 2,
};

union vb_cm_address {
	struct sockaddr any;
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
	struct sockaddr_ib ib;
};

struct vb_cm_text {
	char text[256];
};

#define vb_cm_fail(why, error, ...)                                                                \
	({                                                                                         \
		int cm_error_ = (error);                                                           \
		snprintf((why)->text, sizeof((why)->text), __VA_ARGS__);                           \
		cm_error_;                                                                         \
	})

struct vb_cm_options {
	bool reuse_address;
	/* What the program has not set is zero. */
	bool has_ipv6_only, has_ack_timeout, has_tos;
	bool ipv6_only;
	uint8_t ack_timeout;
	uint8_t tos;
};

/* What a side offers when it connects or accepts. The read depths are real ones, never 0xff. */
struct vb_cm_offer {
	struct rdma_conn_param conn;
	struct ibv_ece ece;
};

/* What is known so far about an endpoint; the rest is zero. */
struct vb_cm_route {
	union vb_cm_address source, destination;
	/* One of librdmacm's contexts, or NULL for the wildcard. */
	struct ibv_context *context;
	uint8_t port;
	struct rdma_ib_addr ib;
	/* The primary path, and perhaps an alternate. */
	unsigned path_count;
	struct ibv_sa_path_rec paths[2];
	/* The most private data that each call carries. */
	uint8_t max_connect_data, max_accept_data, max_reject_data;
};

struct vb_cm_endpoint;

struct vb_cm_event {
	/* An accepted connection is reported as CONNECT_RESPONSE; librdmacm readies the QP. */
	enum rdma_cm_event_type type;
	int status;
	/* The peer's offer, with the read depths swapped to this side's point of view. */
	struct vb_cm_offer offer;
	/* For a datagram id's ESTABLISHED and MULTICAST_JOIN, with the QP number in `offer`. */
	uint32_t qkey;
	struct ibv_ah_attr ah_attr;
	/* For MULTICAST_JOIN and MULTICAST_ERROR: the tag that join was given. */
	uint64_t group;
	/* For CONNECT_REQUEST: a new endpoint, which is librdmacm's if the event is accepted. */
	struct vb_cm_endpoint *request;
	/* Why something went wrong, or NULL. */
	const char *cause;
};

/* Allocated by the back end, inside its own state. */
struct vb_cm_endpoint {
	const struct vb_cm_ops *ops;
	/*
	 * These two are librdmacm's. deliver() copies the event and returns 0, or an errno if it
	 * cannot or the id is closing. It takes only a leaf lock and calls nothing back, so the
	 * back end may hold its own locks, and may be inside an op.
	 */
	int (*deliver)(struct vb_cm_endpoint *endpoint, const struct vb_cm_event *event);
	void *owner;
};

struct vb_cm_ops {
	/* `context` is the open device whose `cm` this is. */
	int (*create)(struct ibv_context *context, enum rdma_port_space space,
		      enum ibv_qp_type qp_type, struct vb_cm_endpoint **endpoint,
		      struct vb_cm_text *why);
	/*
	 * Ends whatever is under way; no event follows. In a forked child it is the only op called
	 * on an inherited endpoint, and must not disturb the parent.
	 */
	void (*destroy)(struct vb_cm_endpoint *endpoint);
	/* Optional. Names the id's channel: after create, for a request, and at each migration. */
	int (*attach)(struct vb_cm_endpoint *endpoint, struct rdma_event_channel *channel,
		      struct vb_cm_text *why);
	/* Called after create, and whenever the program sets an option. */
	int (*configure)(struct vb_cm_endpoint *endpoint, const struct vb_cm_options *options,
			 struct vb_cm_text *why);

	/* Port 0 asks for a free one. EADDRNOTAVAIL passes the address to the next back end. */
	int (*bind)(struct vb_cm_endpoint *endpoint, const union vb_cm_address *address,
		    struct vb_cm_text *why);
	/* At most `backlog` requests are delivered and not yet reported to request_taken(). */
	int (*listen)(struct vb_cm_endpoint *endpoint, unsigned backlog, struct vb_cm_text *why);
	/* Optional. */
	void (*request_taken)(struct vb_cm_endpoint *listener);

	/*
	 * `source` is NULL for a bound endpoint; otherwise the op binds it, and chooses what is
	 * wildcard in it. EADDRNOTAVAIL (of the source) and EHOSTUNREACH leave the endpoint as it
	 * was, and pass the request to the next back end. After 0, ADDR_RESOLVED or ADDR_ERROR
	 * follows.
	 */
	int (*resolve_address)(struct vb_cm_endpoint *endpoint, const union vb_cm_address *source,
			       const union vb_cm_address *destination, int timeout_ms,
			       struct vb_cm_text *why);
	int (*resolve_route)(struct vb_cm_endpoint *endpoint, int timeout_ms,
			     struct vb_cm_text *why);
	/* Optional. Takes the place of resolve_route, and takes effect at once. */
	int (*set_paths)(struct vb_cm_endpoint *endpoint, const struct ibv_path_data *paths,
			 size_t count, struct vb_cm_text *why);
	/* `route` is zeroed. */
	int (*query)(struct vb_cm_endpoint *endpoint, struct vb_cm_route *route,
		     struct vb_cm_text *why);
	/* Fills in what takes a QP to attr->qp_state, which is INIT, RTR or RTS. */
	int (*qp_attr)(struct vb_cm_endpoint *endpoint, struct ibv_qp_attr *attr, int *mask,
		       struct vb_cm_text *why);

	/*
	 * The peer may end the connection at any moment, with an event that the program has not
	 * seen yet. reject and disconnect then succeed, and establish gives ECONNRESET. A request
	 * gets no event until it is accepted, as in the kernel: if it is withdrawn, accept fails.
	 */
	int (*connect)(struct vb_cm_endpoint *endpoint, const struct vb_cm_offer *offer,
		       struct vb_cm_text *why);
	int (*accept)(struct vb_cm_endpoint *endpoint, const struct vb_cm_offer *offer,
		      struct vb_cm_text *why);
	int (*reject)(struct vb_cm_endpoint *endpoint, enum vb_cm_reject_reason reason,
		      const void *data, uint8_t length, struct vb_cm_text *why);
	/* The active side's answer to CONNECT_RESPONSE. */
	int (*establish)(struct vb_cm_endpoint *endpoint, struct vb_cm_text *why);
	/* The passive side's QP has received data. EISCONN if that is no news. */
	int (*notify)(struct vb_cm_endpoint *endpoint, struct vb_cm_text *why);
	/* DISCONNECTED follows, unless an event has ended the connection already. */
	int (*disconnect)(struct vb_cm_endpoint *endpoint, struct vb_cm_text *why);

	/*
	 * Both optional, for a datagram endpoint that has a device. MULTICAST_JOIN or _ERROR
	 * follows a join, and _ERROR may come at any time until leave. destroy leaves every group.
	 */
	int (*join)(struct vb_cm_endpoint *endpoint, const union vb_cm_address *group,
		    bool send_only, uint64_t tag, struct vb_cm_text *why);
	int (*leave)(struct vb_cm_endpoint *endpoint, uint64_t tag, struct vb_cm_text *why);

	/*
	 * It serves one network interface, so it is offered an address before soft0, which takes
	 * all of this host's. An id that its create refuses with EOPNOTSUPP goes to the others, and
	 * a wildcard of AF_IB leaves it out.
	 */
	bool on_interface;
};

static inline bool vb_cm_is_ip(sa_family_t family)
{
	return family == AF_INET || family == AF_INET6;
}

/* 0 for a family that is none of the three. */
static inline socklen_t vb_cm_address_size(sa_family_t family)
{
	if (family == AF_INET)
		return sizeof(struct sockaddr_in);
	if (family == AF_INET6)
		return sizeof(struct sockaddr_in6);
	return family == AF_IB ? sizeof(struct sockaddr_ib) : 0;
}

/* IPv4 and IPv6 keep the port in the same place. In AF_IB it ends the service id. */
static inline uint16_t vb_cm_port(const union vb_cm_address *address)
{
	if (address->any.sa_family == AF_IB)
		return (uint16_t)be64toh(address->ib.sib_sid);
	return ntohs(address->ipv4.sin_port);
}

static inline void vb_cm_set_port(union vb_cm_address *address, uint16_t port)
{
	if (address->any.sa_family == AF_IB)
		address->ib.sib_sid =
			htobe64((be64toh(address->ib.sib_sid) & RDMA_IB_IP_PS_MASK) | port);
	else
		address->ipv4.sin_port = htons(port);
}

/* The host part in one form: IPv4 as ::ffff:a.b.c.d. */
static inline struct in6_addr vb_cm_host(const union vb_cm_address *address)
{
	struct in6_addr gid;

	if (address->any.sa_family == AF_INET6)
		return address->ipv6.sin6_addr;
	if (address->any.sa_family != AF_IB)
		return vb_ip_mapped(address->ipv4.sin_addr);
	memcpy(&gid, &address->ib.sib_addr, sizeof(gid));
	return gid;
}

static inline bool vb_cm_is_ipv4(const union vb_cm_address *address)
{
	struct in6_addr host = vb_cm_host(address);

	return IN6_IS_ADDR_V4MAPPED(&host);
}

static inline bool vb_cm_is_wildcard(const union vb_cm_address *address)
{
	struct in6_addr host = vb_cm_host(address);

	return vb_cm_is_ipv4(address) ? !host.s6_addr32[3] : IN6_IS_ADDR_UNSPECIFIED(&host);
}

static inline bool vb_cm_is_loopback(const union vb_cm_address *address)
{
	struct in6_addr host = vb_cm_host(address);

	if (vb_cm_is_ipv4(address))
		return host.s6_addr[12] == IN_LOOPBACKNET;
	return IN6_IS_ADDR_LOOPBACK(&host);
}

struct vb_cm_name {
	char text[INET6_ADDRSTRLEN + sizeof("[]:65535")];
};

/* "192.0.2.1:80", or "[::1]:80" also for a GID. Use its `text` within one expression. */
static inline struct vb_cm_name vb_cm_name(const union vb_cm_address *address)
{
	bool ipv6 = address->any.sa_family == AF_INET6 || address->any.sa_family == AF_IB;
	struct in6_addr bytes = vb_cm_host(address);
	char host[INET6_ADDRSTRLEN] = "";
	struct vb_cm_name name;

	if (ipv6)
		inet_ntop(AF_INET6, &bytes, host, sizeof(host));
	else
		inet_ntop(AF_INET, &address->ipv4.sin_addr, host, sizeof(host));
	snprintf(name.text, sizeof(name.text), ipv6 ? "[%s]:%u" : "%s:%u", host,
		 vb_cm_port(address));
	return name;
}

#endif
