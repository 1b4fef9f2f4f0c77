#include "librdmacm/addrinfo.h"

#include <errno.h>
#include <rdma/rdma_verbs.h>
#include <stdlib.h>

#include "common/span.h"
#include "libibverbs/explain.h"

#define KNOWN_FLAGS (RAI_PASSIVE | RAI_NUMERICHOST | RAI_NOROUTE | RAI_FAMILY | RAI_SA | RAI_DNS)
#define DEFAULT_PKEY 0xffff

_Static_assert(EAI_NONAME < 0, "getaddrinfo's codes can be told from errno values");

/* False if it does not fit. */
static bool copy_trimmed(char *to, size_t size, const char *from)
{
	struct vb_span word = vb_span_trimmed(from ?: "", strlen(from ?: ""));

	if ((size_t)word.length >= size)
		return false;
	memcpy(to, word.start, (size_t)word.length);
	to[word.length] = '\0';
	return true;
}

int cm_address_read(const char *field, const struct sockaddr *given, socklen_t length,
		    union vb_cm_address *address, struct vb_cm_text *why)
{
	socklen_t size = vb_cm_address_size(given->sa_family);

	if (!size)
		return vb_cm_fail(why, EAI_FAMILY,
				  "%s has family %u; it must be AF_INET, AF_INET6 or AF_IB", field,
				  given->sa_family);
	if (length < size)
		return vb_cm_fail(why, EINVAL, "%s has %u bytes; its family needs %u", field,
				  length, size);
	memcpy(address, given, size);
	return 0;
}

static int read_optional(const char *field, const struct sockaddr *given, socklen_t length,
			 union vb_cm_address *address, struct vb_cm_text *why)
{
	if (!given || length < sizeof(given->sa_family) || given->sa_family == AF_UNSPEC)
		return 0;
	return cm_address_read(field, given, length, address, why);
}

static int read_hints(struct cm_query *query, const struct rdma_addrinfo *hints,
		      struct vb_cm_text *why)
{
	int error;

	query->flags = hints->ai_flags;
	query->family = hints->ai_family;
	query->qp_type = hints->ai_qp_type;
	query->port_space = hints->ai_port_space;
	if (query->flags & ~KNOWN_FLAGS || (query->flags & RAI_SA && query->flags & RAI_DNS))
		return vb_cm_fail(
			why, EAI_BADFLAGS,
			"ai_flags is %#x: it has an unknown bit, or both RAI_SA and RAI_DNS",
			query->flags);
	if (query->flags & RAI_SA)
		return vb_cm_fail(
			why, EOPNOTSUPP,
			"RAI_SA is not supported; give a GID with AF_IB, or an IP address");
	if (query->family != AF_UNSPEC &&
	    (query->family > UINT16_MAX || query->family < 0 || !vb_cm_address_size(query->family)))
		return vb_cm_fail(why, EAI_FAMILY,
				  "ai_family is %d; it must be AF_INET, AF_INET6, AF_IB or 0",
				  query->family);
	error = read_optional("ai_src_addr", hints->ai_src_addr, hints->ai_src_len, &query->source,
			      why);
	if (error)
		return error;
	return read_optional("ai_dst_addr", hints->ai_dst_addr, hints->ai_dst_len,
			     &query->destination, why);
}

/* Either of the QP type and the port space implies the other. */
static int settle_service(struct cm_query *query, struct vb_cm_text *why)
{
	bool datagram_space;

	if (!query->port_space)
		query->port_space = query->qp_type == IBV_QPT_UD ? RDMA_PS_UDP : RDMA_PS_TCP;
	datagram_space = query->port_space == RDMA_PS_UDP || query->port_space == RDMA_PS_IPOIB;
	if (!query->qp_type)
		query->qp_type = datagram_space ? IBV_QPT_UD : IBV_QPT_RC;
	if (query->port_space != RDMA_PS_IB && datagram_space != (query->qp_type == IBV_QPT_UD))
		return vb_cm_fail(why, EAI_SOCKTYPE,
				  "ai_qp_type %s does not suit ai_port_space %#x",
				  vb_qp_type_name(query->qp_type), query->port_space);
	return 0;
}

/* getaddrinfo() would cut it to 16 bits. */
static bool is_oversized_port(const char *service)
{
	char *end;
	unsigned long port = strtoul(service, &end, 10);

	return !*end && port > UINT16_MAX;
}

int cm_query_init(struct cm_query *query, const char *node, const char *service,
		  const struct rdma_addrinfo *hints, struct vb_cm_text *why)
{
	int error;

	memset(query, 0, sizeof(*query));
	if (!node && !service && !hints)
		return vb_cm_fail(why, EINVAL, "node, service and hints are all NULL");
	if (!copy_trimmed(query->node, sizeof(query->node), node) || (node && !query->node[0]))
		return vb_cm_fail(why, EAI_NONAME, "node must be NULL or have 1 to %zu characters",
				  sizeof(query->node) - 1);
	if (!copy_trimmed(query->service, sizeof(query->service), service) ||
	    is_oversized_port(query->service))
		return vb_cm_fail(why, EAI_SERVICE,
				  "service is \"%.40s\"; it must be a name or a port up to 65535",
				  service);
	if (service && !query->service[0])
		query->service[0] = '0';
	error = hints ? read_hints(query, hints, why) : 0;
	return error ? error : settle_service(query, why);
}

/* Each part is an allocation of its own, since programs free and replace them. */
static bool set_address(struct sockaddr **to, socklen_t *length, const struct sockaddr *from)
{
	*length = vb_cm_address_size(from->sa_family);
	if (!*length)
		return true;
	*to = malloc(*length);
	if (*to)
		memcpy(*to, from, *length);
	return *to;
}

static bool names_a_gid(const struct cm_query *query)
{
	return query->family == AF_IB && query->flags & RAI_FAMILY;
}

static int node_family(const struct cm_query *query)
{
	if (query->family != AF_IB)
		return query->family;
	return names_a_gid(query) ? AF_INET6 : AF_UNSPEC;
}

/* A GID is written as an IPv6 address is. A service id is a port space and a port. */
static struct sockaddr_ib ib_address(const struct sockaddr_in6 *parsed, int port_space)
{
	uint16_t port = ntohs(parsed->sin6_port);
	struct sockaddr_ib address = {
		.sib_family = AF_IB,
		.sib_pkey = htons(DEFAULT_PKEY),
		.sib_flowinfo = parsed->sin6_flowinfo,
		.sib_sid = htobe64((uint64_t)port_space << 16 | port),
		.sib_sid_mask = htobe64(RDMA_IB_IP_PS_MASK | (port ? RDMA_IB_IP_PORT_MASK : 0)),
		.sib_scope_id = parsed->sin6_scope_id,
	};

	memcpy(&address.sib_addr, &parsed->sin6_addr, sizeof(address.sib_addr));
	return address;
}

/* `found` is the node's address, or NULL to go by the hints alone. */
static struct rdma_addrinfo *make_result(const struct cm_query *query, const struct sockaddr *found)
{
	const struct sockaddr *source = &query->source.any, *destination = &query->destination.any;
	struct rdma_addrinfo *info = calloc(1, sizeof(*info));
	union vb_cm_address gid;

	if (!info)
		return NULL;
	if (found && names_a_gid(query)) {
		gid.ib = ib_address((const struct sockaddr_in6 *)found, query->port_space);
		found = &gid.any;
	}
	if (found)
		*(query->flags & RAI_PASSIVE ? &source : &destination) = found;
	info->ai_flags = query->flags;
	info->ai_qp_type = query->qp_type;
	info->ai_port_space = query->port_space;
	if (!found)
		found = destination->sa_family ? destination : source;
	info->ai_family = found->sa_family ? found->sa_family : query->family;
	if (set_address(&info->ai_src_addr, &info->ai_src_len, source) &&
	    set_address(&info->ai_dst_addr, &info->ai_dst_len, destination))
		return info;
	rdma_freeaddrinfo(info);
	return NULL;
}

static int make_results(const struct cm_query *query, const struct addrinfo *found,
			struct rdma_addrinfo **results, struct vb_cm_text *why)
{
	struct rdma_addrinfo *first = make_result(query, found ? found->ai_addr : NULL);
	struct rdma_addrinfo *last = first;

	while (last && found && (found = found->ai_next))
		last = last->ai_next = make_result(query, found->ai_addr);
	if (!last) {
		rdma_freeaddrinfo(first);
		return vb_cm_fail(why, ENOMEM, "out of memory");
	}
	*results = first;
	return 0;
}

int cm_query_run(const struct cm_query *query, struct rdma_addrinfo **results,
		 struct vb_cm_text *why)
{
	const struct addrinfo wanted = {
		.ai_flags = (query->flags & RAI_PASSIVE ? AI_PASSIVE : 0) |
			    (query->flags & RAI_NUMERICHOST ? AI_NUMERICHOST : 0),
		.ai_family = node_family(query),
		.ai_socktype = query->qp_type == IBV_QPT_UD ? SOCK_DGRAM : SOCK_STREAM,
	};
	struct addrinfo *found;
	int code;

	if (!query->node[0] && !query->service[0])
		return make_results(query, NULL, results, why);
	code = getaddrinfo(query->node[0] ? query->node : NULL,
			   query->service[0] ? query->service : NULL, &wanted, &found);
	if (code)
		return vb_cm_fail(why, code, "node \"%.100s\", service \"%s\": %s", query->node,
				  query->service,
				  code == EAI_SYSTEM ? strerror(errno) : gai_strerror(code));
	code = make_results(query, found, results, why);
	freeaddrinfo(found);
	return code;
}

int rdma_getaddrinfo(const char *node, const char *service, const struct rdma_addrinfo *hints,
		     struct rdma_addrinfo **res)
{
	struct vb_cm_text why;
	struct cm_query query;
	int code;

	if (!res)
		return rdma_seterrno(vb_fail(EINVAL, "rdma_getaddrinfo: res is NULL"));
	code = cm_query_init(&query, node, service, hints, &why);
	if (!code)
		code = cm_query_run(&query, res, &why);
	if (!code)
		return 0;
	vb_explain("rdma_getaddrinfo: %s", why.text);
	/* EAI_BADFLAGS is -1, which also means "see errno". */
	if (code == EAI_BADFLAGS)
		errno = EINVAL;
	return code < 0 ? code : rdma_seterrno(code);
}

void rdma_freeaddrinfo(struct rdma_addrinfo *res)
{
	for (struct rdma_addrinfo *next; res; res = next) {
		next = res->ai_next;
		free(res->ai_src_addr);
		free(res->ai_dst_addr);
		free(res->ai_src_canonname);
		free(res->ai_dst_canonname);
		free(res->ai_route);
		free(res->ai_connect);
		free(res);
	}
}
