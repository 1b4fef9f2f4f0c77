#include "flow.h"

#include <endian.h>
#include <infiniband/verbena.h>
#include <signal.h>
#include <string.h>
#include <sys/uio.h>

#include "tests/behaviour/support/random.h"

#define INLINE 64
/* Room for a buffer's odd start, and for bytes behind it that must stay BLANK. */
#define SLACK 64
#define RECEIVE (UINT64_C(1) << 63)
#define NEVER UINT64_MAX

/* An arena has `depth` slots of each of the first three, then what reads and atomics reach. */
enum area {
	OUTBOX,
	INBOX,
	LANDING,
	EXPOSED
};

struct request {
	enum ibv_wr_opcode opcode;
	uint32_t length;
	uint32_t skew;
	/* If not 0, where a second element starts. */
	uint32_t split;
	bool inlined;
	const uint8_t *data;
};

static size_t slot_bytes(const struct plan *plan)
{
	return (plan->largest + 2 * SLACK) / SLACK * SLACK;
}

static size_t place(const struct plan *plan, enum area area, uint64_t number)
{
	return (area * plan->depth + number % plan->depth) * slot_bytes(plan);
}

static size_t counter_place(const struct plan *plan)
{
	return place(plan, EXPOSED, 1);
}

static size_t arena_bytes(const struct plan *plan)
{
	return counter_place(plan) + sizeof(uint64_t);
}

int flow_opcode_at(const struct plan *plan, const struct side *side, const void *address)
{
	size_t slot = ((uintptr_t)address - side->arena) / slot_bytes(plan);

	return side->arena && slot < plan->depth ? side->opcodes[slot] : -1;
}

static bool takes_receive(enum ibv_wr_opcode opcode)
{
	return flow_is_send(opcode) || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

static bool is_atomic(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

static bool fetches(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_RDMA_READ || is_atomic(opcode);
}

static const uint8_t *exposed_data(const struct plan *plan, int rank)
{
	return pattern_at(plan->seed + rank);
}

static struct request request_of(const struct plan *plan, int rank, uint64_t number)
{
	struct random random = { scramble(plan->seed + rank) + (number << 16) };
	struct request request = { .data = pattern_at(random_next(&random)) };

	do
		request.opcode = random_below(&random, IBV_WR_ATOMIC_FETCH_AND_ADD + 1);
	while (!(plan->opcodes >> request.opcode & 1));
	/* iWARP has no send with immediate data, and only a write's target knows when it lands. */
	if (run.link == IWARP && request.opcode == IBV_WR_SEND_WITH_IMM)
		request.opcode = IBV_WR_SEND;
	if (run.link == IWARP && request.opcode == IBV_WR_RDMA_WRITE)
		request.opcode = IBV_WR_RDMA_WRITE_WITH_IMM;
	if (is_atomic(request.opcode)) {
		request.length = sizeof(uint64_t);
		return request;
	}

	request.length = random_below(&random, 2)
				 ? random_size(&random, 22) % (plan->largest + 1)
				 : plan->largest - random_below(&random, plan->largest / 2);
	request.skew = random_below(&random, SLACK / 2);
	if (request.length && !random_below(&random, 5))
		request.split = random_below(&random, request.length);
	request.inlined =
		!fetches(request.opcode) && request.length <= INLINE && random_below(&random, 2);
	if (request.opcode == IBV_WR_RDMA_READ) {
		request.split = 0;
		request.data = exposed_data(plan, !rank);
	}
	return request;
}

static void expect_filled(const struct flow *flow, const uint8_t *bytes, size_t length,
			  uint8_t value, const char *what)
{
	size_t at = 0;

	if (!length || (bytes[0] == value && !memcmp(bytes, bytes + 1, length - 1)))
		return;
	while (at + 1 < length && bytes[at] == value)
		at++;
	party_fail(flow->party, "%s has been written to: byte %zu of %zu is 0x%02x", what, at,
		   length, bytes[at]);
}

static void expect_nothing_spent(const struct flow *flow, const uint8_t *bytes, size_t length)
{
	const uint8_t *found = memchr(bytes, SPENT, length);

	if (found)
		party_fail(flow->party,
			   "byte %td of the arena is from memory that the peer had back",
			   found - flow->arena);
}

void flow_open(struct flow *flow, const struct party *party, struct ibv_context *context)
{
	const int access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
			   IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
	const struct plan *plan = party->plan;
	size_t size = arena_bytes(plan);

	*flow = (struct flow){ .party = party, .limit = NEVER, .doomed = NEVER };
	flow->arena = party->round->arenas[party->rank];
	MUST(party, (flow->pd = ibv_alloc_pd(context)));
	if (party->habits->shareable)
		MUST(party, (flow->arena = ibv_alloc_buf(flow->pd, size, &flow->buf)));
	memset(flow->arena, BLANK, size);
	memcpy(flow->arena + place(plan, EXPOSED, 0), exposed_data(plan, party->rank),
	       plan->largest);
	memset(flow->arena + counter_place(plan), 0, sizeof(uint64_t));

	if (party->habits->sleeps)
		MUST(party, (flow->channel = ibv_create_comp_channel(context)));
	MUST(party, (flow->cq = ibv_create_cq(context, 2 * plan->depth, NULL, flow->channel, 0)));
	MUST(party, (flow->mr = ibv_reg_mr(flow->pd, flow->arena, size, access)));
	party->me->rkey = flow->mr->rkey;
	party->me->arena = (uintptr_t)flow->arena;
}

struct ibv_qp_init_attr flow_qp_attr(const struct flow *flow)
{
	uint32_t depth = flow->party->plan->depth;

	return (struct ibv_qp_init_attr){
		.send_cq = flow->cq,
		.recv_cq = flow->cq,
		.cap = { depth, depth, 2, 1, INLINE },
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = 1,
	};
}

static void post_receive(struct flow *flow)
{
	const struct party *party = flow->party;
	uint64_t number = party->me->receives_posted;
	struct ibv_sge sge = { (uintptr_t)flow->arena + place(party->plan, INBOX, number),
			       party->plan->largest, flow->mr->lkey };
	struct ibv_recv_wr wr = { RECEIVE | number, NULL, &sge, 1 }, *bad;

	party->me->call = "ibv_post_recv";
	party_must(party, !ibv_post_recv(flow->qp, &wr, &bad));
	party->me->receives_posted++;
}

void flow_start(struct flow *flow, struct ibv_qp *qp)
{
	flow->qp = qp;
	for (uint32_t i = 0; i < flow->party->plan->depth; i++)
		post_receive(flow);
}

/* A write must not overtake the check of its slot, and iWARP gives a send only a second. */
static bool must_wait_for_receive(const struct flow *flow, enum ibv_wr_opcode opcode)
{
	return takes_receive(opcode) && (run.link == IWARP || !flow_is_send(opcode)) &&
	       flow->receives_needed >= flow->party->other->receives_posted &&
	       flow->doomed == NEVER;
}

static void address(struct flow *flow, struct ibv_send_wr *wr)
{
	const struct plan *plan = flow->party->plan;
	const struct side *other = flow->party->other;

	if (is_atomic(wr->opcode)) {
		bool adds = wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;

		wr->wr.atomic.remote_addr = other->arena + counter_place(plan);
		wr->wr.atomic.rkey = other->rkey;
		wr->wr.atomic.compare_add = adds ? 1 : flow->atomics_posted;
		wr->wr.atomic.swap = ++flow->atomics_posted;
		return;
	}
	wr->wr.rdma.rkey = other->rkey;
	wr->wr.rdma.remote_addr = other->arena;
	if (wr->opcode == IBV_WR_RDMA_READ)
		wr->wr.rdma.remote_addr += place(plan, EXPOSED, 0);
	else if (wr->opcode == IBV_WR_RDMA_WRITE)
		wr->wr.rdma.remote_addr += place(plan, LANDING, wr->wr_id);
	else
		wr->wr.rdma.remote_addr += place(plan, INBOX, flow->receives_needed++);
}

static void prepare(struct flow *flow, const struct request *request, struct ibv_send_wr *wr,
		    struct ibv_sge sges[2])
{
	const struct plan *plan = flow->party->plan;
	uint64_t number = flow->posted++;
	uint8_t *slot = flow->arena + place(plan, OUTBOX, number);
	uint8_t *buffer = slot + request->skew;
	uint32_t *spent = &flow->spent[number % plan->depth];

	expect_filled(flow, slot, *spent, SPENT, "a completed request's buffer");
	*spent = 0;
	if (fetches(request->opcode))
		memset(buffer, BLANK, request->length + 1);
	else
		memcpy(buffer, request->data, request->length);
	flow->party->me->opcodes[number % plan->depth] = request->opcode;

	sges[0] = (struct ibv_sge){ (uintptr_t)buffer, request->split ?: request->length,
				    flow->mr->lkey };
	sges[1] = (struct ibv_sge){ (uintptr_t)buffer + request->split,
				    request->length - request->split, flow->mr->lkey };
	*wr = (struct ibv_send_wr){
		.wr_id = number,
		.sg_list = sges,
		.num_sge = !!request->length + !!request->split,
		.opcode = request->opcode,
		.send_flags = request->inlined ? IBV_SEND_INLINE : 0,
		.imm_data = htobe32((uint32_t)number),
	};
	address(flow, wr);
}

/* In one list, so that small writes make a burst. */
static void post_requests(struct flow *flow)
{
	const struct party *party = flow->party;
	struct ibv_send_wr wrs[PLAN_DEEPEST], *bad;
	struct ibv_sge sges[PLAN_DEEPEST][2];
	unsigned count = 0;

	while (flow->posted < flow->limit && flow->posted - flow->completed < party->plan->depth) {
		struct request request = request_of(party->plan, party->rank, flow->posted);

		if (must_wait_for_receive(flow, request.opcode))
			break;
		prepare(flow, &request, &wrs[count], sges[count]);
		if (count)
			wrs[count - 1].next = &wrs[count];
		count++;
	}
	if (count)
		MUST(party, !ibv_post_send(flow->qp, wrs, &bad));
}

/* What the peer has at that place, or NULL if that has gone with it. */
static const uint8_t *peek(const struct flow *flow, size_t offset, size_t length)
{
	static uint8_t copy[PLAN_LARGEST];
	const struct party *party = flow->party;
	const struct iovec here = { copy, length };
	const struct iovec there = { (void *)(party->other->arena + offset), length };

	if (!party->plan->habits[!party->rank].shareable)
		return party->round->arenas[!party->rank] + offset;
	if (party_tried(party, process_vm_readv(party->other->pid, &here, 1, &there, 1, 0) ==
				       (ssize_t)length))
		return copy;
	return NULL;
}

static void check_success(struct flow *flow, const struct request *request, uint64_t number,
			  const uint8_t *buffer)
{
	const struct party *party = flow->party;
	const uint8_t *landed;

	if (flow->failed)
		party_fail(party, "request %ju has succeeded after a failure", number);
	if (number >= flow->doomed && (run.link != IWARP || fetches(request->opcode)))
		party_fail(party, "request %ju has succeeded, though posted after the death",
			   number);

	if (is_atomic(request->opcode)) {
		party_expect_same(party, buffer, (uint8_t *)&flow->atomics_completed,
				  sizeof(uint64_t), "an atomic's result");
		flow->atomics_completed++;
	} else if (request->opcode == IBV_WR_RDMA_READ) {
		party_expect_same(party, buffer, request->data, request->length, "a read");
		expect_filled(flow, buffer + request->length, 1, BLANK, "the byte after a read");
	} else if (request->opcode == IBV_WR_RDMA_WRITE) {
		landed = peek(flow, place(party->plan, LANDING, number), request->length);
		if (landed && memcmp(landed, request->data, request->length) &&
		    !party->other->ending)
			party_expect_same(party, landed, request->data, request->length,
					  "a write that has succeeded");
	} else {
		party->me->delivered++;
	}
	party->me->checked++;
}

static void complete_request(struct flow *flow, const struct ibv_wc *wc)
{
	const struct party *party = flow->party;
	uint64_t number = flow->completed++;
	struct request request = request_of(party->plan, party->rank, number);
	uint8_t *slot = flow->arena + place(party->plan, OUTBOX, number);

	if (wc->wr_id != number)
		party_fail(party, "request %ju has completed in place of %ju", wc->wr_id, number);
	if (!wc->status)
		check_success(flow, &request, number, slot + request.skew);
	else if (request.opcode == IBV_WR_RDMA_READ)
		expect_nothing_spent(flow, slot + request.skew, request.length);
	flow->failed |= wc->status;
	flow->spent[number % party->plan->depth] = request.skew + request.length;
	memset(slot, SPENT, request.skew + request.length);
}

static void complete_receive(struct flow *flow, const struct ibv_wc *wc)
{
	const struct party *party = flow->party;
	uint64_t number = flow->received + flow->flushed;
	uint8_t *slot = flow->arena + place(party->plan, INBOX, number);
	struct request request;

	if (wc->wr_id != (RECEIVE | number) || (!wc->status && flow->flushed))
		party_fail(party, "receive %ju has completed out of turn", wc->wr_id & ~RECEIVE);
	if (wc->status) {
		expect_nothing_spent(flow, slot, party->plan->largest);
		memset(slot, BLANK, party->plan->largest);
		flow->flushed++;
		return;
	}
	do
		request = request_of(party->plan, !party->rank, flow->awaited++);
	while (!takes_receive(request.opcode));
	if (wc->byte_len != request.length ||
	    (request.opcode != IBV_WR_SEND && be32toh(wc->imm_data) != (uint32_t)flow->awaited - 1))
		party_fail(party, "receive %ju, of %u bytes, is not the peer's request %ju, of %u",
			   number, wc->byte_len, flow->awaited - 1, request.length);
	party_expect_same(party, slot, request.data, request.length, "a receive");
	expect_filled(flow, slot + request.length, SLACK, BLANK, "what follows a message");
	memset(slot, BLANK, request.length);
	flow->received++;
	party->me->checked++;
	if (flow->mr && !party->me->ending && !flow->failed)
		post_receive(flow);
}

static void judge_failure(const struct party *party, const struct ibv_wc *wc)
{
	bool of_a_death = wc->status == IBV_WC_RETRY_EXC_ERR || wc->status == IBV_WC_WR_FLUSH_ERR;

	if (!party->me->ending && !party->other->ending && !(of_a_death && party_has_excuse(party)))
		party_fail(party, "0x%jx has failed with \"%s\": %s", wc->wr_id,
			   ibv_wc_status_str(wc->status), verbena_wc_error(wc));
}

static int take_completions(struct flow *flow)
{
	const struct party *party = flow->party;
	struct ibv_wc wcs[16];
	int count;

	party->me->call = "ibv_poll_cq";
	party->me->beats++;
	count = ibv_poll_cq(flow->cq, 16, wcs);
	party_must(party, count >= 0);
	for (int i = 0; i < count && !flow->wiped; i++) {
		if (wcs[i].status)
			judge_failure(party, &wcs[i]);
		if (wcs[i].wr_id & RECEIVE)
			complete_receive(flow, &wcs[i]);
		else
			complete_request(flow, &wcs[i]);
	}
	return count;
}

static void sleep_for_completion(struct flow *flow)
{
	const struct party *party = flow->party;
	struct ibv_cq *cq;
	void *context;

	MUST(party, !ibv_req_notify_cq(flow->cq, 0));
	if (take_completions(flow))
		return;
	party->me->may_wait = true;
	MUST(party, !ibv_get_cq_event(flow->channel, &cq, &context));
	party->me->may_wait = false;
	ibv_ack_cq_events(cq, 1);
}

static bool is_drained(const struct flow *flow)
{
	return flow->completed == flow->posted &&
	       flow->received + flow->flushed == flow->party->me->receives_posted;
}

static void turn(struct flow *flow)
{
	if (!flow->failed && !flow->flushed)
		post_requests(flow);
	if (take_completions(flow) || !flow->channel)
		return;
	if (flow->completed < flow->posted)
		sleep_for_completion(flow);
	else
		usleep(50); /* The helper thread serves, then. */
}

/* Sets the limit of the requests, and says how far this side has got. */
static void steer(struct flow *flow)
{
	const struct party *party = flow->party;

	if (party_peer_is_dead(party)) {
		/* Even a side that only responds now asks, and so finds out. */
		flow->doomed = flow->doomed == NEVER ? flow->posted : flow->doomed;
		flow->limit = NEVER;
		return;
	}
	if (flow->limit == NEVER && !party->habits->requests)
		flow->limit = 0;
	if (flow->limit == NEVER && party_winds_down(party))
		flow->limit = flow->posted + 2 * (uint64_t)party->plan->depth;
	if (flow->completed == flow->limit && party_winds_down(party))
		party->me->sent_all = true;
	if (party->me->sent_all && party->other->sent_all &&
	    flow->received == party->other->delivered)
		party->me->content = true;
}

void flow_run(struct flow *flow)
{
	const struct party *party = flow->party;
	bool early = party->plan->ends_early && party->plan->victim != party->rank;
	/* What a victim was in the middle of gets time to do harm. */
	unsigned last_turns = 8;
	uint64_t checked = 0;

	party_enter(party, TRAFFIC);
	while (!is_drained(flow) && last_turns && !(early && party->round->struck) &&
	       !(party->me->content && party->other->content)) {
		last_turns -= party->other->ended;
		if (checked != party->me->checked + party->other->checked)
			party_step(party, "the traffic");
		checked = party->me->checked + party->other->checked;
		steer(flow);
		turn(flow);
	}
}

void flow_request(struct flow *flow, unsigned count)
{
	flow->limit = flow->posted + count;
	while (flow->completed < flow->limit)
		turn(flow);
}

void flow_serve(struct flow *flow)
{
	for (;;)
		sleep_for_completion(flow);
}

static void wipe(struct flow *flow)
{
	const struct plan *plan = flow->party->plan;

	while (take_completions(flow))
		;
	expect_nothing_spent(flow, flow->arena + place(plan, INBOX, 0),
			     place(plan, EXPOSED, 0) - place(plan, INBOX, 0));
	memset(flow->arena, SPENT, arena_bytes(plan));
	flow->wiped = true;
}

static void take_back(struct flow *flow, int (*destroy_qp)(void *), void *owner)
{
	const struct party *party = flow->party;
	const struct plan *plan = party->plan;
	struct ibv_qp_attr error = { .qp_state = IBV_QPS_ERR };

	/* These wait for a peer that is stopped in mid-copy, and for nothing else. */
	party->me->may_wait = run.link == LOCAL && (!plan->ring || party->habits->shareable);
	if (party->habits->ending == FLUSH) {
		MUST(party, !ibv_modify_qp(flow->qp, &error, IBV_QP_STATE));
	} else if (party->habits->ending == DEREGISTER) {
		MUST(party, !ibv_dereg_mr(flow->mr));
		flow->mr = NULL;
	} else {
		MUST(party, !destroy_qp(owner));
		flow->qp = NULL;
	}
	party->me->may_wait = false;

	if (party->habits->ending != FLUSH)
		wipe(flow);
	while (!flow->wiped && !is_drained(flow))
		take_completions(flow);
}

static void expect_left_alone(const struct flow *flow)
{
	const struct party *party = flow->party;
	const struct plan *plan = party->plan;

	if (flow->wiped) {
		expect_filled(flow, flow->arena, arena_bytes(plan), SPENT, "memory taken back");
		return;
	}
	for (uint32_t slot = 0; slot < plan->depth; slot++) {
		expect_filled(flow, flow->arena + place(plan, OUTBOX, slot), flow->spent[slot],
			      SPENT, "a completed request's buffer");
		expect_filled(flow, flow->arena + place(plan, INBOX, slot), slot_bytes(plan), BLANK,
			      "a flushed receive's buffer");
		expect_nothing_spent(flow, flow->arena + place(plan, LANDING, slot),
				     slot_bytes(plan));
	}
	if (run.link != IWARP && party->other->delivered > flow->received)
		party_fail(party, "the peer saw %ju messages succeed, and only %ju have arrived",
			   party->other->delivered, flow->received);
}

void flow_close(struct flow *flow, int (*destroy_qp)(void *), void *owner)
{
	const struct party *party = flow->party;

	party->me->ending = true;
	party_enter(party, PARTING);
	take_back(flow, destroy_qp, owner);
	party->me->ended = true;
	/* A peer that is still connecting waits for this side's id to go. */
	while (party->other->stage >= TRAFFIC && !party->other->ended &&
	       !party_peer_is_dead(party)) {
		take_completions(flow);
		usleep(50);
	}
	expect_left_alone(flow);

	if (flow->qp)
		MUST(party, !destroy_qp(owner));
	if (flow->mr)
		MUST(party, !ibv_dereg_mr(flow->mr));
	MUST(party, !ibv_destroy_cq(flow->cq));
	if (flow->channel)
		MUST(party, !ibv_destroy_comp_channel(flow->channel));
	if (flow->buf)
		ibv_free_buf(flow->buf);
	MUST(party, !ibv_dealloc_pd(flow->pd));
}
