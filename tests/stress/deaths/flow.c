#include "flow.h"

#include <endian.h>
#include <infiniband/verbena.h>
#include <string.h>
#include <sys/uio.h>

#include "arena.h"
#include "request.h"

#define RECEIVE (UINT64_C(1) << 63)
#define BIND (UINT64_C(1) << 62)
#define NEVER UINT64_MAX
#define GRH_BYTES 40

void flow_open(struct flow *flow, const struct party *party, struct ibv_context *context)
{
	const struct plan *plan = party->plan;
	const int access =
		IBV_ACCESS_LOCAL_WRITE | (plan->window ? IBV_ACCESS_MW_BIND : FLOW_RIGHTS);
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
	if (plan->window)
		MUST(party, (flow->window = ibv_alloc_mw(flow->pd, plan->window)));
	else
		party->me->rkey = flow->mr->rkey;
	party->me->arena = (uintptr_t)flow->arena;
}

struct ibv_qp_init_attr flow_qp_attr(const struct flow *flow)
{
	uint32_t depth = flow->party->plan->depth;

	return (struct ibv_qp_init_attr){
		.send_cq = flow->cq,
		.recv_cq = flow->cq,
		.cap = { depth, depth, 2, 2, REQUEST_INLINE },
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = 1,
	};
}

static uint32_t header_bytes(const struct plan *plan)
{
	return plan->service == UD ? GRH_BYTES : 0;
}

static void post_receive(struct flow *flow)
{
	const struct party *party = flow->party;
	const struct plan *plan = party->plan;
	uint64_t number = party->me->receives_posted;
	/* Datagrams read nothing, so their headers can go there. */
	struct ibv_sge sges[] = {
		{ (uintptr_t)flow->arena + place(plan, EXPOSED, 0), GRH_BYTES, flow->mr->lkey },
		{ (uintptr_t)flow->arena + place(plan, INBOX, number), plan->largest,
		  flow->mr->lkey },
	};
	int count = header_bytes(plan) ? 2 : 1;
	struct ibv_recv_wr wr = { RECEIVE | number, NULL, sges + 2 - count, count }, *bad;

	party->me->call = "the posting of a receive";
	party_must(party, !(flow->srq ? ibv_post_srq_recv(flow->srq, &wr, &bad)
				      : ibv_post_recv(flow->qp, &wr, &bad)));
	party->me->receives_posted++;
}

void flow_start(struct flow *flow, struct ibv_qp *qp)
{
	flow->qp = qp;
	for (uint32_t i = 0; i < flow->party->plan->depth; i++)
		post_receive(flow);
}

/*
 * A write must not overtake the check of its slot. iWARP gives a send only a second, and UC and UD
 * no time at all. Where messages get lost, receives cannot be counted.
 */
static bool must_wait_for_receive(const struct flow *flow, enum ibv_wr_opcode opcode)
{
	const struct plan *plan = flow->party->plan;

	return takes_receive(opcode) && !plan_may_lose(plan) &&
	       (run.link == IWARP || !plan_is_reliable(plan) || !is_send(opcode)) &&
	       flow->receives_needed >= flow->party->other->receives_posted &&
	       flow->doomed == NEVER;
}

static void address(struct flow *flow, struct ibv_send_wr *wr)
{
	const struct plan *plan = flow->party->plan;
	const struct side *other = flow->party->other;

	wr->qp_type.xrc.remote_srqn = other->srq_num;
	if (plan->service == UD) {
		wr->wr.ud.ah = flow->ah;
		wr->wr.ud.remote_qpn = other->receiver_num;
		wr->wr.ud.remote_qkey = FLOW_QKEY;
		flow->receives_needed++;
		return;
	}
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

	expect_filled(flow->party, slot, *spent, SPENT, "a completed request's buffer");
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

	if (!party->other->rkey && flow->doomed == NEVER)
		return;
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
	if (number >= flow->doomed && plan_is_reliable(party->plan) &&
	    (run.link != IWARP || fetches(request->opcode)))
		party_fail(party, "request %ju has succeeded, though posted after the death",
			   number);

	if (is_atomic(request->opcode)) {
		party_expect_same(party, buffer, (uint8_t *)&flow->atomics_completed,
				  sizeof(uint64_t), "an atomic's result");
		flow->atomics_completed++;
	} else if (request->opcode == IBV_WR_RDMA_READ) {
		party_expect_same(party, buffer, request->data, request->length, "a read");
		expect_filled(flow->party, buffer + request->length, 1, BLANK,
			      "the byte after a read");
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
		expect_nothing_spent(flow->party, slot + request.skew, request.length);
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
		expect_nothing_spent(flow->party, slot, party->plan->largest);
		memset(slot, BLANK, party->plan->largest);
		flow->flushed++;
		return;
	}
	/* Without its region UC drops a write, whose receive then goes to a later message. */
	if (party->plan->service == UC && !flow->mr) {
		flow->received++;
		return;
	}
	if (plan_may_lose(party->plan))
		flow->awaited = be32toh(wc->imm_data);
	do
		request = request_of(party->plan, !party->rank, flow->awaited++);
	while (!takes_receive(request.opcode));
	if (wc->byte_len != header_bytes(party->plan) + request.length ||
	    (request.opcode != IBV_WR_SEND && be32toh(wc->imm_data) != (uint32_t)flow->awaited - 1))
		party_fail(party, "receive %ju, of %u bytes, is not the peer's request %ju, of %u",
			   number, wc->byte_len, flow->awaited - 1, request.length);
	party_expect_same(party, slot, request.data, request.length, "a receive");
	/* The receive may first have had a longer message that broke off. */
	if (plan_may_lose(party->plan) && party->plan->service == UC)
		memset(slot, BLANK, party->plan->largest);
	expect_filled(party, slot + request.length, SLACK, BLANK, "what follows a message");
	memset(slot, BLANK, request.length);
	flow->received++;
	party->me->checked++;
	if (flow->mr && !party->me->ending && !flow->failed)
		post_receive(flow);
}

static void complete_bind(struct flow *flow, const struct ibv_wc *wc)
{
	flow->failed |= wc->status;
	if (!wc->status)
		flow->party->me->rkey = flow->window_key;
}

static void judge_failure(const struct party *party, const struct ibv_wc *wc)
{
	/* A target can outlive the process of its SRQ. */
	bool of_a_death = wc->status == IBV_WC_RETRY_EXC_ERR || wc->status == IBV_WC_WR_FLUSH_ERR ||
			  (wc->status == IBV_WC_REM_INV_REQ_ERR && party->plan->service == XRC);
	/* UC and UD learn nothing of their peers. */
	bool peers_fault = plan_is_reliable(party->plan) &&
			   (party->other->ending || (of_a_death && party_has_excuse(party)));

	if (!party->me->ending && !peers_fault)
		party_fail(party, "0x%jx has failed with \"%s\": %s", wc->wr_id,
			   ibv_wc_status_str(wc->status), verbena_wc_error(wc));
}

int flow_poll(struct flow *flow)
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
		else if (wcs[i].wr_id == BIND)
			complete_bind(flow, &wcs[i]);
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
	if (flow_poll(flow))
		return;
	party->me->may_wait = true;
	MUST(party, !ibv_get_cq_event(flow->channel, &cq, &context));
	party->me->may_wait = false;
	ibv_ack_cq_events(cq, 1);
}

bool flow_is_drained(const struct flow *flow)
{
	return flow->completed == flow->posted &&
	       (flow->srq || flow->received + flow->flushed == flow->party->me->receives_posted);
}

static bool has_all_messages(const struct flow *flow)
{
	return plan_may_lose(flow->party->plan) || flow->received >= flow->party->other->delivered;
}

/* Has it seen all that it can of the peer's death, or its QP's failure? */
static bool has_run_out(const struct flow *flow)
{
	if (plan_is_reliable(flow->party->plan))
		return flow_is_drained(flow) && (flow->failed || !flow->srq);
	return flow->doomed != NEVER && flow->completed == flow->limit && has_all_messages(flow);
}

static void bind_window(struct flow *flow)
{
	const struct party *party = flow->party;
	struct ibv_mw_bind bind = {
		BIND, 0, { flow->mr, (uintptr_t)flow->arena, arena_bytes(party->plan), FLOW_RIGHTS }
	};
	struct ibv_send_wr *bad, wr = { .wr_id = BIND, .opcode = IBV_WR_BIND_MW };

	flow->window_key = ibv_inc_rkey(flow->window->rkey);
	wr.bind_mw.mw = flow->window;
	wr.bind_mw.rkey = flow->window_key;
	wr.bind_mw.bind_info = bind.bind_info;
	if (flow->window->type == IBV_MW_TYPE_1)
		MUST(party, !ibv_bind_mw(flow->qp, flow->window, &bind));
	else
		MUST(party, !ibv_post_send(flow->qp, &wr, &bad));
	while (!party->me->rkey && !flow->failed)
		flow_poll(flow);
}

static void turn(struct flow *flow)
{
	if (!flow->failed && !flow->flushed)
		post_requests(flow);
	if (flow_poll(flow) || !flow->channel)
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
		/* Even a side that only responds now asks, and so finds out if it can. */
		flow->doomed = flow->doomed == NEVER ? flow->posted : flow->doomed;
		flow->limit = plan_is_reliable(party->plan)
				      ? NEVER
				      : flow->doomed + 2 * (uint64_t)party->plan->depth;
		return;
	}
	if (flow->limit == NEVER && !party->habits->requests)
		flow->limit = 0;
	if (flow->limit == NEVER && party_winds_down(party))
		flow->limit = flow->posted + 2 * (uint64_t)party->plan->depth;
	if (flow->completed == flow->limit && party_winds_down(party))
		party->me->sent_all = true;
	if (party->me->sent_all && party->other->sent_all && has_all_messages(flow))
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
	if (flow->window)
		bind_window(flow);
	while (!has_run_out(flow) && last_turns && !(early && party->round->struck) &&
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
