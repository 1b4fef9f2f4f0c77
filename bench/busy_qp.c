/*
 * The latency of 8-byte sends on one RC QP among many. All of them are connected, have carried a
 * message each way, have receives posted and share one CQ. Only their number differs between runs.
 */
#include <err.h>
#include <stdlib.h>

#include "bench/pair.h"
#include "bench/rc.h"
#include "utils/tool/tool.h"

#define MAX_QPS 65536
#define BATCH 100 /* QPs that are set up between two exchanges with the other side */

struct side {
	struct pair pair;
	struct rc_device device;
	struct ibv_mr *mr;
	struct ibv_qp **qps; /* a request's wr_id is its QP's index here */
	uint16_t peer_lid;
	size_t sent, received;
	struct {
		uint64_t out VB_ALIGNED(VB_CACHE_LINE);
		uint64_t in VB_ALIGNED(VB_CACHE_LINE);
	} buffer;
};

static void open_device(struct side *side)
{
	rc_open(&side->device, rc_first_device(), 2 * BATCH);
	side->mr = ibv_reg_mr(side->device.pd, &side->buffer, sizeof(side->buffer),
			      IBV_ACCESS_LOCAL_WRITE);
	rc_require(side->mr);
	pair_swap(&side->pair, &side->device.lid, &side->peer_lid, sizeof(side->peer_lid));
}

static void close_device(struct side *side, size_t count)
{
	for (size_t i = 0; i < count; i++)
		rc_require(!ibv_destroy_qp(side->qps[i]));
	rc_require(!ibv_dereg_mr(side->mr));
	rc_close(&side->device);
}

static void post_receive(struct side *side, size_t index)
{
	rc_post_receive(side->qps[index], index, &side->buffer.in, side->mr);
}

static void post_send(struct side *side, size_t index)
{
	rc_post_send(side->qps[index], index, &side->buffer.out, side->mr);
}

/* Polls until the counts of completions reach these, and replaces each receive. */
static void await(struct side *side, size_t sent, size_t received)
{
	while (side->sent < sent || side->received < received) {
		struct ibv_wc wc;

		if (!rc_poll(&side->device, &wc))
			continue;
		if (wc.opcode == IBV_WC_RECV) {
			side->received++;
			post_receive(side, wc.wr_id);
		} else {
			side->sent++;
		}
	}
}

static void create_qp(struct side *side, size_t index)
{
	side->qps[index] = rc_create_qp(&side->device);
	for (int i = 0; i < RC_DEPTH; i++)
		post_receive(side, index);
}

/* Creates, connects and tries the QPs from `first` up to `end`. */
static void add_qps(struct side *side, size_t first, size_t end)
{
	uint32_t mine[BATCH] = { 0 }, theirs[BATCH];

	for (size_t i = first; i < end; i++) {
		create_qp(side, i);
		mine[i - first] = side->qps[i]->qp_num;
	}
	pair_swap(&side->pair, mine, theirs, sizeof(mine));
	for (size_t i = first; i < end; i++)
		rc_connect_qp(side->qps[i], side->peer_lid, theirs[i - first]);
	pair_barrier(&side->pair);
	for (size_t i = first; i < end; i++)
		post_send(side, i);
	await(side, end, end);
}

static void ping_pong(struct side *side, size_t index)
{
	struct pair *pair = &side->pair;

	side->sent = side->received = 0;
	pair_barrier(pair);
	for (size_t round = 0; round <= pair->iterations; round++) {
		await(side, round, pair->client ? round : round + 1);
		post_send(side, index);
		pair_stamp(pair, round);
	}
	await(side, pair->iterations + 1, pair->iterations + 1);
	pair_barrier(pair);
}

int main(int argc, char **argv)
{
	static struct ibv_qp *qps[MAX_QPS];
	struct side side = { .qps = qps };
	size_t count;

	if (argc != 2 + PAIR_ARGUMENTS)
		errx(EXIT_FAILURE, "takes QPS " PAIR_USAGE);
	if (!tool_parse("QPS", argv[1], 1, MAX_QPS, &count))
		return EXIT_FAILURE;
	pair_start(&side.pair, argv + 2);
	open_device(&side);
	for (size_t first = 0; first < count; first += BATCH)
		add_qps(&side, first, vb_min(first + BATCH, count));
	/* The middle one, which no search from either end finds early. */
	ping_pong(&side, count / 2);
	close_device(&side, count);
	return pair_finish(&side.pair);
}
