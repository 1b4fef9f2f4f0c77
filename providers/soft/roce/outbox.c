#include "providers/soft/roce/outbox.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "common/descriptor.h"
#include "providers/soft/capture/capture.h"
#include "providers/soft/net/socket.h"
#include "providers/soft/roce/envelope.h"
#include "providers/soft/roce/icrc.h"
#include "providers/soft/roce/port.h"

/* With its headers, a train stays below the 64 KiB at which the kernel would cut it up early. */
#define TRAIN_BYTES 65000U
#define TRAIN_PACKETS 64U

/* An ICMP error for an earlier packet fails the next call, whose own packet has not left. */
#define TRIES 3
#define ERRORS_AT_ONCE 32
#define LONGEST_DRAIN (500 * VB_MILLISECOND)
/* A full socket from which nothing leaves for so long is stuck. */
#define PATIENCE (50 * VB_MILLISECOND)

static void read_errors(struct roce_sender *sender)
{
	union ibv_gid host;
	int error;

	/* An error that found the queue full would be reported for ever. */
	net_socket_error(sender->source.fd);
	for (int i = 0; i < ERRORS_AT_ONCE; i++) {
		if (!roce_socket_take_report(sender->source.fd, &host, &error))
			return;
		if (error)
			roce_port_unreachable(sender->device, &host, error);
	}
}

static void unblock(struct roce_outbox *outbox)
{
	if (outbox->blocked)
		net_source_watch(&outbox->blocked->source, EPOLLERR);
	outbox->blocked = NULL;
	soft_timer_cancel(&outbox->patience);
}

static void go_on(struct roce_device *device)
{
	unblock(device->outbox);
	roce_outbox_flush(device);
	roce_port_serve(device);
}

static bool sender_ready(struct net_source *source, uint32_t events)
{
	struct roce_sender *sender = vb_container_of(source, struct roce_sender, source);

	if (events & EPOLLERR)
		read_errors(sender);
	if (events & EPOLLOUT)
		go_on(sender->device);
	return true;
}

/* Gives it a socket in place of any that it has. Returns 0 or an errno. */
static int renew(struct roce_sender *sender)
{
	uint16_t port;
	int fd = roce_socket_for_sending(sender->device->share.ifindex, sender->family, &port);

	if (fd < 0)
		return errno;
	net_source_remove(&sender->source);
	vb_fd_close(&sender->source.fd);
	sender->source.fd = fd;
	sender->port = port;
	return net_source_watch(&sender->source, EPOLLERR);
}

static void be_patient(struct roce_outbox *outbox)
{
	outbox->backlog = net_socket_backlog(outbox->blocked->source.fd);
	net_timer_start(&outbox->patience, vb_now() + PATIENCE);
}

/*
 * Packets for a host that answers no ARP stay in their socket for seconds, and a few such hosts
 * fill it. The rest must not wait for them, so they are left to the kernel.
 */
static void check_backlog(struct soft_timer *timer)
{
	struct roce_outbox *outbox = vb_container_of(timer, struct roce_outbox, patience);
	struct roce_sender *sender = outbox->blocked;

	if (net_socket_backlog(sender->source.fd) < outbox->backlog)
		return be_patient(outbox);
	renew(sender);
	go_on(sender->device);
}

struct roce_outbox *roce_outbox_create(void)
{
	struct roce_outbox *outbox = aligned_alloc(VB_CACHE_LINE, sizeof(*outbox));

	if (!outbox)
		return NULL;
	memset(outbox, 0, offsetof(struct roce_outbox, bytes));
	soft_timer_init(&outbox->patience, check_backlog);
	return outbox;
}

static VB_COLD struct roce_sender *open_sender(struct roce_device *device, bool ipv4)
{
	struct roce_sender *sender = calloc(1, sizeof(*sender));
	int error;

	if (!sender)
		return NULL;
	sender->device = device;
	sender->family = ipv4 ? AF_INET : AF_INET6;
	sender->source = (struct net_source){ .fd = -1, .ready = sender_ready };
	error = renew(sender);
	if (error) {
		vb_fd_close(&sender->source.fd);
		free(sender);
		errno = error;
		return NULL;
	}
	device->outbox->unsegmented |= !roce_socket_segments(sender->source.fd);
	return sender;
}

/* On failure, errno says why. */
static struct roce_sender *sender_for(struct roce_device *device, const union ibv_gid *host,
				      uint8_t slot)
{
	bool ipv4 = soft_gid_is_ipv4(host);
	struct roce_sender **sender = &device->outbox->senders[ipv4][slot];

	if (vb_unlikely(!*sender))
		*sender = open_sender(device, ipv4);
	return *sender;
}

int roce_outbox_prepare(struct roce_device *device, const union ibv_gid *host, uint32_t qp_num)
{
	return sender_for(device, host, roce_slot_of_qp(qp_num)) ? 0 : errno;
}

void roce_outbox_destroy(struct roce_outbox *outbox)
{
	soft_timer_cancel(&outbox->patience);
	for (uint32_t i = 0; i < 2 * ROCE_SLOTS; i++) {
		struct roce_sender *sender = outbox->senders[i / ROCE_SLOTS][i % ROCE_SLOTS];

		if (!sender)
			continue;
		net_source_remove(&sender->source);
		vb_fd_close(&sender->source.fd);
		free(sender);
	}
	free(outbox);
}

/* Seals the train's packets, which the kernel will number from 0, and describes it. */
static void pack(const struct roce_train *train, struct roce_envelope *envelope,
		 struct msghdr *message)
{
	const uint16_t size = (uint16_t)train->size;
	struct roce_icrc icrc;

	roce_icrc_begin(&icrc, &train->path.local, &train->path.remote, train->sender->port);
	for (uint32_t at = 0; at < train->length; at += size) {
		roce_ahead_fetch(&train->sender->device->core.to_read, size);
		roce_icrc_seal(&icrc, train->bytes + at, vb_min(train->length - at, train->size));
	}

	roce_address_of_gid(&envelope->peer, &train->path.remote,
			    train->sender->device->share.ifindex);
	envelope->data = (struct iovec){ train->bytes, train->length };
	*message = (struct msghdr){ .msg_name = &envelope->peer,
				    .msg_namelen = sizeof(envelope->peer),
				    .msg_iov = &envelope->data,
				    .msg_iovlen = 1,
				    .msg_control = envelope->control };
	roce_control_add_path(message, &train->path);
	if (train->count > 1)
		roce_control_add(message, SOL_UDP, UDP_SEGMENT, &size, sizeof(size));
}

static bool may_be_stale(int error)
{
	return error != EAGAIN && error != EPERM && error != ENOBUFS;
}

/* Not through libc, where these are cancellation points. */
static long send_messages(int fd, struct mmsghdr *messages, uint32_t count)
{
	if (count > 1)
		return capture_udp_call(SYS_sendmmsg, fd, messages, count, 0);
	return capture_udp_call(SYS_sendmsg, fd, &messages->msg_hdr, 0) < 0 ? -1 : 1;
}

/* For trains of one socket. Returns how many went, or 0 with errno set for the first. */
static uint32_t send_trains(const struct roce_train *trains, uint32_t count)
{
	/* The lock covers them, and a program's stack may be small. */
	static struct roce_envelope envelopes[ROCE_OUTBOX_TRAINS];
	static struct mmsghdr messages[ROCE_OUTBOX_TRAINS];
	int tries = TRIES;
	long sent;

	if (vb_unlikely(!trains->sender)) {
		errno = trains->error;
		return 0;
	}
	for (uint32_t i = 0; i < count; i++)
		pack(&trains[i], &envelopes[i], &messages[i].msg_hdr);
	do
		sent = send_messages(trains->sender->source.fd, messages, count);
	while (vb_unlikely(sent < 0) && may_be_stale(errno) && --tries);
	return sent < 0 ? 0 : (uint32_t)sent;
}

/* Sends a train packet by packet, taking each off it. Returns 0, or the errno that stopped it. */
static VB_COLD int send_singly(struct roce_train *train)
{
	while (train->count) {
		struct roce_train single = *train;

		single.length = vb_min(train->length, train->size);
		single.count = 1;
		if (!send_trains(&single, 1))
			return errno;
		train->bytes += single.length;
		train->length -= single.length;
		train->count--;
	}
	return 0;
}

/* False if the train must wait. Otherwise it has gone by another way, or is lost. */
static VB_COLD bool recover(struct roce_device *device, struct roce_train *train, int error)
{
	struct roce_outbox *outbox = device->outbox;

	/* IPsec refuses trains, and so does an interface without checksums before Linux 6.11. */
	if (train->count > 1 && (error == EIO || error == EINVAL)) {
		error = send_singly(train);
		if (!error && !outbox->unsegmented)
			vb_log(VB_LOG_INFO,
			       "%s: %s takes no UDP segmentation, so sending is slower",
			       soft_device_name(&device->net.soft), device->share.interface);
		outbox->unsegmented |= !error;
	}
	if (error == EAGAIN && train->sender &&
	    !net_source_watch(&train->sender->source, EPOLLOUT | EPOLLERR)) {
		outbox->blocked = train->sender;
		be_patient(outbox);
		return false;
	}
	if (error)
		roce_port_refused(device, &train->path.remote, error);
	return true;
}

void roce_outbox_flush(struct roce_device *device)
{
	struct roce_outbox *outbox = device->outbox;
	int saved_errno;

	if (!outbox->count || outbox->blocked)
		return;
	saved_errno = errno;
	while (outbox->first < outbox->count) {
		struct roce_train *train = &outbox->trains[outbox->first];
		uint32_t count = 1;

		while (outbox->first + count < outbox->count &&
		       train[count].sender == train->sender)
			count++;
		count = send_trains(train, count);
		if (vb_unlikely(!count) && !recover(device, train, errno))
			break;
		outbox->first += count ?: 1;
	}
	if (!outbox->blocked)
		outbox->first = outbox->count = outbox->used = 0;
	errno = saved_errno;
}

void roce_outbox_drain(struct roce_device *device)
{
	struct roce_outbox *outbox = device->outbox;
	uint64_t until = vb_now() + LONGEST_DRAIN;

	roce_outbox_flush(device);
	while (outbox->blocked && vb_now() < until) {
		struct pollfd room = { .fd = outbox->blocked->source.fd, .events = POLLOUT };

		poll(&room, 1, 1);
		unblock(outbox);
		roce_outbox_flush(device);
	}
}

static bool same_path(const struct roce_path *a, const struct roce_path *b)
{
	return !memcmp(&a->remote, &b->remote, sizeof(a->remote)) &&
	       !memcmp(&a->local, &b->local, sizeof(a->local)) && a->flow_label == b->flow_label &&
	       a->traffic_class == b->traffic_class && a->hop_limit == b->hop_limit;
}

/* How many packets of `size` can join the last train. */
static uint32_t seats(const struct roce_outbox *outbox, const struct roce_path *path, uint8_t slot,
		      uint32_t size)
{
	const struct roce_train *train = &outbox->trains[outbox->count - 1];
	uint32_t bytes = vb_min(TRAIN_BYTES - train->length, ROCE_OUTBOX_BYTES - outbox->used);

	if (outbox->unsegmented || size > train->size ||
	    train->length != train->count * train->size || train->slot != slot ||
	    !same_path(&train->path, path))
		return 0;
	if (size < train->size)
		bytes = vb_min(bytes, size);
	return vb_min(bytes / size, TRAIN_PACKETS - train->count);
}

static void begin_train(struct roce_device *device, struct roce_train *train,
			const struct roce_path *path, uint8_t slot, uint32_t size)
{
	*train = (struct roce_train){ .path = *path, .size = size, .slot = slot };
	/* Given no source, the kernel would choose one that the ICRC does not cover. */
	if (vb_unlikely(!(path->local.global.subnet_prefix | path->local.global.interface_id) ||
			soft_gid_is_ipv4(&path->local) != soft_gid_is_ipv4(&path->remote))) {
		train->error = EADDRNOTAVAIL;
		return;
	}
	train->sender = sender_for(device, &path->remote, slot);
	if (vb_unlikely(!train->sender))
		train->error = errno;
}

uint8_t *roce_outbox_room(struct roce_device *device, const struct roce_path *path, uint32_t qp_num,
			  uint32_t size, uint32_t *count)
{
	struct roce_outbox *outbox = device->outbox;
	uint8_t slot = roce_slot_of_qp(qp_num);
	uint32_t room = outbox->count ? seats(outbox, path, slot, size) : 0;

	if (!room) {
		room = outbox->unsegmented ? 1 : vb_min(TRAIN_BYTES / size, TRAIN_PACKETS);
		if (outbox->count == ROCE_OUTBOX_TRAINS ||
		    outbox->used + vb_min(room, *count) * size > ROCE_OUTBOX_BYTES)
			roce_outbox_flush(device);
		if (vb_unlikely(outbox->blocked))
			return NULL;
		begin_train(device, &outbox->trains[outbox->count], path, slot, size);
		outbox->trains[outbox->count++].bytes = outbox->bytes + outbox->used;
	} else if (vb_unlikely(outbox->blocked)) {
		return NULL;
	}
	*count = vb_min(*count, room);
	outbox->offered_size = size;
	return outbox->bytes + outbox->used;
}

void roce_outbox_commit(struct roce_outbox *outbox, uint32_t count)
{
	struct roce_train *train = &outbox->trains[outbox->count - 1];

	train->count += count;
	train->length += count * outbox->offered_size;
	outbox->used += count * outbox->offered_size;
	if (!train->count)
		outbox->count--;
}

int roce_outbox_send_now(struct roce_device *device, const struct roce_path *path, uint32_t qp_num,
			 uint8_t *packet, uint32_t size)
{
	struct roce_train train;

	begin_train(device, &train, path, roce_slot_of_qp(qp_num), size);
	train.bytes = packet;
	train.length = size;
	train.count = 1;
	return send_trains(&train, 1) ? 0 : errno;
}
