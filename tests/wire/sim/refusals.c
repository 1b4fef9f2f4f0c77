/* A request that cannot be carried out ends with its status and a cause that names the mistake. */
#include <infiniband/verbena.h>
#include <stdio.h>

#include "pair.h"

enum mistake {
	WRONG_KEY,
	UNMAPPED,
	NO_RIGHT,
	SHORT_RECEIVE,
	OTHER_MTU,
	OTHER_PSN,
	OTHER_ADDRESS,
	BAD_RECEIVE,
	NO_JUMBO_FRAMES,
};

static const struct refusal {
	enum mistake mistake;
	enum ibv_wr_opcode opcode;
	enum ibv_wc_status status;
	const char *words;
} refusals[] = {
	{ WRONG_KEY, IBV_WR_RDMA_WRITE, IBV_WC_REM_ACCESS_ERR, "refused rkey" },
	{ WRONG_KEY, IBV_WR_RDMA_READ, IBV_WC_REM_ACCESS_ERR, "IBV_ACCESS_REMOTE_READ" },
	{ WRONG_KEY, IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_WC_REM_ACCESS_ERR, "REMOTE_ATOMIC" },
	{ UNMAPPED, IBV_WR_RDMA_WRITE, IBV_WC_REM_ACCESS_ERR, "not mapped" },
	{ UNMAPPED, IBV_WR_RDMA_READ, IBV_WC_REM_ACCESS_ERR, "not mapped" },
	{ NO_RIGHT, IBV_WR_RDMA_WRITE, IBV_WC_REM_INV_REQ_ERR, "qp_access_flags" },
	{ NO_RIGHT, IBV_WR_RDMA_READ, IBV_WC_REM_INV_REQ_ERR, "qp_access_flags" },
	{ SHORT_RECEIVE, IBV_WR_SEND, IBV_WC_REM_INV_REQ_ERR, "its receive is shorter" },
	{ BAD_RECEIVE, IBV_WR_SEND, IBV_WC_REM_OP_ERR, "bad lkey" },
	{ OTHER_MTU, IBV_WR_RDMA_WRITE, IBV_WC_REM_INV_REQ_ERR, "path_mtu" },
	{ OTHER_MTU, IBV_WR_RDMA_READ, IBV_WC_BAD_RESP_ERR, "path_mtu" },
	{ OTHER_PSN, IBV_WR_RDMA_WRITE, IBV_WC_RETRY_EXC_ERR, "rq_psn must equal" },
	{ OTHER_ADDRESS, IBV_WR_RDMA_WRITE, IBV_WC_RETRY_EXC_ERR, "never answered" },
	{ NO_JUMBO_FRAMES, IBV_WR_RDMA_WRITE, IBV_WC_RETRY_EXC_ERR, "path_mtu" },
	{ NO_JUMBO_FRAMES, IBV_WR_RDMA_READ, IBV_WC_RETRY_EXC_ERR, "path_mtu" },
};

static bool is_jumbo(int from VB_UNUSED, const struct roce_packet *packet)
{
	return packet->length > 1024;
}

static void reconnect_responder(const struct pair *pair, enum mistake mistake)
{
	struct ibv_qp_attr attr = rig_attributes(&hosts[mistake == OTHER_ADDRESS]);

	CHECK(!ibv_modify_qp(pair->qps[1], &attr, IBV_QP_STATE));
	attr.dest_qp_num = pair->qps[0]->qp_num;
	if (mistake == NO_RIGHT)
		attr.qp_access_flags = 0;
	else if (mistake == OTHER_MTU)
		attr.path_mtu = IBV_MTU_512;
	else if (mistake == NO_JUMBO_FRAMES)
		attr.path_mtu = IBV_MTU_2048;
	else if (mistake == OTHER_PSN)
		attr.rq_psn = 0x200000;
	rig_connect(pair->qps[1], attr);
}

static void provoke(const struct refusal *refusal)
{
	bool narrow = refusal->mistake == NO_JUMBO_FRAMES;
	uint32_t length = narrow ? 4096 : 5000;
	struct ibv_qp_attr attr;
	struct ibv_mr far;
	struct pair pair;
	struct ibv_wc wc;

	network_start(NARROW_WINDOW);
	/* The NAK may be lost too. */
	weather.loss = weather.duplication = weather.reordering = 100;
	weather.loses = is_jumbo;
	attr = rig_attributes(&hosts[1]);
	if (narrow)
		attr.path_mtu = IBV_MTU_2048;
	pair = pair_connect(attr);
	reconnect_responder(&pair, refusal->mistake);
	far = *pair.mrs[1];
	far.rkey ^= refusal->mistake == WRONG_KEY;
	far.lkey ^= refusal->mistake == BAD_RECEIVE;
	pair.mrs[1] = &far;
	rig_faulting = refusal->mistake == UNMAPPED;
	pair_post_receive(&pair, 1, length - (refusal->mistake == SHORT_RECEIVE));
	pair_post(&pair, 0, refusal->opcode,
		  refusal->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD ? 8 : length);
	/* A short packet would get through a narrow link, and show that the peer is there. */
	pair_post(&pair, 0, IBV_WR_RDMA_WRITE, narrow ? length : 0);

	wc = network_await(pair.qps[0]);
	if (wc.status != refusal->status || !strstr(verbena_wc_error(&wc), refusal->words))
		fprintf(stderr, "expected \"%s\", but got %s: %s\n", refusal->words,
			ibv_wc_status_str(wc.status), verbena_wc_error(&wc));
	CHECK(wc.status == refusal->status && strstr(verbena_wc_error(&wc), refusal->words));
	CHECK(network_await(pair.qps[0]).status == IBV_WC_WR_FLUSH_ERR);
	tally("refused", 1);
	pair_end(&pair);
}

void run_refusals(void)
{
	for (size_t i = 0; i < VB_ARRAY_SIZE(refusals); i++)
		provoke(&refusals[i]);
}

/* A send that finds no receive waits for min_rnr_timer, rnr_retry times. */
void run_not_ready(void)
{
	/* From IBA's table of the RNR timer, in microseconds. */
	static const uint64_t delays[] = { [0] = 655360, [1] = 10, [12] = 640, [19] = 7680 };
	static const uint8_t codes[] = { 0, 1, 12, 19 };
	struct ibv_qp_attr attr;
	uint64_t began, least;
	struct pair pair;

	network_start(NARROW_WINDOW);
	attr = rig_attributes(&hosts[1]);
	attr.min_rnr_timer = codes[draw(sizeof(codes))];
	attr.rnr_retry = (uint8_t)draw(7);
	/* Waiting for a receive is not waiting for an answer. */
	attr.timeout = 10;
	attr.retry_cnt = 0;
	pair = pair_connect(attr);
	began = hosts[0].now;
	least = attr.rnr_retry * delays[attr.min_rnr_timer] * VB_MICROSECOND;
	pair_post(&pair, 0, chance(500) ? IBV_WR_SEND : IBV_WR_RDMA_WRITE_WITH_IMM, 3000);
	CHECK(network_await(pair.qps[0]).status == IBV_WC_RNR_RETRY_EXC_ERR);
	CHECK(hosts[0].now >= began + least && hosts[0].now < began + least + VB_MILLISECOND);
	CHECK(hosts[0].device.traffic->packets.resent == attr.rnr_retry);
	tally("retries", attr.rnr_retry);
	pair_end(&pair);
}
