/* A stream's objects on the device. */
#include <fcntl.h>

#include "librdmacm/rsocket/stream/stream.h"

/* Receives for control messages, which spend no credit, and for those that wait to be posted. */
#define SPARE_RECEIVES 32
/* Rings shrink to this while the limit on locked memory refuses them. */
#define SMALL_RING (16U * 1024)
/* An event can come with no completion to show for it, so one arming in so many looks anyway. */
#define ARMS_PER_DRAIN 16

static uint32_t power_of_two(int at_least)
{
	return 1U << (32 - __builtin_clz((unsigned)at_least - 1));
}

static int fit_to_device(struct rs_stream *stream)
{
	struct rs_options *options = &stream->sock.options;
	struct ibv_device_attr device;
	int most, error = ibv_query_device(stream->id->verbs, &device);

	if (error)
		return rs_stream_relay(stream, error);
	most = vb_min(device.max_qp_wr, device.max_cqe / 2);
	if (most < RS_LEAST_QUEUE + SPARE_RECEIVES)
		return rs_fail(&stream->sock, ENOBUFS, "the device's queues hold %d; it takes %d",
			       most, RS_LEAST_QUEUE + SPARE_RECEIVES);
	options->send_queue = vb_min(options->send_queue, most);
	options->receive_queue = vb_min(options->receive_queue, most - SPARE_RECEIVES);
	options->iomap_size = (int)rs_mapping_count(rs_mapping_code(options->iomap_size));
	stream->in.depth = options->receive_queue + SPARE_RECEIVES;
	stream->iwarp = stream->id->verbs->device->transport_type == IBV_TRANSPORT_IWARP;
	return 0;
}

static int open_cq(struct rs_stream *stream)
{
	int entries = stream->sock.options.send_queue + (int)stream->in.depth;

	stream->channel = ibv_create_comp_channel(stream->id->verbs);
	if (!stream->channel)
		return rs_stream_relay(stream, errno);
	fcntl(stream->channel->fd, F_SETFL, O_NONBLOCK);
	stream->cq = ibv_create_cq(stream->id->verbs, entries, NULL, stream->channel, 0);
	if (!stream->cq)
		return rs_stream_relay(stream, errno);
	return rs_sleep_on(&stream->sock, stream->channel->fd);
}

static int open_qp(struct rs_stream *stream)
{
	struct rs_options *options = &stream->sock.options;

	/* No device tells how much it takes inline. */
	for (;; options->inline_size /= 2) {
		struct ibv_qp_init_attr attr = {
			.send_cq = stream->cq,
			.recv_cq = stream->cq,
			.cap = { .max_send_wr = options->send_queue,
				 .max_recv_wr = stream->in.depth,
				 .max_send_sge = 1,
				 .max_recv_sge = 1,
				 .max_inline_data = options->inline_size },
			.qp_type = IBV_QPT_RC,
		};

		if (!rdma_create_qp(stream->id, NULL, &attr))
			return 0;
		if (errno != EINVAL || !options->inline_size)
			return rs_stream_relay(stream, errno);
	}
}

/* The ring comes first in the memory. Its size is taken from `option`, and written back. */
static int open_ring(struct rs_stream *stream, struct rs_memory *memory, int *option, size_t rest,
		     int access)
{
	for (uint32_t size = power_of_two(*option);; size /= 2) {
		int error = rs_memory_open(memory, stream->id->pd, size + rest, access);

		if (!error) {
			*option = (int)size;
			return 0;
		}
		if (error != ENOMEM || size <= SMALL_RING)
			return rs_stream_relay(stream, error);
	}
}

static int open_receiver(struct rs_stream *stream)
{
	struct rs_options *options = &stream->sock.options;
	struct rs_receiver *in = &stream->in;
	size_t rest = RS_PIECES * sizeof(*in->pieces) +
		      options->iomap_size * sizeof(*in->mappings) + in->depth * sizeof(*in->words);
	int error = open_ring(stream, &in->memory, &options->receive_buffer, rest,
			      IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);

	if (error)
		return error;
	in->size = in->offered = options->receive_buffer;
	in->pieces = (void *)(in->memory.bytes + in->size);
	in->mappings = (void *)(in->pieces + RS_PIECES);
	in->words = (void *)(in->mappings + options->iomap_size);
	in->taken = in->depth;
	error = rs_post_receives(stream);
	return error ? rs_stream_relay(stream, error) : 0;
}

static int open_sender(struct rs_stream *stream)
{
	struct rs_options *options = &stream->sock.options;
	struct rs_sender *out = &stream->out;
	int error = open_ring(stream, &out->memory, &options->send_buffer,
			      options->send_queue * sizeof(*out->scratch), 0);

	if (error)
		return error;
	out->size = options->send_buffer;
	out->scratch = (void *)(out->memory.bytes + out->size);
	return 0;
}

int rs_queues_open(struct rs_stream *stream)
{
	int error = fit_to_device(stream);

	error = error ?: open_cq(stream);
	error = error ?: open_qp(stream);
	error = error ?: open_sender(stream);
	return error ?: open_receiver(stream);
}

void rs_queues_close(struct rs_stream *stream)
{
	if (!stream->id)
		return;
	if (stream->id->qp)
		rdma_destroy_qp(stream->id);
	rs_regions_free(stream);
	rs_memory_close(&stream->in.memory);
	rs_memory_close(&stream->out.memory);
	if (stream->cq)
		ibv_destroy_cq(stream->cq);
	if (stream->channel) {
		rs_stop_sleeping_on(&stream->sock, stream->channel->fd);
		ibv_destroy_comp_channel(stream->channel);
	}
	rdma_destroy_id(stream->id);
	stream->id = NULL;
	stream->ids_before++;
	stream->cq = NULL;
	stream->channel = NULL;
	stream->in = (struct rs_receiver){ 0 };
	stream->out = (struct rs_sender){ 0 };
}

static void drain_channel(struct rs_stream *stream)
{
	struct ibv_cq *cq;
	void *context;

	while (!ibv_get_cq_event(stream->channel, &cq, &context))
		ibv_ack_cq_events(cq, 1);
	stream->stirred = false;
}

void rs_queues_arm(struct rs_socket *sock)
{
	struct rs_stream *stream = rs_stream_of(sock);

	if (stream->state < RS_CONNECTED)
		return;
	rs_stream_progress(stream);
	if (stream->stirred || stream->state == RS_ENDED || ++stream->arms % ARMS_PER_DRAIN == 0)
		drain_channel(stream);
	if (stream->state == RS_CONNECTED)
		ibv_req_notify_cq(stream->cq, 0);
}
