/* Raw packet QPs, on a port that receives what it sends, and the flows that steer frames. */
#include <string.h>

#include "tests/model/programs.h"

#define DEPTH 8
#define BATCH 4
#define MAX_INLINE 200
#define SLOT (2 * KIB)
#define MAC_BYTES 6
/* With a VLAN tag. A provider may refuse less. */
#define HEADER_BYTES 18
#define MIN_FRAME 60
#define MAX_FRAME 1514

static const uint8_t macs[][MAC_BYTES] = { { 2, 1, 2, 3, 4, 5 },
					   { 2, 1, 2, 3, 4, 6 },
					   { 2, 9, 2, 3, 4, 5 } };
static const uint8_t exactly[MAC_BYTES] = { 0xff, 0xff, 0xff, 0xff, 0xff, 0xff };

struct station {
	struct endpoint end;
	struct buffer *memory;
};

struct frame {
	/* NULL if it should be dropped. */
	struct station *to;
	uint32_t slot, length;
	struct ibv_sge parts[3];
	int count;
	bool is_inline;
};

static struct station *new_station(bool builders)
{
	struct station *station = new_memory(sizeof(*station));
	struct endpoint *end = &station->end;
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = new_cq(2 * DEPTH, NULL),
		.recv_cq = new_cq(2 * DEPTH, NULL),
		.cap = { DEPTH, DEPTH, 3, 2, MAX_INLINE },
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask = IBV_QP_INIT_ATTR_PD | (builders ? IBV_QP_INIT_ATTR_SEND_OPS_FLAGS : 0),
		.pd = device()->pd,
		.send_ops_flags = builders ? IBV_QP_EX_WITH_SEND : 0,
	};

	station->memory = new_buffer(BATCH * SLOT);
	end->settings.type = attr.qp_type;
	end->send_cq = attr.send_cq;
	end->recv_cq = attr.recv_cq;
	end->qp = own(expect_created(ibv_create_qp_ex(device()->context, &attr)), end_qp);
	end->self.qp_num = end->qp->qp_num;
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
		struct ibv_qp_attr change = { .qp_state = state, .port_num = options.port };

		expect_ok(ibv_modify_qp(end->qp, &change,
					IBV_QP_STATE | (state == IBV_QPS_INIT ? IBV_QP_PORT : 0)));
	}
	return station;
}

static struct ibv_flow *steer(const struct station *to, const uint8_t *mac, const uint8_t *mask,
			      uint16_t priority)
{
	struct {
		struct ibv_flow_attr attr;
		struct ibv_flow_spec_eth ethernet;
	} rule = {
		{ .size = sizeof(rule),
		  .priority = priority,
		  .num_of_specs = 1,
		  .port = options.port },
		{ .type = IBV_FLOW_SPEC_ETH, .size = sizeof(rule.ethernet) },
	};

	memcpy(rule.ethernet.val.dst_mac, mac, MAC_BYTES);
	memcpy(rule.ethernet.mask.dst_mac, mask, MAC_BYTES);
	return own(expect_created(ibv_create_flow(to->end.qp, &rule.attr)), end_flow);
}

/* Fills the slot, posts the receive, and cuts the frame anywhere, even inside its header. */
static void prepare(struct random *random, const struct station *from, const uint8_t *mac,
		    struct frame *frame)
{
	size_t start = frame->slot * SLOT, done = 0;

	fill_pattern(from->memory->bytes + start, frame->length, random_next(random));
	memcpy(from->memory->bytes + start, mac, MAC_BYTES);
	while (done < frame->length) {
		size_t left = frame->length - done, part = 1 + random_size(random, 7);

		part = frame->count == 2 || part > left || !random_below(random, 3) ? left : part;
		frame->parts[frame->count++] = slice(from->memory, start + done, part);
		done += part;
	}
	frame->is_inline = frame->length <= MAX_INLINE && random_below(random, 2);
	if (frame->to) {
		struct ibv_sge room[] = { slice(frame->to->memory, start, 21),
					  slice(frame->to->memory, start + 21, SLOT - 21) };

		expect_ok(try_post_receive_list(&frame->to->end, frame->slot, room, 2));
	}
}

static void post_frames(const struct station *from, struct frame *frames, unsigned count)
{
	struct work works[BATCH];

	for (unsigned i = 0; i < count; i++)
		works[i] = (struct work){ .opcode = IBV_WR_SEND,
					  .id = frames[i].slot,
					  .list = frames[i].parts,
					  .list_length = frames[i].count,
					  .flags = frames[i].is_inline ? IBV_SEND_INLINE : 0 };
	post_chain(&from->end, works, count);
}

static void build_frame(struct ibv_qp_ex *qp, const struct frame *frame)
{
	struct ibv_data_buf pieces[3];

	for (int i = 0; i < frame->count; i++)
		pieces[i] = (struct ibv_data_buf){ (void *)(uintptr_t)frame->parts[i].addr,
						   frame->parts[i].length };
	qp->wr_id = frame->slot;
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_send(qp);
	if (frame->is_inline && frame->count == 1)
		ibv_wr_set_inline_data(qp, pieces[0].addr, pieces[0].length);
	else if (frame->is_inline)
		ibv_wr_set_inline_data_list(qp, frame->count, pieces);
	else if (frame->count == 1)
		ibv_wr_set_sge(qp, frame->parts[0].lkey, frame->parts[0].addr, frame->length);
	else
		ibv_wr_set_sge_list(qp, frame->count, frame->parts);
}

static void build_frames(const struct station *from, const struct frame *frames, unsigned count)
{
	struct ibv_qp_ex *qp = expect_created(ibv_qp_to_qp_ex(from->end.qp));

	ibv_wr_start(qp);
	for (unsigned i = 0; i < count; i++)
		build_frame(qp, &frames[i]);
	expect_ok(ibv_wr_complete(qp));
}

/* A short frame arrives padded with zeros. */
static void check_frame(const struct station *from, const struct frame *frame)
{
	static const uint8_t zeros[MIN_FRAME];
	size_t start = frame->slot * SLOT,
	       length = frame->length < MIN_FRAME ? MIN_FRAME : frame->length;
	uint8_t *landed;

	expect_done(&from->end, frame->slot);
	if (!frame->to)
		return;
	landed = frame->to->memory->bytes + start;
	expect_received(&frame->to->end, frame->slot, length);
	expect_same(landed, from->memory->bytes + start, frame->length);
	expect_same(landed + frame->length, zeros, length - frame->length);
	expect_blank(landed + length, SLOT - length);
	fill_blank(landed, SLOT);
}

static void run_batches(bool builders)
{
	struct station *from = new_station(builders);
	struct station *to[] = { new_station(false), new_station(false), NULL };
	struct random random = random_stream(0);

	steer(to[0], macs[0], exactly, 0);
	steer(to[1], macs[1], exactly, 0);
	for (int round = 0; round < 200; round++) {
		unsigned count = 1 + random_below(&random, BATCH);
		struct frame frames[BATCH];

		for (unsigned i = 0; i < count; i++) {
			unsigned which = random_below(&random, 3);
			size_t length = HEADER_BYTES + 1 + random_size(&random, 11);

			frames[i] =
				(struct frame){ .to = to[which],
						.slot = i,
						.length = length < MAX_FRAME ? length : MAX_FRAME };
			prepare(&random, from, macs[which], &frames[i]);
		}
		if (builders)
			build_frames(from, frames, count);
		else
			post_frames(from, frames, count);
		for (unsigned i = 0; i < count; i++)
			check_frame(from, &frames[i]);
	}
	expect_quiet(&to[0]->end);
	expect_quiet(&to[1]->end);
}

PEER_TEST(random_posted_frames, 1)
{
	run_batches(false);
}

PEER_TEST(random_built_frames, 1)
{
	run_batches(true);
}

PEER_TEST(a_frame_may_be_all_header, 1)
{
	struct station *from = new_station(true), *to = new_station(false);
	struct random random = random_stream(0);

	steer(to, macs[0], exactly, 0);
	for (int round = 0; round < 40; round++) {
		struct frame frame = { .to = to, .length = HEADER_BYTES };

		prepare(&random, from, macs[0], &frame);
		/* Where the header goes inline, rdma-core's builders send it twice. */
		if (round % 2 && library_is_ours())
			build_frames(from, &frame, 1);
		else
			post_frames(from, &frame, 1);
		check_frame(from, &frame);
	}
}

static void send_one(const struct station *from, const uint8_t *mac, struct station *to)
{
	struct frame frame = { .to = to, .length = 100 };
	struct random random = random_stream(0);

	prepare(&random, from, mac, &frame);
	post_frames(from, &frame, 1);
	check_frame(from, &frame);
}

PEER_TEST(the_first_priority_wins_while_its_flow_lasts, 1)
{
	static const uint8_t prefix[MAC_BYTES] = { 2, 1, 2 },
			     mask[MAC_BYTES] = { 0xff, 0xff, 0xff };
	struct station *from = new_station(false), *wide = new_station(false);
	struct station *narrow = new_station(false);
	struct ibv_flow *second = steer(wide, prefix, mask, 1);
	struct ibv_flow *first = steer(narrow, macs[0], exactly, 0);

	send_one(from, macs[0], narrow);
	send_one(from, macs[1], wide);
	expect_error(try_destroy(narrow->end.qp), EBUSY);
	destroy(first);
	send_one(from, macs[0], wide);
	post_receive(&wide->end, 0, whole(wide->memory));
	send_one(from, macs[2], NULL);
	destroy(second);
	send_one(from, macs[0], NULL);
	expect_quiet(&wide->end);
}
