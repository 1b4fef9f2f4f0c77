/* A stream's queues and memory, and its rounds. */
#include "stream.h"

#include <fcntl.h>

#define DEPTH (2 * ROUND)
/* Many laps of any ring of that depth. */
#define ROUNDS 150

#define BIT(name) (1u << IBV_WR_##name)
#define SENDS (BIT(SEND) | BIT(SEND_WITH_IMM))
#define WRITES (BIT(RDMA_WRITE) | BIT(RDMA_WRITE_WITH_IMM))
#define FETCHES (BIT(RDMA_READ) | BIT(ATOMIC_CMP_AND_SWP) | BIT(ATOMIC_FETCH_AND_ADD))

DESTRUCTOR(end_srq, ibv_destroy_srq)
DESTRUCTOR(end_pd, ibv_dealloc_pd)
DESTRUCTOR(end_td, ibv_dealloc_td)
DESTRUCTOR(end_window, ibv_dealloc_mw)
DESTRUCTOR(end_xrcd, ibv_close_xrcd)

atomic_bool on_fast_path;

static struct ibv_pd *new_thread_domain(void)
{
	struct ibv_context *context = device()->context;
	struct ibv_parent_domain_init_attr attr = { .pd = device()->pd };

	attr.td =
		own(expect_created(ibv_alloc_td(context, &(struct ibv_td_init_attr){ 0 })), end_td);
	return own(expect_created(ibv_alloc_parent_domain(context, &attr)), end_pd);
}

static struct stream_cq new_stream_cq(const struct shape *shape)
{
	struct ibv_cq_init_attr_ex attr = { .cqe = DEPTH, .wc_flags = IBV_WC_STANDARD_FLAGS };
	struct ibv_cq_ex *cq;

	if (!shape->extended_polls)
		return (struct stream_cq){ .cq = new_cq(DEPTH, NULL) };
	if (shape->timestamps)
		attr.wc_flags |= IBV_WC_EX_WITH_COMPLETION_TIMESTAMP |
				 IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK;
	cq = own(expect_created(ibv_create_cq_ex(device()->context, &attr)), end_cq);
	return (struct stream_cq){ .cq = ibv_cq_ex_to_cq(cq), .extended = cq };
}

static uint32_t opcodes_of(enum ibv_qp_type type)
{
	bool has_windows = device()->attr.device_cap_flags & IBV_DEVICE_MEM_WINDOW;
	uint32_t connected = SENDS | WRITES | (has_windows ? BIT(BIND_MW) | BIT(LOCAL_INV) : 0);

	if (type == IBV_QPT_UD)
		return SENDS;
	if (type == IBV_QPT_UC)
		return connected;
	return connected | FETCHES | (has_windows ? BIT(SEND_WITH_INV) : 0);
}

static struct endpoint *new_end(struct ibv_qp_init_attr_ex *attr)
{
	struct endpoint *end = new_memory(sizeof(*end));

	end->settings = *SETTINGS(attr->qp_type, .pd = device()->pd);
	end->qp = own(expect_created(ibv_create_qp_ex(device()->context, attr)), end_qp);
	end->self = end->peer =
		(struct address){ device()->gid, end->qp->qp_num, 5, device()->port.lid };
	return end;
}

static struct endpoint *new_sender(const struct stream *stream)
{
	const struct shape *shape = &stream->shape;
	bool xrc = shape->type == IBV_QPT_XRC_SEND, receives = !shape->shared_receives;

	return new_end(&(struct ibv_qp_init_attr_ex){
		.send_cq = stream->sends.cq,
		.recv_cq = xrc ? NULL : stream->receives.cq,
		.srq = xrc ? NULL : stream->srq,
		.cap = { DEPTH, receives ? DEPTH : 0, shape->sges, receives ? shape->sges : 0,
			 shape->max_inline },
		.qp_type = shape->type,
		.sq_sig_all = shape->signal_all,
		.comp_mask = IBV_QP_INIT_ATTR_PD |
			     (shape->builders ? IBV_QP_INIT_ATTR_SEND_OPS_FLAGS : 0),
		.pd = shape->thread_domain ? new_thread_domain() : device()->pd,
		/* Each of these flags is 1 << its opcode. */
		.send_ops_flags = shape->builders ? stream->opcodes : 0,
	});
}

/* Each end takes RC's attributes for its own half. */
static void connect_xrc_end(struct endpoint *end, const struct endpoint *other)
{
	bool sends = end->qp->qp_type == IBV_QPT_XRC_SEND;
	int unused = sends ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0;

	end->peer = other->self;
	for (int state = IBV_QPS_INIT; state <= (sends ? IBV_QPS_RTS : IBV_QPS_RTR); state++) {
		struct ibv_qp_attr attr = attributes_for(end, state);

		expect_ok(
			ibv_modify_qp(end->qp, &attr, required_mask(IBV_QPT_RC, state) & ~unused));
	}
}

static void connect_xrc(struct stream *stream)
{
	struct ibv_context *context = device()->context;
	struct ibv_xrcd_init_attr domain = { IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1,
					     O_CREAT };
	struct ibv_srq_init_attr_ex srq = {
		.attr = { .max_wr = DEPTH, .max_sge = stream->shape.sges },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC,
		.pd = device()->pd,
		.cq = stream->receives.cq,
	};
	struct endpoint *target;

	if (!(device()->attr.device_cap_flags & IBV_DEVICE_XRC))
		peer_skip("the device has no XRC");
	srq.xrcd = own(expect_created(ibv_open_xrcd(context, &domain)), end_xrcd);
	stream->srq = own(expect_created(ibv_create_srq_ex(context, &srq)), end_srq);
	expect_ok(ibv_get_srq_num(stream->srq, &stream->srq_number));
	stream->end = new_sender(stream);
	target = new_end(&(struct ibv_qp_init_attr_ex){ .qp_type = IBV_QPT_XRC_RECV,
							.comp_mask = IBV_QP_INIT_ATTR_XRCD,
							.xrcd = srq.xrcd });
	connect_xrc_end(stream->end, target);
	connect_xrc_end(target, stream->end);
}

static void loop_back(struct stream *stream)
{
	if (stream->shape.shared_receives)
		stream->srq = new_srq(device()->pd, DEPTH, stream->shape.sges);
	stream->end = new_sender(stream);
	bring_up(stream->end, IBV_QPS_RTS);
}

static void add_paths(struct stream *stream)
{
	static const uint8_t rates[] = { IBV_RATE_MAX, IBV_RATE_2_5_GBPS, IBV_RATE_40_GBPS };

	for (int i = 0; i < PATHS; i++) {
		struct ibv_ah_attr path = path_to(&stream->end->self, i % 2);

		path.sl = random_below(&stream->random, 16);
		path.static_rate = rates[i % sizeof(rates)];
		path.grh.flow_label = random_below(&stream->random, 1 << 20);
		path.grh.traffic_class = random_below(&stream->random, 256);
		path.grh.hop_limit = 1 + random_below(&stream->random, 255);
		stream->paths[i] = new_ah(device()->pd, &path);
	}
}

static void add_windows(struct stream *stream)
{
	for (int type = IBV_MW_TYPE_1; type <= IBV_MW_TYPE_2; type++)
		stream->windows[type] =
			own(expect_created(ibv_alloc_mw(device()->pd, type)), end_window);
	stream->window_key = stream->windows[IBV_MW_TYPE_2]->rkey;
}

struct stream *new_stream(struct shape shape)
{
	struct stream *stream = new_memory(sizeof(*stream));
	uint32_t opcodes = opcodes_of(shape.type);
	bool has_windows = opcodes & BIT(BIND_MW);

	if (device_differs(NO_INLINE_DATA))
		shape.max_inline = 0;
	*stream = (struct stream){
		.shape = shape,
		.random = random_stream(shape.type),
		.habits = random_stream(0),
		.opcodes = opcodes,
	};
	stream->out = new_pattern_buffer(64 * KIB, 0);
	stream->in = new_buffer(ROUND * SLOT);
	stream->words = new_buffer_in(device()->pd, KIB,
				      FULL_ACCESS | (has_windows ? IBV_ACCESS_MW_BIND : 0));
	stream->sends = new_stream_cq(&shape);
	stream->receives = new_stream_cq(&shape);
	if (shape.type == IBV_QPT_XRC_SEND)
		connect_xrc(stream);
	else
		loop_back(stream);
	if (shape.builders)
		stream->builder = expect_created(ibv_qp_to_qp_ex(stream->end->qp));
	if (shape.type == IBV_QPT_UD)
		add_paths(stream);
	if (has_windows)
		add_windows(stream);
	return stream;
}

void stream_play(struct stream *stream, struct round *round)
{
	stream_post(stream, round);
	stream_check(stream, round);
}

static bool has_covered_everything(const struct stream *stream)
{
	return stream->opcodes_drawn == stream->opcodes &&
	       (!stream->shape.max_inline || stream->inlines_drawn > stream->shape.max_inline);
}

void stream_run(struct stream *stream)
{
	struct round round;

	for (unsigned i = 0; i < ROUNDS || !has_covered_everything(stream); i++) {
		peer_note("round %u", i);
		stream_draw(stream, &round);
		stream_play(stream, &round);
	}
}
