#include "utils/pingpong/rally.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>

#include "common/clock.h"
#include "utils/tool/verbs.h"
#include "utils/tool/wait.h"

/* Silence is counted in ticks, so that a stop of this process is not taken for the peer's. */
#define TICK_MS 100
#define POLLS_PER_CLOCK_READ 256
/* The slowest link for which a large message is still awaited. */
#define SLOWEST_BYTES_PER_TICK 100000

/* They show in error messages, so they are rdma-core's. */
enum {
	WR_ID_RECEIVE = 1,
	WR_ID_SEND
};

/* The device's clock cycles from each receive to the next. */
struct gaps {
	uint64_t last_stamp, shortest, longest, total;
};

struct rally {
	struct endpoint *endpoint;
	/* Round trips to make, and the sums of the lanes' counts. */
	uint64_t goal, posted, sent, received;
	/* 1 on the side that sends first. */
	uint32_t lead;
	bool armed;
	struct gaps gaps;
};

/* How long the CQ has been empty. */
struct silence {
	uint64_t polls, ticks, next_tick;
};

/* An entry of length 0 means 2 GiB to some adapters, so an empty message has none. */
static int sge_count(const struct ibv_sge *sge)
{
	return sge->length ? 1 : 0;
}

static bool post_receive(struct endpoint *endpoint)
{
	const struct buffer *buffer = &endpoint->buffer;
	struct ibv_sge sge = { buffer->sge.addr - buffer->headroom,
			       buffer->sge.length + buffer->headroom, buffer->sge.lkey };
	struct ibv_recv_wr *refused,
		wr = { .wr_id = WR_ID_RECEIVE, .sg_list = &sge, .num_sge = sge_count(&sge) };

	return tool_check(endpoint->srq ? ibv_post_srq_recv(endpoint->srq, &wr, &refused)
					: ibv_post_recv(endpoint->lanes->qp, &wr, &refused),
			  "Couldn't post receive");
}

static int post_send_list(struct lane *lane, struct buffer *buffer)
{
	struct ibv_send_wr *refused, wr = {
		.wr_id = WR_ID_SEND,
		.sg_list = &buffer->sge,
		.num_sge = sge_count(&buffer->sge),
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED | (lane->send_inline ? IBV_SEND_INLINE : 0),
		.qp_type.xrc.remote_srqn = lane->remote.srq_num,
	};

	if (lane->ah) {
		wr.wr.ud.ah = lane->ah;
		wr.wr.ud.remote_qpn = lane->remote.qp_num;
		wr.wr.ud.remote_qkey = QKEY;
	}
	return ibv_post_send(lane->qp, &wr, &refused);
}

static int post_send_wr_api(struct lane *lane, struct buffer *buffer)
{
	struct ibv_qp_ex *qp = lane->qp_ex;

	ibv_wr_start(qp);
	qp->wr_id = WR_ID_SEND;
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_send(qp);
	if (lane->send_inline)
		ibv_wr_set_inline_data(qp, buffer->bytes, buffer->sge.length);
	else
		ibv_wr_set_sge_list(qp, sge_count(&buffer->sge), &buffer->sge);
	return ibv_wr_complete(qp);
}

/* One side leads, the other answers, and each lane has one send out at a time. */
static bool send_if_due(struct rally *rally, struct lane *lane)
{
	struct endpoint *endpoint = rally->endpoint;

	if (rally->posted == rally->goal || lane->posted == endpoint->options->iterations ||
	    lane->sent < lane->posted || lane->posted >= (uint64_t)lane->received + rally->lead)
		return true;
	rally->posted++;
	lane->posted++;
	return tool_check(
		(lane->qp_ex ? post_send_wr_api : post_send_list)(lane, &endpoint->buffer),
		"Couldn't post send");
}

static void record_stamp(struct rally *rally, uint64_t stamp)
{
	struct gaps *gaps = &rally->gaps;
	uint64_t gap = (stamp - gaps->last_stamp) & rally->endpoint->clock_mask;

	gaps->last_stamp = stamp;
	if (!rally->received)
		return;
	gaps->shortest = vb_min(gaps->shortest, gap);
	gaps->longest = vb_max(gaps->longest, gap);
	gaps->total += gap;
}

/* Like ibv_poll_cq() for one completion. */
static int poll_stamped(struct rally *rally, struct ibv_wc *wc)
{
	struct ibv_cq_ex *cq = rally->endpoint->cq_ex;
	struct ibv_poll_cq_attr attr = { 0 };
	int error = ibv_start_poll(cq, &attr);

	if (error) {
		errno = error;
		return error == ENOENT ? 0 : -1;
	}
	*wc = (struct ibv_wc){
		.wr_id = cq->wr_id,
		.status = cq->status,
		.qp_num = rally->endpoint->lanes->qp->qp_num,
	};
	if (wc->status == IBV_WC_SUCCESS && wc->wr_id == WR_ID_RECEIVE)
		record_stamp(rally, ibv_wc_read_completion_ts(cq));
	ibv_end_poll(cq);
	return 1;
}

static bool check_sockets(const struct endpoint *endpoint)
{
	endpoint_for_each_lane(lane, endpoint) {
		struct pollfd fd = { .fd = lane->socket, .events = POLLRDHUP };

		if (poll(&fd, 1, 0) > 0)
			return tool_complain("the other side left before the last round trip");
	}
	return true;
}

/* No transport tells a side that only waits for a message that its peer has died. */
static bool tick(const struct rally *rally, struct silence *silence)
{
	const struct options *options = rally->endpoint->options;
	uint64_t limit = TOOL_PATIENCE_SECONDS * 1000 / TICK_MS +
			 (uint64_t)options->size * options->lanes / SLOWEST_BYTES_PER_TICK;

	if (is_xrc(options->variant)) {
		if (!check_sockets(rally->endpoint))
			return false;
		/* The server starts only when all its clients have come. */
		if (options->host && !rally->received)
			return true;
	}
	return ++silence->ticks < limit ||
	       tool_complain("nothing came for %" PRIu64 " s after %" PRIu64 " of %" PRIu64
			     " messages: the other side has gone, or a message was lost",
			     limit * TICK_MS / 1000, rally->received, rally->goal);
}

static bool spin(const struct rally *rally, struct silence *silence)
{
	bool first = !silence->next_tick;
	uint64_t now;

	if (++silence->polls % POLLS_PER_CLOCK_READ)
		return true;
	now = vb_now();
	if (now < silence->next_tick)
		return true;
	silence->next_tick = now + TICK_MS * VB_MILLISECOND;
	return first || tick(rally, silence);
}

static bool doze(struct rally *rally, struct silence *silence)
{
	enum tool_wake wake = tool_wait(rally->endpoint->cq, &rally->armed, -1, TICK_MS);

	return wake == TOOL_WAKE_TIMEOUT ? tick(rally, silence) : wake != TOOL_WAKE_FAILED;
}

static bool await_completion(struct rally *rally, struct ibv_wc *wc)
{
	struct endpoint *endpoint = rally->endpoint;
	struct silence silence = { 0 };

	for (;;) {
		int count = endpoint->cq_ex ? poll_stamped(rally, wc)
					    : ibv_poll_cq(endpoint->cq, 1, wc);

		if (count)
			return count > 0 || tool_fail("poll CQ failed %d", count);
		if (!(endpoint->channel ? doze(rally, &silence) : spin(rally, &silence)))
			return false;
	}
}

static struct lane *find_lane(const struct endpoint *endpoint, uint32_t qp_num)
{
	/* A client's message may come through another client's QP: see open_domain_file(). */
	if (is_xrc(endpoint->options->variant) && endpoint->options->host)
		return endpoint->lanes;
	endpoint_for_each_lane(lane, endpoint)
		if (lane->local.qp_num == qp_num || lane->local.receiver_num == qp_num)
			return lane;
	return NULL;
}

static bool report_failure(const struct rally *rally, const struct ibv_wc *wc)
{
	if (is_xrc(rally->endpoint->options->variant))
		fprintf(stderr, "Work completion error %d\n", wc->status);
	else
		fprintf(stderr, "Failed status %s (%d) for wr_id %" PRIu64 "\n",
			ibv_wc_status_str(wc->status), wc->status, wc->wr_id);
	return tool_explain_wc(wc);
}

static bool take_completion(struct rally *rally, const struct ibv_wc *wc)
{
	struct lane *lane = find_lane(rally->endpoint, wc->qp_num);

	if (wc->status != IBV_WC_SUCCESS)
		return report_failure(rally, wc);
	if (!lane)
		return tool_complain("a completion names QP 0x%06x, which is not ours", wc->qp_num);
	if (wc->wr_id == WR_ID_SEND) {
		rally->sent++;
		lane->sent++;
		return send_if_due(rally, lane);
	}
	rally->received++;
	lane->received++;
	return post_receive(rally->endpoint) && send_if_due(rally, lane);
}

static void report(const struct rally *rally, uint64_t nanoseconds)
{
	const struct options *options = rally->endpoint->options;
	uint64_t bytes = 2ULL * options->size * options->iterations;
	double seconds = (double)nanoseconds / VB_SECOND;

	printf("%" PRIu64 " bytes in %.2f seconds = %.2f Mbit/sec\n", bytes, seconds,
	       bytes * 8e-6 / seconds);
	printf("%u iters in %.2f seconds = %.2f usec/iter\n", options->iterations, seconds,
	       seconds * 1e6 / options->iterations);
	if (options->timestamps && rally->received > 1)
		printf("Max receive completion clock cycles = %" PRIu64 "\n"
		       "Min receive completion clock cycles = %" PRIu64 "\n"
		       "Average receive completion clock cycles = %f\n",
		       rally->gaps.longest, rally->gaps.shortest,
		       (double)rally->gaps.total / (rally->received - 1));
}

bool rally_prepare(struct endpoint *endpoint)
{
	for (uint32_t i = 0; i < endpoint->options->receive_depth; i++)
		if (!post_receive(endpoint))
			return false;
	return true;
}

bool rally_play(struct endpoint *endpoint)
{
	const struct options *options = endpoint->options;
	bool xrc = is_xrc(options->variant);
	struct rally rally = {
		.endpoint = endpoint,
		/* With XRC the count is for each client, and the server leads. */
		.goal = (uint64_t)options->iterations * (xrc ? options->lanes : 1),
		.lead = xrc ? !options->host : !!options->host,
		.gaps.shortest = UINT64_MAX,
	};
	uint64_t start = vb_now();
	struct ibv_wc wc = { 0 };

	endpoint_for_each_lane(lane, endpoint)
		if (!send_if_due(&rally, lane))
			return false;
	while (rally.sent < rally.goal || rally.received < rally.goal)
		if (!await_completion(&rally, &wc) || !take_completion(&rally, &wc))
			return false;
	if (!xrc)
		report(&rally, vb_now() - start);
	return true;
}
