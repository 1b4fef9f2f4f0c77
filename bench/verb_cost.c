/*
 * verb_cost DEVICE GID_INDEX [no-extended] [no-inline]: makes each kind of post and poll, for
 * callgrind to count.
 *
 * A function named row_NAME calls nothing but the verbs of that row, so the row's cost is that of
 * its calls. For each, the program prints "NAME COUNT": how many requests, completions or empty
 * polls that was. The QPs send to themselves.
 */
#include <infiniband/verbs.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/compiler.h"

#define ROUNDS 20
#define LIST 16
#define SMALL 8
#define LARGE 4096
#define QKEY 1

/* Each returns whether all went as it should, which also keeps its calls from being jumps. */
#define ROW(name) static __attribute__((noinline, used)) int row_##name(void)

static struct ibv_context *context;
static struct ibv_pd *pd;
static struct ibv_mr *mr;
static struct ibv_comp_channel *channel;
static struct ibv_cq *sent, *received;
static struct ibv_cq_ex *cursor;
static struct ibv_srq *srq;
static struct ibv_qp *connected, *datagram, *sharing;
static struct ibv_qp_ex *builder;
static struct ibv_ah_attr address = { .grh.hop_limit = 1, .is_global = 1, .port_num = 1 };
static bool has_extended = true, has_inline = true;
static char buffer[2 * LARGE];

static struct ibv_sge small, large;
static struct ibv_send_wr sends[LIST], inline_sends[LIST], large_writes[LIST], datagram_send;
static struct ibv_send_wr large_send, *bad_send;
static struct ibv_recv_wr receives[LIST], *bad_receive;
static struct ibv_wc completions[LIST];
static struct ibv_poll_cq_attr poll_attr;

static void require(int holds, const char *what)
{
	if (holds)
		return;
	fprintf(stderr, "verb_cost: failed: %s\n", what);
	exit(1);
}

#define REQUIRE(condition) require(!!(condition), #condition)

ROW(post_send)
{
	return !ibv_post_send(connected, &sends[LIST - 1], &bad_send);
}

ROW(post_send_inline)
{
	return !ibv_post_send(connected, &inline_sends[LIST - 1], &bad_send);
}

ROW(post_write)
{
	return !ibv_post_send(connected, &large_writes[LIST - 1], &bad_send);
}

ROW(post_datagram)
{
	return !ibv_post_send(datagram, &datagram_send, &bad_send);
}

ROW(post_send_list)
{
	return !ibv_post_send(connected, sends, &bad_send);
}

ROW(post_list_inline)
{
	return !ibv_post_send(connected, inline_sends, &bad_send);
}

ROW(post_write_list)
{
	return !ibv_post_send(connected, large_writes, &bad_send);
}

VB_INLINE int build_sends(int count)
{
	ibv_wr_start(builder);
	for (int i = 0; i < count; i++) {
		ibv_wr_send(builder);
		ibv_wr_set_sge(builder, small.lkey, small.addr, SMALL);
	}
	return !ibv_wr_complete(builder);
}

ROW(wr_send)
{
	return build_sends(1);
}

ROW(wr_send_list)
{
	return build_sends(LIST);
}

ROW(wr_send_inline)
{
	ibv_wr_start(builder);
	ibv_wr_send(builder);
	ibv_wr_set_inline_data(builder, buffer, SMALL);
	return !ibv_wr_complete(builder);
}

ROW(wr_write)
{
	ibv_wr_start(builder);
	ibv_wr_rdma_write(builder, mr->rkey, large.addr + LARGE);
	ibv_wr_set_sge(builder, large.lkey, large.addr, LARGE);
	return !ibv_wr_complete(builder);
}

ROW(post_recv)
{
	return !ibv_post_recv(connected, &receives[LIST - 1], &bad_receive);
}

ROW(post_recv_list)
{
	return !ibv_post_recv(connected, receives, &bad_receive);
}

ROW(post_srq_recv)
{
	return !ibv_post_srq_recv(srq, &receives[LIST - 1], &bad_receive);
}

ROW(poll_empty)
{
	return ibv_poll_cq(received, LIST, completions) == 0;
}

ROW(poll_send)
{
	return ibv_poll_cq(sent, 1, completions) == 1;
}

ROW(poll_receive)
{
	return ibv_poll_cq(received, 1, completions) == 1;
}

ROW(poll_one)
{
	return ibv_poll_cq(received, LIST, completions) == 1;
}

ROW(poll_list)
{
	return ibv_poll_cq(received, LIST, completions) == LIST;
}

/* Stock rxe loses its place when ibv_next_poll() finds nothing, so this stops before that. */
VB_INLINE int walk_cursor(int expected)
{
	int count = 0, good = 0;

	if (ibv_start_poll(cursor, &poll_attr))
		return !expected;
	do
		good += !cursor->status && ibv_wc_read_opcode(cursor) == IBV_WC_RECV &&
			ibv_wc_read_byte_len(cursor) == SMALL;
	while (++count < expected && !ibv_next_poll(cursor));
	ibv_end_poll(cursor);
	return good == count && count == expected;
}

ROW(cursor_empty)
{
	return walk_cursor(0);
}

ROW(cursor_one)
{
	return walk_cursor(1);
}

ROW(cursor_list)
{
	return walk_cursor(LIST);
}

#define RUN(name, count) (require(row_##name(), #name), printf(#name " %d\n", count))

/* Once a reliable send has completed, so has its receive. */
static void drain(struct ibv_cq *cq, int count)
{
	uint64_t deadline = vb_now() + 60 * VB_SECOND;
	struct ibv_wc wc;

	while (count) {
		int found = ibv_poll_cq(cq, 1, &wc);

		REQUIRE(found >= 0);
		if (found)
			require(!wc.status, ibv_wc_status_str(wc.status));
		REQUIRE(vb_now() < deadline);
		count -= found;
		if (!found)
			sched_yield();
	}
}

static void give_receives(struct ibv_qp *qp, int count)
{
	REQUIRE(!ibv_post_recv(qp, &receives[LIST - count], &bad_receive));
}

/* Its event tells that the completion is there, without taking it. */
static void send_and_wait(void)
{
	struct ibv_cq *cq;
	void *unused;

	give_receives(connected, 1);
	REQUIRE(!ibv_req_notify_cq(sent, 0));
	REQUIRE(!ibv_post_send(connected, &large_send, &bad_send));
	REQUIRE(!ibv_get_cq_event(channel, &cq, &unused));
	ibv_ack_cq_events(cq, 1);
}

static void run_list_rows(void)
{
	RUN(post_recv_list, LIST);
	RUN(post_send_list, LIST);
	drain(sent, LIST);
	RUN(poll_list, LIST);
	RUN(post_write_list, LIST);
	drain(sent, LIST);
	if (!has_inline)
		return;
	give_receives(connected, LIST);
	RUN(post_list_inline, LIST);
	drain(sent, LIST);
	drain(received, LIST);
}

static void run_classic_rows(void)
{
	RUN(poll_empty, 1);
	RUN(post_recv, 1);
	RUN(post_send, 1);
	drain(sent, 1);
	RUN(poll_one, 1);
	send_and_wait();
	RUN(poll_send, 1);
	RUN(poll_receive, 1);

	give_receives(connected, 1);
	give_receives(datagram, 1);
	RUN(post_srq_recv, 1);
	if (has_inline)
		RUN(post_send_inline, 1);
	else
		REQUIRE(!ibv_post_send(connected, &sends[LIST - 1], &bad_send));
	RUN(post_write, 1);
	RUN(post_datagram, 1);
	REQUIRE(!ibv_post_send(sharing, &sends[LIST - 1], &bad_send));
	drain(sent, 4);
	drain(received, 3);
}

static void run_extended_rows(void)
{
	RUN(cursor_empty, 1);
	give_receives(&builder->qp_base, 1);
	RUN(wr_send, 1);
	drain(sent, 1);
	RUN(cursor_one, 1);
	give_receives(&builder->qp_base, LIST);
	RUN(wr_send_list, LIST);
	drain(sent, LIST);
	RUN(cursor_list, LIST);

	give_receives(&builder->qp_base, 1);
	/* Stock rxe takes inline data for an SGE without this flag. */
	builder->wr_flags |= IBV_SEND_INLINE;
	RUN(wr_send_inline, 1);
	builder->wr_flags &= ~IBV_SEND_INLINE;
	RUN(wr_write, 1);
	drain(sent, 2);
	drain(ibv_cq_ex_to_cq(cursor), 1);
}

static void bring_up(struct ibv_qp *qp)
{
	static const int reliable[] = {
		IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
		IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
			IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
		IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			IBV_QP_MAX_QP_RD_ATOMIC,
	};
	static const int unreliable[] = { IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY, 0,
					  IBV_QP_SQ_PSN };
	const int *masks = qp->qp_type == IBV_QPT_RC ? reliable : unreliable;
	struct ibv_qp_attr attr = { .path_mtu = IBV_MTU_1024,
				    .qkey = QKEY,
				    .dest_qp_num = qp->qp_num,
				    .qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
				    .ah_attr = address,
				    .port_num = 1,
				    .timeout = 20,
				    .retry_cnt = 7 };

	for (int step = 0; step < 3; step++) {
		attr.qp_state = IBV_QPS_INIT + step;
		REQUIRE(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | masks[step]));
	}
}

static struct ibv_qp *make_qp(enum ibv_qp_type type, struct ibv_cq *cq, struct ibv_srq *shared,
			      uint64_t operations)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = sent,
		.recv_cq = cq,
		.srq = shared,
		.cap = { 2 * LIST, 2 * LIST, 1, 1, has_inline ? SMALL : 0 },
		.qp_type = type,
		.comp_mask =
			IBV_QP_INIT_ATTR_PD | (operations ? IBV_QP_INIT_ATTR_SEND_OPS_FLAGS : 0),
		.pd = pd,
		.send_ops_flags = operations,
	};
	struct ibv_qp *qp = ibv_create_qp_ex(context, &attr);

	REQUIRE(qp);
	bring_up(qp);
	return qp;
}

static void open_device(const char *name)
{
	struct ibv_device **list = ibv_get_device_list(NULL);

	REQUIRE(list);
	for (struct ibv_device **device = list; *device && !context; device++)
		if (!strcmp(ibv_get_device_name(*device), name))
			context = ibv_open_device(*device);
	ibv_free_device_list(list);
	REQUIRE(context);
}

static void make_objects(void)
{
	struct ibv_cq_init_attr_ex cursor_attr = { .cqe = 2 * LIST,
						   .wc_flags = IBV_WC_EX_WITH_BYTE_LEN };
	struct ibv_port_attr port;

	REQUIRE(!ibv_query_port(context, 1, &port));
	address.dlid = port.lid;
	address.is_global = port.link_layer == IBV_LINK_LAYER_ETHERNET;
	REQUIRE(!ibv_query_gid(context, 1, address.grh.sgid_index, &address.grh.dgid));
	REQUIRE(pd = ibv_alloc_pd(context));
	REQUIRE(mr = ibv_reg_mr(pd, buffer, sizeof(buffer),
				IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE));
	REQUIRE(channel = ibv_create_comp_channel(context));
	REQUIRE(sent = ibv_create_cq(context, 2 * LIST, NULL, channel, 0));
	REQUIRE(received = ibv_create_cq(context, 2 * LIST, NULL, NULL, 0));
	REQUIRE(srq = ibv_create_srq(pd, &(struct ibv_srq_init_attr){ .attr = { LIST, 1, 0 } }));
	connected = make_qp(IBV_QPT_RC, received, NULL, 0);
	datagram = make_qp(IBV_QPT_UD, received, NULL, 0);
	sharing = make_qp(IBV_QPT_RC, received, srq, 0);
	if (!has_extended)
		return;
	REQUIRE(cursor = ibv_create_cq_ex(context, &cursor_attr));
	REQUIRE(builder =
			ibv_qp_to_qp_ex(make_qp(IBV_QPT_RC, ibv_cq_ex_to_cq(cursor), NULL,
						IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_RDMA_WRITE)));
	builder->wr_flags = IBV_SEND_SIGNALED;
}

static void make_requests(void)
{
	const struct ibv_send_wr send = { .sg_list = &small,
					  .num_sge = 1,
					  .opcode = IBV_WR_SEND,
					  .send_flags = IBV_SEND_SIGNALED };

	small = (struct ibv_sge){ (uintptr_t)buffer, SMALL, mr->lkey };
	large = (struct ibv_sge){ (uintptr_t)buffer, LARGE, mr->lkey };
	for (int i = 0; i < LIST; i++) {
		sends[i] = inline_sends[i] = large_writes[i] = send;
		inline_sends[i].send_flags |= IBV_SEND_INLINE;
		large_writes[i].opcode = IBV_WR_RDMA_WRITE;
		large_writes[i].sg_list = &large;
		large_writes[i].wr.rdma.remote_addr = large.addr + LARGE;
		large_writes[i].wr.rdma.rkey = mr->rkey;
		receives[i] = (struct ibv_recv_wr){ .sg_list = &large, .num_sge = 1 };
		if (i) {
			sends[i - 1].next = &sends[i];
			inline_sends[i - 1].next = &inline_sends[i];
			large_writes[i - 1].next = &large_writes[i];
			receives[i - 1].next = &receives[i];
		}
	}
	large_send = datagram_send = send;
	large_send.sg_list = &large;
	REQUIRE(datagram_send.wr.ud.ah = ibv_create_ah(pd, &address));
	datagram_send.wr.ud.remote_qpn = datagram->qp_num;
	datagram_send.wr.ud.remote_qkey = QKEY;
}

int main(int argc, char **argv)
{
	if (argc < 3) {
		fprintf(stderr, "Usage: verb_cost DEVICE GID_INDEX [no-extended] [no-inline]\n");
		return 2;
	}
	address.grh.sgid_index = (uint8_t)strtoul(argv[2], NULL, 10);
	for (int i = 3; i < argc; i++) {
		has_extended &= strcmp(argv[i], "no-extended") != 0;
		has_inline &= strcmp(argv[i], "no-inline") != 0;
	}
	open_device(argv[1]);
	make_objects();
	make_requests();
	for (int round = 0; round < ROUNDS; round++) {
		run_classic_rows();
		run_list_rows();
		if (has_extended)
			run_extended_rows();
	}
	return 0;
}
