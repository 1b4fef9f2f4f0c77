/* The UD side of a datagram rsocket: one QP, its buffers and its completions. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "common/ip_address.h"
#include "common/shortage.h"
#include "librdmacm/rsocket/datagram/datagram.h"

#define GRH sizeof(struct ibv_grh)
#define RECEIVE_SIZE VB_ALIGN_UP(GRH + DS_PACKET_MAX, (size_t)VB_CACHE_LINE)
/*
 * A message that overflows its receive may fail the QP. So every receive ends in one shared buffer,
 * with which it holds the largest MTU.
 */
#define SPILL_SIZE 2048
#define SEND_FLAG (1ULL << 32)
#define BATCH 16
#define CLOSE_WAIT_MS 1000

/* The memory holds the receives, the sends and the spill. */
static uint8_t *receive_buffer(const struct ds_lane *lane, size_t slot)
{
	return lane->memory + slot * RECEIVE_SIZE;
}

static uint8_t *send_buffer(const struct ds_lane *lane, size_t slot)
{
	return receive_buffer(lane, lane->receive_depth) + slot * DS_PACKET_MAX;
}

static int post_receive(struct ds_lane *lane, size_t slot)
{
	struct ibv_sge pieces[] = {
		{ (uintptr_t)receive_buffer(lane, slot), GRH + DS_PACKET_MAX, lane->mr->lkey },
		{ (uintptr_t)send_buffer(lane, lane->send_depth), SPILL_SIZE, lane->mr->lkey },
	};
	struct ibv_recv_wr request = { .wr_id = slot, .sg_list = pieces, .num_sge = 2 }, *bad;

	return ibv_post_recv(lane->id->qp, &request, &bad);
}

void ds_lane_recycle(struct ds_datagram *datagram)
{
	struct ds_lane *lane = datagram->lane;

	if (!lane->failed)
		post_receive(lane, (size_t)(datagram - lane->receives));
}

static unsigned depth(int entries, int bytes, int device_limit)
{
	int wanted = vb_min(entries, vb_max(bytes / DS_PACKET_MAX, RS_LEAST_QUEUE));

	return (unsigned)vb_min(wanted, device_limit);
}

static int make_buffers(struct ds_socket *ds, struct ds_lane *lane)
{
	const struct rs_options *options = &ds->sock.options;
	struct ibv_device_attr device;
	int limit, error = ibv_query_device(lane->id->verbs, &device);
	size_t size;

	error = error ?: ibv_query_port(lane->id->verbs, lane->id->port_num, &lane->port);
	if (error)
		return error;
	limit = vb_min(device.max_qp_wr, device.max_cqe / 2);
	lane->receive_depth = depth(options->receive_queue, options->receive_buffer, limit);
	lane->send_depth = depth(options->send_queue, options->send_buffer, limit);
	size = lane->receive_depth * RECEIVE_SIZE + (size_t)lane->send_depth * DS_PACKET_MAX +
	       SPILL_SIZE;
	lane->receives = calloc(lane->receive_depth, sizeof(*lane->receives));
	lane->sent_to = calloc(lane->send_depth, sizeof(struct ds_peer *));
	lane->memory = aligned_alloc(VB_CACHE_LINE, size);
	if (!lane->receives || !lane->sent_to || !lane->memory)
		return rs_fail(&ds->sock, ENOMEM, "no memory for a QP's %zu bytes of buffers",
			       size);
	lane->mr = ibv_reg_mr(lane->id->pd, lane->memory, size, IBV_ACCESS_LOCAL_WRITE);
	return lane->mr ? 0 : errno;
}

static int make_queues(struct ds_lane *lane, const struct rs_options *options)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_UD,
		.sq_sig_all = 1,
		.cap = { .max_send_wr = lane->send_depth,
			 .max_recv_wr = lane->receive_depth,
			 .max_send_sge = 1,
			 .max_recv_sge = 2,
			 .max_inline_data = (uint32_t)options->inline_size },
	};

	lane->channel = ibv_create_comp_channel(lane->id->verbs);
	if (!lane->channel || fcntl(lane->channel->fd, F_SETFL, O_NONBLOCK))
		return errno;
	lane->cq = ibv_create_cq(lane->id->verbs, (int)(lane->send_depth + lane->receive_depth),
				 NULL, lane->channel, 0);
	if (!lane->cq)
		return errno;
	attr.send_cq = attr.recv_cq = lane->cq;
	/* No attribute tells how much a device takes inline. */
	if (rdma_create_qp(lane->id, NULL, &attr)) {
		attr.cap.max_inline_data = 0;
		if (rdma_create_qp(lane->id, NULL, &attr))
			return errno;
	}
	lane->inline_size = attr.cap.max_inline_data;
	for (size_t slot = 0; slot < lane->receive_depth; slot++) {
		int error = post_receive(lane, slot);

		if (error)
			return error;
		lane->receives[slot].lane = lane;
	}
	/* Another thread may be asleep on the socket already. */
	return ibv_req_notify_cq(lane->cq, 0);
}

static int bind_device(struct ds_socket *ds, struct ds_lane *lane)
{
	union vb_cm_address address;

	if (!ds->events) {
		ds->events = rdma_create_event_channel();
		if (!ds->events)
			return errno ?: ENODEV;
		fcntl(ds->events->fd, F_SETFL, O_NONBLOCK);
	}
	if (rdma_create_id(ds->events, &lane->id, NULL, RDMA_PS_UDP))
		return errno ?: ENOMEM;
	ds_to_sockaddr(&lane->source, AF_UNSPEC, &address);
	if (rdma_bind_addr(lane->id, &address.any)) {
		if (vb_is_shortage(errno))
			return errno == EAGAIN ? ENOMEM : errno;
	} else if (lane->id->verbs) {
		return 0;
	}
	return rs_fail(&ds->sock, ENETUNREACH,
		       "the way starts at %s, which is on no RDMA device that has UD",
		       vb_ip_name(&lane->source.host).text);
}

int ds_lane_find_or_open(struct ds_socket *ds, const struct ds_address *source,
			 struct ds_lane **found)
{
	const struct rs_options *options = &ds->sock.options;
	struct ds_lane *lane;
	int error;

	vb_list_for_each(lane, &ds->lanes, link) {
		if (!lane->failed && ds_same_host(&lane->source, source)) {
			*found = lane;
			return 0;
		}
	}
	if (ds->lane_count == DS_LANES_MAX)
		return rs_fail(&ds->sock, ENOBUFS, "it has made %d QPs, which is the limit",
			       DS_LANES_MAX);
	lane = calloc(1, sizeof(*lane));
	if (!lane)
		return rs_fail(&ds->sock, ENOMEM, "no memory for a QP");
	vb_list_init(&lane->link);
	lane->source = (struct ds_address){ source->host, source->scope, 0 };
	error = bind_device(ds, lane);
	error = error ?: make_buffers(ds, lane);
	error = error ?: make_queues(lane, options);
	error = error ?: rs_sleep_on(&ds->sock, lane->channel->fd);
	if (error) {
		ds_lane_close(lane);
		return error;
	}
	vb_list_append(&ds->lanes, &lane->link);
	ds->lane_count++;
	*found = lane;
	return 0;
}

void ds_lane_flush(struct ds_socket *ds, struct ds_lane *lane)
{
	uint64_t deadline = vb_now() + CLOSE_WAIT_MS * VB_MILLISECOND;
	struct pollfd channel = { lane->channel->fd, POLLIN, 0 };

	while (lane->sending && vb_now() < deadline) {
		ds_lane_arm(lane);
		ds_lane_progress(ds, lane);
		if (lane->sending)
			poll(&channel, 1, CLOSE_WAIT_MS / 20);
	}
}

void ds_lane_stop(struct ds_socket *ds, struct ds_lane *lane)
{
	rs_stop_sleeping_on(&ds->sock, lane->channel->fd);
	rdma_destroy_qp(lane->id);
	lane->failed = true;
}

void ds_lane_close(struct ds_lane *lane)
{
	vb_list_remove(&lane->link);
	if (lane->id)
		rdma_destroy_qp(lane->id);
	if (lane->cq)
		ibv_destroy_cq(lane->cq);
	if (lane->channel)
		ibv_destroy_comp_channel(lane->channel);
	if (lane->mr)
		ibv_dereg_mr(lane->mr);
	if (lane->id)
		rdma_destroy_id(lane->id);
	free(lane->memory);
	free(lane->receives);
	free(lane->sent_to);
	free(lane);
}

/* The peer's own QP shows that it is still there, and any other that it may not be. */
static void hear_from(struct ds_socket *ds, const struct ds_address *source, uint32_t qp_num)
{
	struct ds_peer *peer = ds_peer_find(ds, source);
	uint64_t now;

	if (!peer)
		return;
	now = vb_now();
	if (peer->came_by_udp) {
		ds_udp_progress(ds, now);
		peer = ds_peer_find(ds, source);
		if (!peer)
			return;
		peer->came_by_udp = false;
	}
	if (peer->qp_num_expires)
		peer->qp_num_expires = peer->qp_num == qp_num ? now + DS_BELIEF : 0;
}

static bool read_datagram(struct ds_socket *ds, struct ds_datagram *datagram,
			  const struct ibv_wc *wc)
{
	struct ds_lane *lane = datagram->lane;
	const uint8_t *packet = receive_buffer(lane, wc->wr_id) + GRH;
	size_t size = wc->byte_len - GRH, header;

	if (wc->byte_len < GRH || size > DS_PACKET_MAX)
		return false;
	header = ds_read_ud_header(packet, size, &datagram->source);
	if (!header || ds_is_ipv4(&datagram->source) != ds_is_ipv4(&lane->source))
		return false;
	if (IN6_IS_ADDR_LINKLOCAL(&datagram->source.host))
		datagram->source.scope = lane->source.scope;
	datagram->payload = packet + header;
	datagram->size = size - header;
	return ds_hears(ds, &datagram->source);
}

static void received(struct ds_socket *ds, struct ds_lane *lane, const struct ibv_wc *wc)
{
	struct ds_datagram *datagram = &lane->receives[wc->wr_id];

	/* The QP has failed. Its peers get a new one when they are next used. */
	if (wc->status == IBV_WC_WR_FLUSH_ERR) {
		lane->failed = true;
	} else if (wc->status != IBV_WC_SUCCESS || !read_datagram(ds, datagram, wc)) {
		ds_lane_recycle(datagram);
	} else {
		hear_from(ds, &datagram->source, wc->src_qp);
		ds_deliver(ds, datagram);
	}
}

static void sent(struct ds_socket *ds, struct ds_lane *lane, const struct ibv_wc *wc)
{
	struct ds_peer *peer = lane->sent_to[wc->wr_id & ~SEND_FLAG];
	struct ibv_qp_attr resume = { .qp_state = IBV_QPS_RTS };

	peer->sending--;
	if (lane->sending-- == lane->send_depth)
		rs_announce(&ds->sock, POLLOUT);
	if (wc->status == IBV_WC_SUCCESS || wc->status == IBV_WC_WR_FLUSH_ERR)
		return;
	/* The datagram is lost, and the send queue has stopped. */
	peer->qp_num_expires = 0;
	if (ibv_modify_qp(lane->id->qp, &resume, IBV_QP_STATE))
		lane->failed = true;
}

void ds_lane_progress(struct ds_socket *ds, struct ds_lane *lane)
{
	/* As many as the CQ holds, so that a flood of refused messages cannot keep us here. */
	unsigned left = lane->send_depth + lane->receive_depth;
	struct ibv_wc completions[BATCH];
	int count;

	do {
		count = ibv_poll_cq(lane->cq, BATCH, completions);
		for (int i = 0; i < count; i++) {
			if (completions[i].wr_id & SEND_FLAG)
				sent(ds, lane, &completions[i]);
			else
				received(ds, lane, &completions[i]);
		}
		left -= vb_min(left, (unsigned)BATCH);
	} while (count == BATCH && left);
}

void ds_lane_arm(struct ds_lane *lane)
{
	struct ibv_cq *cq;
	void *context;

	while (!ibv_get_cq_event(lane->channel, &cq, &context))
		ibv_ack_cq_events(cq, 1);
	ibv_req_notify_cq(lane->cq, 0);
}

int ds_lane_send(struct ds_socket *ds, struct ds_peer *peer, struct rs_message *message)
{
	struct ds_lane *lane = peer->lane;
	struct ds_address source = { lane->source.host, 0, ds->local.port };
	uint8_t *packet = send_buffer(lane, lane->next_send);
	struct ibv_sge piece = { .addr = (uintptr_t)packet, .lkey = lane->mr->lkey };
	struct ibv_send_wr *bad, request = {
		.wr_id = SEND_FLAG | lane->next_send,
		.sg_list = &piece,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.wr.ud = { peer->ah, peer->qp_num, RDMA_UDP_QKEY },
	};
	size_t header;
	int error;

	if (lane->sending == lane->send_depth)
		return EAGAIN;
	header = ds_write_ud_header(packet, &source);
	piece.length = (uint32_t)(header + message->left);
	if (piece.length <= lane->inline_size)
		request.send_flags = IBV_SEND_INLINE;
	rs_message_gather(message, packet + header, message->left);
	error = ibv_post_send(lane->id->qp, &request, &bad);
	if (error) {
		message->done = 0;
		return error;
	}
	lane->sent_to[lane->next_send] = peer;
	lane->next_send = (lane->next_send + 1) % lane->send_depth;
	lane->sending++;
	peer->sending++;
	return 0;
}
