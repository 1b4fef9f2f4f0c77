#include "providers/soft/roce/inbox.h"

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "providers/soft/capture/capture.h"
#include "providers/soft/roce/envelope.h"
#include "providers/soft/roce/icrc.h"
#include "providers/soft/roce/port.h"
#include "providers/soft/roce/qp.h"

/* Datagrams in one call. Long trains are read fewer at a time, so that they stay in the cache. */
#define BATCH 16U
#define BULK_BATCH 2U
#define BULK_BYTES (16U * 1024)
#define BATCHES_AT_ONCE 4

/* The longest train, and a little to keep the buffers out of each other's cache sets. */
#define BUFFER_BYTES (65536U + 5 * VB_CACHE_LINE)

struct roce_inbox {
	uint32_t batch;
	/* The latest read found nothing. */
	bool idle;
	struct mmsghdr messages[BATCH];
	struct roce_envelope envelopes[BATCH];
	struct roce_packet run[ROCE_MAX_RUN];
	uint8_t buffers[BATCH][BUFFER_BYTES] VB_ALIGNED(VB_CACHE_LINE);
};

static void offer(struct roce_inbox *inbox, uint32_t index)
{
	inbox->messages[index].msg_hdr.msg_namelen = sizeof(union roce_address);
	inbox->messages[index].msg_hdr.msg_controllen = ROCE_CONTROL_BYTES;
}

struct roce_inbox *roce_inbox_create(void)
{
	struct roce_inbox *inbox = aligned_alloc(VB_CACHE_LINE, sizeof(*inbox));

	if (!inbox)
		return NULL;
	memset(inbox, 0, offsetof(struct roce_inbox, buffers));
	inbox->batch = BATCH;
	for (uint32_t i = 0; i < BATCH; i++) {
		inbox->envelopes[i].data = (struct iovec){ inbox->buffers[i], BUFFER_BYTES };
		inbox->messages[i].msg_hdr =
			(struct msghdr){ .msg_name = &inbox->envelopes[i].peer,
					 .msg_iov = &inbox->envelopes[i].data,
					 .msg_iovlen = 1,
					 .msg_control = inbox->envelopes[i].control };
		offer(inbox, i);
	}
	return inbox;
}

/* `count` packets, maybe 0, for one QP. */
static void deliver(struct roce_device *device, const struct soft_route *route,
		    const struct roce_packet *run, uint32_t count)
{
	if (!count)
		return;
	if (vb_likely(run->qp_num != ROCE_GSI_QP))
		return roce_qp_receive(device, route, run, count);
	for (uint32_t i = 0; i < count; i++)
		roce_port_receive_mad(device, route, &run[i]);
}

static void handle(struct roce_device *device, struct mmsghdr *message)
{
	const union roce_address *from = message->msg_hdr.msg_name;
	const uint8_t *bytes = message->msg_hdr.msg_iov->iov_base;
	struct roce_packet *run = device->inbox->run;
	struct soft_route route = { 0 };
	uint32_t size = roce_envelope_read(&message->msg_hdr, false, &route) ?: message->msg_len;
	uint32_t count = 0;
	struct roce_icrc icrc;

	/* The socket gets broadcasts too, and what is sent here for another interface's address. */
	if (vb_unlikely(soft_port_find_gid(&device->net.soft.port, &route.destination) < 0))
		return roce_port_drop(device, &route.source,
				      "its destination is not in the GID table");

	roce_icrc_begin(&icrc, &route.source, &route.destination, ntohs(from->v4.sin_port));
	for (uint32_t at = 0; at < message->msg_len; at += size) {
		uint32_t length = vb_min(message->msg_len - at, size);
		struct roce_packet *packet = &run[count];

		if (vb_unlikely(!roce_parse(packet, bytes + at, length))) {
			roce_port_drop(device, &route.source, "it is malformed");
			continue;
		}
		roce_ahead_fetch(&device->core.to_write, length);
		if (vb_unlikely(!roce_icrc_check(&icrc, bytes + at, length))) {
			roce_port_drop(device, &route.source,
				       "its ICRC is wrong: it was damaged, or passed through NAT");
			continue;
		}
		if (vb_unlikely(packet->qp_num != run->qp_num)) {
			deliver(device, &route, run, count);
			*run = *packet;
			count = 0;
		}
		if (++count == ROCE_MAX_RUN) {
			deliver(device, &route, run, count);
			count = 0;
		}
	}
	deliver(device, &route, run, count);
}

/* Not through libc, where these are cancellation points. */
static long receive(int fd, struct mmsghdr *messages, uint32_t most)
{
	long length;

	if (most > 1)
		return capture_udp_call(SYS_recvmmsg, fd, messages, most, 0, NULL);
	length = capture_udp_call(SYS_recvmsg, fd, &messages->msg_hdr, 0);
	messages->msg_len = (uint32_t)length;
	return length >= 0;
}

bool roce_inbox_read(struct roce_device *device, int fd)
{
	struct roce_inbox *inbox = device->inbox;
	/* A program that is waiting gets the first datagram without a look for a second. */
	bool awaited = inbox->idle && device->polled;

	for (int round = 0; round < BATCHES_AT_ONCE; round++) {
		uint32_t asked = awaited ? 1 : inbox->batch;
		long count = receive(fd, inbox->messages, asked);
		uint32_t bytes = 0;

		inbox->idle = count <= 0;
		if (inbox->idle)
			return round;
		for (uint32_t i = 0; i < (uint32_t)count; i++) {
			handle(device, &inbox->messages[i]);
			bytes += inbox->messages[i].msg_len;
			offer(inbox, i);
		}
		inbox->batch = bytes >= (uint32_t)count * BULK_BYTES ? BULK_BATCH : BATCH;
		roce_port_serve(device);
		if (awaited || (uint32_t)count < asked)
			break;
	}
	return true;
}
