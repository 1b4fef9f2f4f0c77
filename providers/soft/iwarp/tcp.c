#include "providers/soft/iwarp/tcp.h"

#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "common/descriptor.h"
#include "common/shortage.h"
#include "providers/soft/capture/capture.h"
#include "providers/soft/iwarp/core/fpdu.h"
#include "providers/soft/net/address.h"
#include "providers/soft/net/socket.h"

/* Callers that the kernel keeps while the listener has no place for them. */
#define KERNEL_QUEUE 4096
#define QUOTED 20U

void iwarp_tcp_set_reuse(int fd, bool reuse)
{
	net_socket_set(fd, SOL_SOCKET, SO_REUSEADDR, reuse);
}

/* An IPv6 socket may carry either. */
void iwarp_tcp_set_tos(int fd, uint8_t tos)
{
	net_socket_set(fd, IPPROTO_IP, IP_TOS, tos);
	net_socket_set(fd, IPPROTO_IPV6, IPV6_TCLASS, tos);
}

void iwarp_tcp_set_patience(int fd, uint64_t patience)
{
	int seconds = (int)(patience / VB_SECOND);

	net_socket_set(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, (int)(patience / VB_MILLISECOND));
	if (patience) {
		net_socket_set(fd, IPPROTO_TCP, TCP_KEEPIDLE, vb_max(seconds / 4, 1));
		/* The kernel looks at the time-out only when a probe is due. */
		net_socket_set(fd, IPPROTO_TCP, TCP_KEEPINTVL, vb_max(seconds / 16, 1));
	}
	net_socket_set(fd, SOL_SOCKET, SO_KEEPALIVE, patience != 0);
}

void iwarp_tcp_set_abortive(int fd)
{
	const struct linger at_once = { .l_onoff = 1 };

	setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once));
}

void iwarp_tcp_abort(int fd)
{
	const struct sockaddr nobody = { .sa_family = AF_UNSPEC };

	/* A post may get here, and in libc it is a cancellation point. */
	syscall(SYS_connect, fd, &nobody, sizeof(nobody));
}

static int own_address(int fd, union vb_cm_address *address)
{
	return getsockname(fd, &address->any, &(socklen_t){ sizeof(*address) }) ? errno : 0;
}

static int try_bind(int fd, const union vb_cm_address *address, bool reuse)
{
	iwarp_tcp_set_reuse(fd, reuse);
	return bind(fd, &address->any, vb_cm_address_size(address->any.sa_family)) ? errno : 0;
}

/*
 * Old connections must not keep an id from their port, which takes SO_REUSEADDR. But two sockets
 * that both have it can bind one port, so it is used only at need, and only for a moment.
 */
static int bind_port(int fd, const union vb_cm_address *address, bool shared)
{
	int error = try_bind(fd, address, shared);

	if (error == EADDRINUSE && !shared && vb_cm_port(address)) {
		error = try_bind(fd, address, true);
		iwarp_tcp_set_reuse(fd, false);
	}
	return error;
}

static int explain_port(int error, const union vb_cm_address *address, struct vb_cm_text *why)
{
	if (error == EADDRINUSE && !vb_cm_port(address))
		return vb_cm_fail(why, error, "no TCP port is free; see ip_local_port_range");
	if (error == EADDRINUSE)
		return vb_cm_fail(why, error,
				  "%s is taken, by another id or an ordinary socket: iWARP's ports "
				  "are TCP's; `ss -tanp sport = %u` says by whom",
				  vb_cm_name(address).text, vb_cm_port(address));
	if (error == EACCES)
		return vb_cm_fail(why, error,
				  "TCP port %u needs privilege; see ip_unprivileged_port_start",
				  vb_cm_port(address));
	return vb_cm_fail(why, error, "cannot take the TCP port of %s: %s",
			  vb_cm_name(address).text, strerror(error));
}

static int prepare(int fd, const struct net_device *device, const struct vb_cm_options *options,
		   union vb_cm_address *address, struct vb_cm_text *why)
{
	const struct soft_port *port = &device->soft.port;
	int error = net_socket_set(fd, SOL_SOCKET, SO_BINDTOIFINDEX, (int)port->ifindex);

	if (error)
		return vb_cm_fail(why, error,
				  "cannot tie a socket to %s, which takes Linux 5.7: %s",
				  port->interface, strerror(error));
	if (options->has_ipv6_only && address->any.sa_family == AF_INET6)
		net_socket_set(fd, IPPROTO_IPV6, IPV6_V6ONLY, options->ipv6_only);
	if (options->has_tos)
		iwarp_tcp_set_tos(fd, options->tos);
	error = bind_port(fd, address, options->reuse_address) ?: own_address(fd, address);
	return error ? explain_port(error, address, why) : 0;
}

int iwarp_tcp_bind(const struct net_device *device, const struct vb_cm_options *options,
		   union vb_cm_address *address, int *fd, struct vb_cm_text *why)
{
	int error;

	*fd = vb_fd_keep(
		socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
	if (*fd < 0)
		return vb_cm_fail(why, errno, "cannot make a TCP socket: %m");
	error = prepare(*fd, device, options, address, why);
	if (error)
		vb_fd_close(fd);
	return error;
}

/* Here and in dialling, SO_REUSEADDR is for what the connections leave behind. */
int iwarp_tcp_listen(int fd, const union vb_cm_address *address, struct vb_cm_text *why)
{
	iwarp_tcp_set_reuse(fd, true);
	return listen(fd, KERNEL_QUEUE) ? explain_port(errno, address, why) : 0;
}

int iwarp_tcp_dial(int fd, const union vb_cm_address *destination)
{
	iwarp_tcp_set_reuse(fd, true);
	if (!connect(fd, &destination->any, vb_cm_address_size(destination->any.sa_family)))
		return 0;
	return errno == EINPROGRESS ? 0 : errno;
}

/* As the kernel's manager shows an IPv4 caller of an IPv6 wildcard. */
static void unmap(union vb_cm_address *address)
{
	const union ibv_gid host = net_gid_of(address);

	if (soft_gid_is_ipv4(&host))
		*address = net_address_of(&host, vb_cm_port(address), 0);
}

int iwarp_tcp_accept(int listener, union vb_cm_address *own, union vb_cm_address *peer)
{
	int fd = vb_fd_keep(accept4(listener, &peer->any, &(socklen_t){ sizeof(*peer) },
				    SOCK_NONBLOCK | SOCK_CLOEXEC));

	if (fd >= 0 && own_address(fd, own))
		vb_fd_close(&fd);
	if (fd >= 0) {
		unmap(own);
		unmap(peer);
		capture_tcp_begin(fd, false);
	}
	return fd;
}

static ssize_t transfer(long call, int fd, void *bytes, size_t size)
{
	return capture_tcp_call(call, fd, bytes, size, MSG_NOSIGNAL, NULL, NULL);
}

/* Nothing has been sent before, so there is room for it. */
int iwarp_tcp_send(int fd, const struct mpa_setup *frame)
{
	uint8_t bytes[MPA_SETUP_MAX];
	size_t size = mpa_setup_build(frame, bytes);
	ssize_t sent;

	if (!frame->reply)
		capture_tcp_begin(fd, true);
	sent = transfer(SYS_sendto, fd, bytes, size);
	if (sent < 0)
		return errno;
	return (size_t)sent == size ? 0 : ENOBUFS;
}

void iwarp_tcp_terminate(int fd, enum rdmap_fault fault, bool crc)
{
	uint8_t fpdu[FPDU_MAX_TERMINATE];

	transfer(SYS_sendto, fd, fpdu, fpdu_terminate(fpdu, (uint16_t)fault, NULL, 0, crc));
}

static void explain_frame(enum mpa_parse fault, const struct iwarp_arrival *arrival,
			  const struct mpa_setup *frame, struct vb_cm_text *why)
{
	char start[QUOTED + 1] = "";

	for (size_t i = 0; i < arrival->size && i < QUOTED; i++) {
		uint8_t byte = arrival->bytes[i];

		start[i] = (char)(byte >= ' ' && byte <= '~' ? byte : '.');
	}
	if (fault == MPA_NOT_MPA)
		vb_cm_fail(why, 0, "the peer is not iWARP: it began with \"%s\"", start);
	else if (fault == MPA_BAD_REVISION)
		vb_cm_fail(why, 0, "the peer speaks MPA revision %u; this device has 1 and 2",
			   frame->revision);
	else
		vb_cm_fail(why, 0, "the peer's MPA frame has the impossible length %u",
			   frame->length);
}

enum iwarp_progress iwarp_tcp_receive(int fd, struct iwarp_arrival *arrival, bool reply,
				      struct mpa_setup *frame, struct vb_cm_text *why)
{
	for (;;) {
		size_t wanted;
		enum mpa_parse verdict =
			mpa_setup_parse(arrival->bytes, arrival->size, reply, frame, &wanted);
		ssize_t got;

		if (verdict == MPA_PARSED)
			return IWARP_FRAME_WHOLE;
		if (verdict != MPA_INCOMPLETE) {
			explain_frame(verdict, arrival, frame, why);
			return IWARP_FRAME_BAD;
		}
		got = transfer(SYS_recvfrom, fd, arrival->bytes + arrival->size,
			       wanted - arrival->size);
		if (got < 0 && (errno == EINTR || vb_is_shortage(errno)))
			return IWARP_FRAME_AWAITED;
		if (got <= 0)
			return IWARP_FRAME_CUT;
		arrival->size += (size_t)got;
	}
}
