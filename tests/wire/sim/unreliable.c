/* UC and UD may lose a message or repeat it, but what they deliver is whole. */
#include "scenarios.h"

#define MESSAGES 200U
#define LONGEST 9000U
#define GRH_BYTES 40U

static struct {
	uint8_t landed[RIG_DEPTH][GRH_BYTES + LONGEST];
	uint8_t written[MESSAGES][LONGEST];
} memory;

static struct ibv_mr *mr;
static struct ibv_qp *qps[2];
static struct ibv_ah *ah;
static struct request requests[MESSAGES];

static void post_receive(uint64_t slot)
{
	struct ibv_sge sge = { (uintptr_t)memory.landed[slot], sizeof(memory.landed[0]), mr->lkey };
	struct ibv_recv_wr wr = { slot, NULL, &sge, 1 }, *bad;

	CHECK(!ibv_post_recv(qps[1], &wr, &bad));
}

static void post_message(uint32_t number)
{
	struct request *request = &requests[number];
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(qps[0]);

	request->length = (uint32_t)draw((ah ? ROCE_MAX_PAYLOAD : LONGEST) + 1);
	request->length >>= draw(8);
	request->source = (uint32_t)draw(FLOW_POOL - LONGEST);
	request->opcode = ah || chance(500) ? IBV_WR_SEND_WITH_IMM : IBV_WR_RDMA_WRITE_WITH_IMM;
	ibv_wr_start(qp);
	qp->wr_id = number;
	if (request->opcode == IBV_WR_SEND_WITH_IMM)
		ibv_wr_send_imm(qp, htobe32(number));
	else
		ibv_wr_rdma_write_imm(qp, mr->rkey, (uintptr_t)memory.written[number],
				      htobe32(number));
	if (ah)
		ibv_wr_set_ud_addr(qp, ah, qps[1]->qp_num, RIG_QKEY);
	ibv_wr_set_sge(qp, flow_pool_mr(0)->lkey, (uintptr_t)flow_pool + request->source,
		       request->length);
	CHECK(!ibv_wr_complete(qp));
}

/* Returns the message's number. */
static uint32_t check_arrival(const struct ibv_wc *wc)
{
	uint32_t number = be32toh(wc->imm_data), lead = ah ? GRH_BYTES : 0;
	const struct request *request = &requests[number % MESSAGES];
	bool sent = request->opcode == IBV_WR_SEND_WITH_IMM;

	CHECK(!wc->status && number < MESSAGES && wc->byte_len == lead + request->length);
	CHECK(wc->opcode == (sent ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM));
	CHECK(!memcmp(sent ? memory.landed[wc->wr_id] + lead : memory.written[number],
		      flow_pool + request->source, request->length));
	CHECK(!ah || ((wc->wc_flags & IBV_WC_GRH) && wc->src_qp == qps[0]->qp_num));
	post_receive(wc->wr_id);
	return number;
}

static void exchange(bool fair)
{
	uint32_t posted = 0, completed = 0, received = 0;
	struct ibv_wc wc;

	network_alarm(0, 0);
	for (int side; (side = network_step()) >= 0;) {
		for (; ibv_poll_cq(qps[1]->recv_cq, 1, &wc); received++)
			CHECK(check_arrival(&wc) == received || !fair);
		for (; ibv_poll_cq(qps[0]->send_cq, 1, &wc); completed++)
			CHECK(!wc.status && wc.wr_id == completed);
		if (side || posted == MESSAGES)
			continue;
		if (posted - completed < RIG_DEPTH / 2)
			post_message(posted++);
		network_alarm(0, 50 * VB_MICROSECOND);
	}
	while (ibv_poll_cq(qps[0]->send_cq, 1, &wc))
		CHECK(!wc.status && wc.wr_id == completed++);
	CHECK(completed == MESSAGES && !network_counts.packets[1]);
	CHECK(fair ? received == MESSAGES : received > MESSAGES / 4);
	tally("sent", completed);
	tally("received", received);
	tally("lost", network_counts.lost);
}

static void run(enum ibv_qp_type type)
{
	struct ibv_qp_attr attr;
	bool fair = chance(250);

	network_start(NARROW_WINDOW);
	attr = rig_attributes(&hosts[1]);
	attr.path_mtu = IBV_MTU_256 + draw(5);
	attr.sq_psn = ROCE_24_BITS - (uint32_t)draw(200);
	network_connect(qps, type, attr);
	mr = mr ?: ibv_reg_mr(hosts[1].pd, &memory, sizeof(memory), RIG_RIGHTS);
	ah = type == IBV_QPT_UD ? ibv_create_ah(hosts[0].pd, &attr.ah_attr) : NULL;
	CHECK(mr && (ah || type != IBV_QPT_UD));
	for (uint32_t slot = 0; slot < RIG_DEPTH; slot++)
		post_receive(slot);
	weather.jam = 20;
	if (!fair)
		weather.loss = weather.duplication = weather.reordering = 30;

	exchange(fair);
	CHECK(bare_event(hosts[1].context) < 0 && (!ah || !ibv_destroy_ah(ah)));
	rig_destroy_qp(qps[0]);
	rig_destroy_qp(qps[1]);
}

void run_unreliable_connection(void)
{
	run(IBV_QPT_UC);
}

void run_datagrams(void)
{
	run(IBV_QPT_UD);
}
