/* RoCE's packets, as they pass through its sockets. */
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "providers/soft/capture/frames.h"
#include "providers/soft/roce/envelope.h"
#include "providers/soft/roce/icrc.h"

struct udp_header {
	__be16 source, dest, len, check;
};

/* A datagram, which may be a train of packets. */
struct train {
	struct soft_route route;
	uint16_t source_port;
	/* Of each packet but the last. */
	uint32_t size;
};

static struct train describe(int fd, struct msghdr *message, uint32_t length, bool sent)
{
	union roce_address from = *(const union roce_address *)message->msg_name;
	struct train train = { 0 };

	train.size = roce_envelope_read(message, sent, &train.route) ?: length;
	if (sent)
		getsockname(fd, &from.any, &(socklen_t){ sizeof(from) });
	train.source_port = ntohs(from.v4.sin_port);
	return train;
}

static void record(int fd, struct msghdr *message, uint32_t length, bool sent)
{
	struct train train = describe(fd, message, length, sent);
	const uint8_t *bytes = message->msg_iov->iov_base;
	struct roce_icrc icrc;

	roce_icrc_begin(&icrc, &train.route.source, &train.route.destination, train.source_port);
	for (uint32_t at = 0; at < length; at += train.size) {
		uint32_t size = vb_min(length - at, train.size);
		struct udp_header udp = { .source = htons(train.source_port),
					  .dest = htons(ROCE_UDP_PORT),
					  .len = htons((uint16_t)(sizeof(udp) + size)) };
		uint8_t *to;

		/* The ICRC covers the IPv4 identification, and so gives it away. */
		if (sent || size < sizeof(struct roce_bth) + ROCE_ICRC_BYTES ||
		    !roce_icrc_check(&icrc, bytes + at, size))
			icrc.id++;
		train.route.length = ntohs(udp.len);
		to = capture_ip_packet(&train.route, IPPROTO_UDP, icrc.id - 1);
		memcpy(mempcpy(to, &udp, sizeof(udp)), bytes + at, size);
		/* In UDP, 0 means none. */
		udp.check = capture_checksum(&train.route, IPPROTO_UDP, to);
		if (!udp.check)
			udp.check = htons(UINT16_MAX);
		memcpy(to, &udp, sizeof(udp));
	}
}

/* For sendmsg, recvmsg, sendmmsg and recvmmsg, without flags and with one part to a message. */
long capture_udp_syscall(long number, ...)
{
	bool sent = number == SYS_sendmsg || number == SYS_sendmmsg;
	bool single = number == SYS_sendmsg || number == SYS_recvmsg;
	struct mmsghdr *messages;
	va_list arguments;
	long count, result;
	int fd;

	va_start(arguments, number);
	fd = va_arg(arguments, int);
	messages = va_arg(arguments, void *);
	count = single ? 0 : va_arg(arguments, uint32_t);
	va_end(arguments);

	result = syscall(number, (long)fd, messages, count, 0L, NULL);
	if (result <= 0)
		return result;
	capture_open(-1);
	for (long i = 0; i < (single ? 1 : result); i++)
		record(fd, &messages[i].msg_hdr, single ? (uint32_t)result : messages[i].msg_len,
		       sent);
	capture_close();
	return result;
}
