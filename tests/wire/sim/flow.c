#include "flow.h"

#include <stdlib.h>

/* Atomics go to the first few words, and half of the rest begin there, so that requests collide. */
#define HOT_WORDS 8U
#define RECEIVE_BIT (1ULL << 32)

struct flow_memory {
	uint8_t target[FLOW_TARGET], model[FLOW_TARGET];
	uint8_t fetched[RIG_DEPTH][FLOW_LONGEST], expected[RIG_DEPTH][FLOW_LONGEST];
	uint8_t landed[RIG_DEPTH][FLOW_LONGEST];
	struct ibv_mr *near, *far;
};

uint8_t flow_pool[FLOW_POOL];

struct ibv_mr *flow_pool_mr(int side)
{
	static struct ibv_mr *mrs[2];

	if (!mrs[side])
		mrs[side] = ibv_reg_mr(hosts[side].pd, flow_pool, FLOW_POOL, 0);
	CHECK(mrs[side]);
	return mrs[side];
}

static struct flow_memory *memory_for(int side, uint32_t number)
{
	static struct flow_memory *kept[2][RIG_QPS];
	struct flow_memory *memory = kept[side][number];

	if (!memory) {
		memory = kept[side][number] = calloc(1, sizeof(*memory));
		CHECK(memory);
		memory->near = ibv_reg_mr(hosts[side].pd, memory, sizeof(*memory), RIG_RIGHTS);
		memory->far = ibv_reg_mr(hosts[!side].pd, memory, sizeof(*memory), RIG_RIGHTS);
		CHECK(memory->near && memory->far);
	}
	memcpy(memory->target, flow_pool + draw(FLOW_POOL - FLOW_TARGET), FLOW_TARGET);
	memcpy(memory->model, memory->target, FLOW_TARGET);
	return memory;
}

void flow_start(struct flow flows[2], struct ibv_qp *qps[2], uint32_t number, uint32_t total)
{
	for (int side = 0; side < 2; side++) {
		flows[side] = (struct flow){
			.side = side,
			.from = qps[side],
			.to = qps[!side],
			.reverse = &flows[!side],
			.window = ibv_alloc_mw(hosts[side].pd, IBV_MW_TYPE_2),
			.total = total,
			.memory = memory_for(side, number),
		};
		CHECK(flows[side].window);
		flows[side].window_key = flows[side].window->rkey;
		network_alarm(side, 0);
	}
}

void flow_end(struct flow flows[2])
{
	for (int side = 0; side < 2; side++) {
		CHECK(!ibv_dealloc_mw(flows[side].window));
		rig_destroy_qp(flows[side].from);
	}
}

static uint32_t draw_length(void)
{
	if (chance(20))
		return FLOW_LONGEST - (uint32_t)draw(FLOW_LONGEST / 2);
	/* At the end of a packet, or a byte either side. */
	if (chance(300))
		return ((1 + (uint32_t)draw(3)) << (8 + draw(5))) + (uint32_t)draw(3) - 1;
	return (uint32_t)draw(1U << draw(15));
}

static void split(struct ibv_sge sges[2], const void *at, uint32_t length, uint32_t key)
{
	uint32_t first = (uint32_t)draw(length + 1);

	sges[0] = (struct ibv_sge){ (uintptr_t)at, first, key };
	sges[1] = (struct ibv_sge){ (uintptr_t)at + first, length - first, key };
}

static void set_data(struct ibv_qp_ex *qp, const void *at, uint32_t length, uint32_t key)
{
	struct ibv_sge sges[2];

	split(sges, at, length, key);
	ibv_wr_set_sge_list(qp, 2, sges);
}

static void build_message(struct flow *flow, struct ibv_qp_ex *qp, struct request *request,
			  uint32_t offset)
{
	struct flow_memory *memory = flow->memory;
	uint64_t address = (uintptr_t)memory->target + offset;
	uint8_t *data = flow_pool + request->source;
	bool writes = request->opcode <= IBV_WR_RDMA_WRITE_WITH_IMM;

	if (request->opcode == IBV_WR_RDMA_WRITE)
		ibv_wr_rdma_write(qp, memory->far->rkey, address);
	else if (writes)
		ibv_wr_rdma_write_imm(qp, memory->far->rkey, address, htobe32(request->word));
	else if (request->opcode == IBV_WR_SEND)
		ibv_wr_send(qp);
	else if (request->opcode == IBV_WR_SEND_WITH_IMM)
		ibv_wr_send_imm(qp, htobe32(request->word));
	else
		ibv_wr_send_inv(qp, request->word);

	if (request->length <= RIG_INLINE && chance(500))
		ibv_wr_set_inline_data(qp, data, request->length);
	else
		set_data(qp, data, request->length, flow_pool_mr(flow->side)->lkey);
	if (writes)
		memcpy(memory->model + offset, data, request->length);
	if (request->opcode != IBV_WR_RDMA_WRITE)
		flow->arrivals[flow->messages++ % VB_ARRAY_SIZE(flow->arrivals)] = *request;
}

static void build_atomic(struct flow *flow, struct ibv_qp_ex *qp, struct request *request)
{
	struct flow_memory *memory = flow->memory;
	uint32_t slot = flow->posted % RIG_DEPTH, key = memory->far->rkey;
	uint64_t offset = draw(HOT_WORDS) * sizeof(uint64_t), operand = draw(UINT64_MAX);
	uint64_t address = (uintptr_t)memory->target + offset, word;

	request->length = sizeof(word);
	memcpy(&word, memory->model + offset, sizeof(word));
	memcpy(memory->expected[slot], &word, sizeof(word));
	if (request->opcode == IBV_WR_ATOMIC_WRITE) {
		ibv_wr_atomic_write(qp, key, address, &operand);
		word = operand;
	} else if (request->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		ibv_wr_atomic_fetch_add(qp, key, address, operand);
		word += operand;
	} else {
		bool matches = chance(700);

		ibv_wr_atomic_cmp_swp(qp, key, address, word + !matches, operand);
		word = matches ? operand : word;
	}
	if (request->opcode != IBV_WR_ATOMIC_WRITE)
		ibv_wr_set_sge(qp, memory->near->lkey, (uintptr_t)memory->fetched[slot],
			       sizeof(word));
	memcpy(memory->model + offset, &word, sizeof(word));
}

static void build_window_change(struct flow *flow, struct ibv_qp_ex *qp, struct request *request)
{
	const struct ibv_mw_bind_info info = { flow->memory->near, (uintptr_t)flow->memory, 8,
					       IBV_ACCESS_REMOTE_READ };

	if (flow->window_state == BOUND) {
		request->opcode = IBV_WR_LOCAL_INV;
		ibv_wr_local_inv(qp, flow->window_key);
	} else {
		flow->window_key = ibv_inc_rkey(flow->window_key);
		ibv_wr_bind_mw(qp, flow->window, flow->window_key, &info);
	}
	flow->window_state = CHANGING;
}

static enum ibv_wr_opcode draw_opcode(const struct flow *flow)
{
	static const enum ibv_wr_opcode rare[] = { IBV_WR_BIND_MW, IBV_WR_SEND_WITH_INV,
						   IBV_WR_FLUSH, IBV_WR_ATOMIC_WRITE };
	enum ibv_wr_opcode opcode = chance(150) ? rare[draw(VB_ARRAY_SIZE(rare))]
						: draw(IBV_WR_ATOMIC_FETCH_AND_ADD + 1);

	if ((opcode == IBV_WR_BIND_MW && flow->window_state == CHANGING) ||
	    (opcode == IBV_WR_SEND_WITH_INV && flow->reverse->window_state != BOUND))
		return IBV_WR_RDMA_READ;
	return opcode;
}

static void build(struct flow *flow, struct ibv_qp_ex *qp)
{
	struct flow_memory *memory = flow->memory;
	uint32_t slot = flow->posted % RIG_DEPTH, offset;
	struct request *request = &flow->requests[slot];

	request->opcode = draw_opcode(flow);
	request->length = draw_length();
	request->source = (uint32_t)draw(FLOW_POOL - FLOW_LONGEST);
	request->word = flow->posted;
	offset = (uint32_t)draw(chance(500) ? HOT_WORDS * sizeof(uint64_t)
					    : FLOW_TARGET - request->length);
	qp->wr_id = flow->posted;
	qp->wr_flags = chance(30) ? IBV_SEND_FENCE : 0;

	switch (request->opcode) {
	case IBV_WR_RDMA_READ:
		ibv_wr_rdma_read(qp, memory->far->rkey, (uintptr_t)memory->target + offset);
		set_data(qp, memory->fetched[slot], request->length, memory->near->lkey);
		memcpy(memory->expected[slot], memory->model + offset, request->length);
		break;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
	case IBV_WR_ATOMIC_WRITE:
		build_atomic(flow, qp, request);
		break;
	case IBV_WR_FLUSH:
		ibv_wr_flush(qp, memory->far->rkey, (uintptr_t)memory->target + offset,
			     request->length + 1, IBV_FLUSH_GLOBAL, IBV_FLUSH_RANGE);
		break;
	case IBV_WR_BIND_MW:
		build_window_change(flow, qp, request);
		break;
	case IBV_WR_SEND_WITH_INV:
		request->word = flow->reverse->window_key;
		flow->reverse->window_state = CHANGING;
		build_message(flow, qp, request, offset);
		break;
	default:
		build_message(flow, qp, request, offset);
	}
	request->receives = flow->messages;
	flow->posted++;
}

static bool may_post(const struct flow *flow)
{
	return flow->posted < flow->total && flow->posted - flow->completed < RIG_DEPTH &&
	       !flow->status;
}

static void post_requests(struct flow *flow)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(flow->from);

	ibv_wr_start(qp);
	do
		build(flow, qp);
	while (may_post(flow) && chance(700));
	CHECK(!ibv_wr_complete(qp));
}

static void post_receive(struct flow *flow)
{
	struct ibv_sge sges[2];
	struct ibv_recv_wr wr = { RECEIVE_BIT | flow->offered, NULL, sges, 2 }, *bad;

	split(sges, flow->memory->landed[flow->offered++ % RIG_DEPTH], FLOW_LONGEST,
	      flow->memory->far->lkey);
	CHECK(!ibv_post_recv(flow->to, &wr, &bad));
}

static void check_arrival(struct flow *flow, const struct ibv_wc *wc)
{
	const struct request *sent =
		&flow->arrivals[flow->received % VB_ARRAY_SIZE(flow->arrivals)];
	bool written = sent->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;

	CHECK(flow->received < flow->messages && wc->wr_id == (RECEIVE_BIT | flow->received));
	CHECK(wc->byte_len == sent->length);
	CHECK(wc->opcode == (written ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV));
	CHECK(written || !memcmp(flow->memory->landed[flow->received % RIG_DEPTH],
				 flow_pool + sent->source, sent->length));
	if (sent->opcode == IBV_WR_SEND_WITH_INV) {
		CHECK(wc->wc_flags == IBV_WC_WITH_INV && wc->invalidated_rkey == sent->word);
		flow->reverse->window_state = UNBOUND;
	} else if (sent->opcode == IBV_WR_SEND) {
		CHECK(!wc->wc_flags);
	} else {
		CHECK(wc->wc_flags == IBV_WC_WITH_IMM && be32toh(wc->imm_data) == sent->word);
	}
	flow->received++;
}

static void check_completion(struct flow *flow, const struct ibv_wc *wc)
{
	uint32_t slot = flow->completed % RIG_DEPTH;
	const struct request *request = &flow->requests[slot];

	CHECK(flow->completed < flow->posted && wc->wr_id == flow->completed);
	flow->completed++;
	if (flow->status) {
		CHECK(wc->status == IBV_WC_WR_FLUSH_ERR);
		return;
	}
	flow->status = wc->status;
	if (wc->status) {
		flow->failed_at = hosts[flow->side].now;
		return;
	}
	/* The other program polls in each of its turns, so it has seen whatever was delivered. */
	CHECK(flow->received >= request->receives);
	if (request->opcode >= IBV_WR_RDMA_READ && request->opcode <= IBV_WR_ATOMIC_FETCH_AND_ADD)
		CHECK(!memcmp(flow->memory->fetched[slot], flow->memory->expected[slot],
			      request->length));
	else if (request->opcode == IBV_WR_BIND_MW)
		flow->window_state = BOUND;
	else if (request->opcode == IBV_WR_LOCAL_INV)
		flow->window_state = UNBOUND;
}

static void poll_all(struct flow *flow)
{
	struct ibv_wc wc;

	while (ibv_poll_cq(flow->from->send_cq, 1, &wc)) {
		if (!(wc.wr_id & RECEIVE_BIT))
			check_completion(flow, &wc);
		else if (wc.status)
			CHECK(wc.status == IBV_WC_WR_FLUSH_ERR && flow->status);
		else
			check_arrival(flow->reverse, &wc);
	}
}

void flow_turn(struct flow *flow)
{
	struct flow *reverse = flow->reverse;

	poll_all(flow);
	/* Few enough that senders often find none. */
	if (reverse->offered == reverse->received && chance(300))
		for (uint64_t count = 1 + draw(RIG_DEPTH); count; count--)
			post_receive(reverse);
	if (may_post(flow) && chance(500))
		post_requests(flow);
	poll_all(flow);
	if (may_post(flow) || (!flow->status && reverse->offered == reverse->received))
		network_alarm(flow->side, draw(300 * VB_MICROSECOND));
}

void flow_check_whole(const struct flow *flow)
{
	CHECK(!flow->status && flow->completed == flow->total);
	CHECK(flow->received == flow->messages);
	CHECK(!memcmp(flow->memory->target, flow->memory->model, FLOW_TARGET));
}
