#include "providers/soft/roce/sockets.h"

#include <linux/errqueue.h>
#include <linux/filter.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <netinet/udp.h>
#include <string.h>
#include <sys/socket.h>

#include "common/descriptor.h"
#include "common/random.h"
#include "providers/soft/net/socket.h"
#include "providers/soft/roce/core/transport.h"

/* Asked for, and cut to net.core.rmem_max and wmem_max. */
#define BUFFER_BYTES (4 << 20)

/* The kernel charges a lone packet of 1 KiB for more than twice its size. */
#define CHARGE_PER_BYTE 3

/* Bits 8 to 15 of the destination QP number, in the base transport header. */
#define SLOT_BYTE 6

/* Where adapters choose their source ports. */
#define FIRST_SOURCE_PORT 0xc000U
#define SOURCE_PORT_TRIES 32

static bool set(int fd, int level, int option, int value)
{
	return !net_socket_set(fd, level, option, value);
}

static int open_on(uint32_t ifindex, int family)
{
	int fd = vb_fd_keep(socket(family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));

	if (fd >= 0 && !set(fd, SOL_SOCKET, SO_BINDTOIFINDEX, (int)ifindex))
		vb_fd_close(&fd);
	return fd;
}

static bool bind_to(int fd, int family, uint16_t port)
{
	union roce_address address = { .v6 = { .sin6_family = family, .sin6_port = htons(port) } };

	return !bind(fd, &address.any, family == AF_INET ? sizeof(address.v4) : sizeof(address.v6));
}

static bool attach(int fd, int option, struct sock_filter *program, unsigned short length)
{
	struct sock_fprog filter;

	/* Its padding too, which memcheck would report. */
	memset(&filter, 0, sizeof(filter));
	filter.len = length;
	filter.filter = program;
	return !setsockopt(fd, SOL_SOCKET, option, &filter, sizeof(filter));
}

static bool prepare_for_ipv6(int fd)
{
	/* RoCE senders leave the UDP checksum at 0. */
	return set(fd, SOL_IPV6, IPV6_V6ONLY, 0) && set(fd, SOL_UDP, UDP_NO_CHECK6_RX, 1) &&
	       set(fd, SOL_IPV6, IPV6_RECVPKTINFO, 1) && set(fd, SOL_IPV6, IPV6_RECVTCLASS, 1) &&
	       set(fd, SOL_IPV6, IPV6_RECVHOPLIMIT, 1) && set(fd, SOL_IPV6, IPV6_FLOWINFO, 1);
}

int roce_socket_for_receiving(uint32_t ifindex)
{
	int fd = open_on(ifindex, AF_INET6);
	bool ready;

	if (fd < 0 && errno == EAFNOSUPPORT) {
		fd = open_on(ifindex, AF_INET);
		ready = fd >= 0 && set(fd, SOL_IP, IP_PKTINFO, 1);
	} else {
		ready = fd >= 0 && prepare_for_ipv6(fd);
	}
	if (!ready || !set(fd, SOL_IP, IP_RECVTOS, 1) || !set(fd, SOL_IP, IP_RECVTTL, 1)) {
		vb_fd_close(&fd);
		return -1;
	}
	/* These only add speed. */
	set(fd, SOL_UDP, UDP_GRO, 1);
	set(fd, SOL_SOCKET, SO_RCVBUF, BUFFER_BYTES);
	return fd;
}

bool roce_socket_bind(int fd, bool first)
{
	union roce_address address = { 0 };
	socklen_t length = sizeof(address);

	if (getsockname(fd, &address.any, &length))
		return false;
	if (address.v4.sin_port)
		return true;
	if (first && !bind_to(fd, address.any.sa_family, ROCE_UDP_PORT))
		return false;
	return set(fd, SOL_SOCKET, SO_REUSEPORT, 1) &&
	       (first || bind_to(fd, address.any.sa_family, ROCE_UDP_PORT));
}

bool roce_socket_steer(int fd)
{
	struct sock_filter program[] = {
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS, SLOT_BYTE),
		BPF_STMT(BPF_RET | BPF_A, 0),
	};

	return attach(fd, SO_ATTACH_REUSEPORT_CBPF, program, VB_ARRAY_SIZE(program));
}

static bool prepare_for_sending(int fd, int family)
{
	struct sock_filter refuse = BPF_STMT(BPF_RET | BPF_K, 0);

	set(fd, SOL_SOCKET, SO_SNDBUF, BUFFER_BYTES);
	if (!attach(fd, SO_ATTACH_FILTER, &refuse, 1))
		return false;
	/* The ICRC covers the IP id. Unconnected and never fragmenting, a socket sends 0. */
	if (family == AF_INET)
		return set(fd, SOL_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DO) &&
		       set(fd, SOL_IP, IP_RECVERR, 1);
	set(fd, SOL_IPV6, IPV6_AUTOFLOWLABEL, 0);
	return set(fd, SOL_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_DO) &&
	       set(fd, SOL_IPV6, IPV6_RECVERR, 1) && set(fd, SOL_IPV6, IPV6_V6ONLY, 1);
}

uint32_t roce_socket_capacity(int fd)
{
	int bytes = 0;
	socklen_t length = sizeof(bytes);

	getsockopt(fd, SOL_SOCKET, SO_RCVBUF, &bytes, &length);
	return (uint32_t)bytes / CHARGE_PER_BYTE;
}

/* The kernel gives EHOSTUNREACH for much that has nothing to do with a route. */
static int errno_of(const struct sock_extended_err *error)
{
	bool ipv4 = error->ee_origin == SO_EE_ORIGIN_ICMP;
	uint8_t code = error->ee_code;

	if (error->ee_type == (ipv4 ? ICMP_TIME_EXCEEDED : ICMP6_TIME_EXCEEDED))
		return ROCE_OUT_OF_HOPS;
	if (ipv4 && error->ee_type == ICMP_DEST_UNREACH &&
	    (code == ICMP_NET_ANO || code == ICMP_HOST_ANO || code == ICMP_PKT_FILTERED))
		return EACCES;
	return (int)error->ee_errno;
}

bool roce_socket_take_report(int fd, union ibv_gid *host, int *error)
{
	union roce_address to = { 0 };
	struct sock_extended_err report;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(report) + sizeof(to))] = { 0 };
	struct msghdr message = { .msg_name = &to,
				  .msg_namelen = sizeof(to),
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };

	if (recvmsg(fd, &message, MSG_ERRQUEUE | MSG_DONTWAIT) < 0)
		return false;
	memcpy(&report, control + CMSG_LEN(0), sizeof(report));
	roce_gid_of_address(host, &to);
	*error = report.ee_origin == SO_EE_ORIGIN_ICMP || report.ee_origin == SO_EE_ORIGIN_ICMP6
			 ? errno_of(&report)
			 : 0;
	return true;
}

bool roce_socket_segments(int fd)
{
	return set(fd, SOL_UDP, UDP_SEGMENT, 0);
}

void roce_address_of_gid(union roce_address *address, const union ibv_gid *gid, uint32_t ifindex)
{
	*address = (union roce_address){ .v6.sin6_port = htons(ROCE_UDP_PORT) };
	if (soft_gid_is_ipv4(gid)) {
		address->v4.sin_family = AF_INET;
		memcpy(&address->v4.sin_addr, gid->raw + 12, sizeof(address->v4.sin_addr));
	} else {
		address->v6.sin6_family = AF_INET6;
		memcpy(&address->v6.sin6_addr, gid, sizeof(*gid));
		/* It matters only to a link-local address. */
		address->v6.sin6_scope_id = ifindex;
	}
}

void roce_gid_of_ipv4(union ibv_gid *gid, struct in_addr address)
{
	*gid = (union ibv_gid){ .raw = { [10] = 0xff, [11] = 0xff } };
	memcpy(gid->raw + 12, &address, sizeof(address));
}

void roce_gid_of_address(union ibv_gid *gid, const union roce_address *address)
{
	if (address->any.sa_family == AF_INET)
		roce_gid_of_ipv4(gid, address->v4.sin_addr);
	else
		memcpy(gid, &address->v6.sin6_addr, sizeof(*gid));
}

int roce_socket_for_sending(uint32_t ifindex, int family, uint16_t *port)
{
	const __be32 interface = htobe32(ifindex);
	/* An IPv4 socket that is bound to the interface is not told of an unanswered ARP. */
	int fd = open_on(family == AF_INET ? 0 : ifindex, family);

	if (fd >= 0 && prepare_for_sending(fd, family) &&
	    (family != AF_INET ||
	     !setsockopt(fd, SOL_IP, IP_UNICAST_IF, &interface, sizeof(interface)))) {
		for (int tries = 0; tries < SOURCE_PORT_TRIES; tries++) {
			*port = (uint16_t)(vb_random() | FIRST_SOURCE_PORT);
			if (bind_to(fd, family, *port))
				return fd;
		}
	}
	vb_fd_close(&fd);
	return -1;
}
