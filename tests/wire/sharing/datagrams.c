/*
 * UD traffic in which every datagram is accounted for. Nothing is sent twice, so one that is lost,
 * or steered to another process, ends the program with an error.
 *
 *   roce_datagrams                            echoes each datagram, after the header it came with
 *   roce_datagrams BURST FROM (TO QP)...      sends bursts to the echoes in turn, until told:
 *
 * SIGTERM exits, SIGINT closes the device first, SIGUSR1 starts afresh by exec, SIGUSR2 has a
 * forked child do a little of the same, and SIGHUP reports once another burst has come back.
 * Nothing is expected back from a QP of 0xff0000 or above.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <infiniband/verbena.h>
#include <infiniband/verbs.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define QKEY 0x11111111
#define DEPTH 512
#define HEADER ((uint32_t)sizeof(struct ibv_grh))
#define PAYLOAD 900U
#define MOST_ECHOES 8
#define FIRST_SILENT_QP 0xff0000
#define CHILD_BURSTS 5
#define PATIENCE_MS 10000
#define LIFE_SECONDS 120

struct message {
	uint32_t pid, qp_num, burst, index;
	uint8_t filling[PAYLOAD - 16];
};

static struct {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
} end;

static struct {
	uint8_t received[DEPTH][2 * HEADER + PAYLOAD];
	struct message sent[DEPTH];
} memory;

static struct {
	struct ibv_ah *ah;
	uint32_t qp_num;
} echoes[MOST_ECHOES];
static int echo_count;

static uint32_t bursts;
/* Of the burst in hand. A veth pair may reorder what two cores send. */
static bool awaited[DEPTH];

static volatile sig_atomic_t order;

static void need(bool condition, const char *what)
{
	if (condition)
		return;
	printf("failed: %s: %s\n", what, verbena_last_error() ?: "");
	exit(1);
}

static void post_receive(uint64_t index)
{
	struct ibv_sge sge = { (uintptr_t)memory.received[index], sizeof(memory.received[0]),
			       end.mr->lkey };
	struct ibv_recv_wr wr = { .wr_id = index, .sg_list = &sge, .num_sge = 1 }, *bad;

	need(!ibv_post_recv(end.qp, &wr, &bad), "posting a receive");
}

static void open_end(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_qp_init_attr init = { .cap = { DEPTH, DEPTH, 1, 1, 0 },
					 .qp_type = IBV_QPT_UD,
					 .sq_sig_all = 1 };
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = 1, .qkey = QKEY };

	need(devices && *devices && (end.context = ibv_open_device(*devices)), "opening");
	ibv_free_device_list(devices);
	need((end.pd = ibv_alloc_pd(end.context)) &&
		     (end.channel = ibv_create_comp_channel(end.context)) &&
		     (end.cq = ibv_create_cq(end.context, 2 * DEPTH, NULL, end.channel, 0)) &&
		     (end.mr = ibv_reg_mr(end.pd, &memory, sizeof(memory), IBV_ACCESS_LOCAL_WRITE)),
	     "resources");
	init.send_cq = init.recv_cq = end.cq;
	need((end.qp = ibv_create_qp(end.pd, &init)), "a QP");
	need(!ibv_modify_qp(end.qp, &attr,
			    IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY),
	     "INIT");
	attr.qp_state = IBV_QPS_RTR;
	need(!ibv_modify_qp(end.qp, &attr, IBV_QP_STATE), "RTR");
	attr.qp_state = IBV_QPS_RTS;
	need(!ibv_modify_qp(end.qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN), "RTS");
	for (int i = 0; i < DEPTH; i++)
		post_receive(i);
}

static int await_completions(struct ibv_wc *wcs, int most, int patience_ms)
{
	int count;

	while (!(count = ibv_poll_cq(end.cq, most, wcs))) {
		struct pollfd event = { .fd = end.channel->fd, .events = POLLIN };
		struct ibv_cq *cq;
		void *context;
		int ready;

		need(!ibv_req_notify_cq(end.cq, 0), "arming");
		if ((count = ibv_poll_cq(end.cq, most, wcs)))
			break;
		ready = poll(&event, 1, patience_ms);
		need(ready, "a datagram was lost");
		if (ready > 0 && !ibv_get_cq_event(end.channel, &cq, &context))
			ibv_ack_cq_events(cq, 1);
	}
	need(count > 0, "polling");
	for (int i = 0; i < count; i++)
		need(!wcs[i].status, ibv_wc_status_str(wcs[i].status));
	return count;
}

/* Sends that are posted together may leave together, whoever they are for. */
static struct {
	struct ibv_send_wr wrs[DEPTH];
	struct ibv_sge sges[DEPTH];
	int count;
} list;

static void add_send(uint64_t id, void *data, uint32_t length, struct ibv_ah *ah, uint32_t qp_num)
{
	int at = list.count++;

	list.sges[at] = (struct ibv_sge){ (uintptr_t)data, length, end.mr->lkey };
	list.wrs[at] = (struct ibv_send_wr){ .wr_id = id,
					     .sg_list = &list.sges[at],
					     .num_sge = 1,
					     .opcode = IBV_WR_SEND,
					     .wr.ud = { ah, qp_num, QKEY } };
	if (at)
		list.wrs[at - 1].next = &list.wrs[at];
}

static void post_sends(void)
{
	struct ibv_send_wr *bad;

	need(!list.count || !ibv_post_send(end.qp, list.wrs, &bad), "posting sends");
	list.count = 0;
}

static void echo(void)
{
	static struct ibv_ah *ahs[DEPTH];
	static struct ibv_wc wcs[DEPTH];

	printf("echo 0x%x\n", end.qp->qp_num);
	for (;;) {
		int count = await_completions(wcs, DEPTH, -1);

		for (struct ibv_wc *wc = wcs; wc < wcs + count; wc++) {
			void *data = memory.received[wc->wr_id];

			if (wc->opcode == IBV_WC_SEND) {
				ibv_destroy_ah(ahs[wc->wr_id]);
				post_receive(wc->wr_id);
				continue;
			}
			ahs[wc->wr_id] = ibv_create_ah_from_wc(end.pd, wc, data, 1);
			need(ahs[wc->wr_id], "the way back");
			add_send(wc->wr_id, data, wc->byte_len, ahs[wc->wr_id], wc->src_qp);
		}
		post_sends();
	}
}

static void find_echoes(char **words)
{
	struct ibv_ah_attr attr = {
		.is_global = 1,
		.port_num = 1,
		.grh = { .flow_label = 0x12345, .hop_limit = 9, .traffic_class = 0x68 }
	};
	union ibv_gid from, gid;

	need(inet_pton(AF_INET6, *words++, &from) == 1, "FROM");
	do
		need(attr.grh.sgid_index < UINT8_MAX, "FROM is not in the GID table");
	while ((ibv_query_gid(end.context, 1, attr.grh.sgid_index, &gid) ||
		memcmp(&gid, &from, sizeof(gid))) &&
	       ++attr.grh.sgid_index);
	for (echo_count = 0; words[0] && words[1] && echo_count < MOST_ECHOES; words += 2) {
		need(inet_pton(AF_INET6, words[0], &attr.grh.dgid) == 1, "TO");
		echoes[echo_count].qp_num = (uint32_t)strtoul(words[1], NULL, 0);
		need((echoes[echo_count++].ah = ibv_create_ah(end.pd, &attr)), "an AH");
	}
	need(echo_count, "no echo was named");
}

static void compose(struct message *message, uint32_t index)
{
	*message = (struct message){ getpid(), end.qp->qp_num, bursts, index, { 0 } };
	for (size_t i = 0; i < sizeof(message->filling); i++)
		message->filling[i] = (uint8_t)(i * 7 + bursts + index);
}

static void check_echo(const struct ibv_wc *wc)
{
	const uint8_t *header = memory.received[wc->wr_id] + HEADER;
	struct message got;

	memcpy(&got, header + HEADER, sizeof(got));
	need(wc->byte_len == 2 * HEADER + PAYLOAD && got.index < DEPTH && awaited[got.index] &&
		     wc->src_qp == echoes[got.index % echo_count].qp_num,
	     "a stray datagram came");
	need(!memcmp(&got, &memory.sent[got.index], sizeof(got)), "a datagram is damaged or stale");
	awaited[got.index] = false;
	if (!got.burst && got.index < (uint32_t)echo_count) {
		printf("header %u ", got.index);
		for (uint32_t i = 0; i < HEADER; i++)
			printf("%02x%s", header[i], i + 1 == HEADER ? "\n" : "");
	}
	post_receive(wc->wr_id);
}

static void exchange(int burst)
{
	int completions = burst;

	for (int i = 0; i < burst; i++) {
		int to = i % echo_count;

		compose(&memory.sent[i], i);
		awaited[i] = echoes[to].qp_num < FIRST_SILENT_QP;
		completions += awaited[i];
		add_send(0, &memory.sent[i], PAYLOAD, echoes[to].ah, echoes[to].qp_num);
	}
	post_sends();
	for (int i = 0; i < completions; i++) {
		struct ibv_wc wc;

		await_completions(&wc, 1, PATIENCE_MS);
		if (wc.opcode == IBV_WC_RECV)
			check_echo(&wc);
	}
	bursts++;
}

static void run_child(int burst, char **words)
{
	pid_t child = fork();
	int status;

	need(child >= 0, "fork");
	if (!child) {
		alarm(LIFE_SECONDS);
		open_end();
		find_echoes(words);
		for (int i = 0; i < CHILD_BURSTS; i++)
			exchange(burst);
		exit(0);
	}
	while (!waitpid(child, &status, WNOHANG))
		exchange(burst);
	need(!status, "the child");
}

static void close_end(void)
{
	for (int i = 0; i < echo_count; i++)
		ibv_destroy_ah(echoes[i].ah);
	need(!ibv_destroy_qp(end.qp) && !ibv_dereg_mr(end.mr) && !ibv_destroy_cq(end.cq) &&
		     !ibv_destroy_comp_channel(end.channel) && !ibv_dealloc_pd(end.pd) &&
		     !ibv_close_device(end.context),
	     "closing");
}

static void take_order(int number)
{
	order = number;
}

int main(int argc, char **argv)
{
	static const int orders[] = { SIGTERM, SIGINT, SIGUSR1, SIGUSR2, SIGHUP };
	int burst = argc > 2 ? (int)strtol(argv[1], NULL, 10) : 0;

	setvbuf(stdout, NULL, _IOLBF, 0);
	alarm(LIFE_SECONDS);
	open_end();
	if (argc == 1)
		echo();
	need(burst > 0 && burst <= DEPTH, "BURST");
	for (size_t i = 0; i < sizeof(orders) / sizeof(*orders); i++)
		signal(orders[i], take_order);
	find_echoes(argv + 2);
	exchange(burst);
	printf("ready 0x%x\n", end.qp->qp_num);

	for (;; usleep(3000)) {
		int given = __atomic_exchange_n(&order, 0, __ATOMIC_RELAXED);

		exchange(burst);
		if (given == SIGTERM)
			return 0;
		if (given == SIGUSR1)
			need(!execv(argv[0], argv), "exec");
		if (given == SIGUSR2)
			run_child(burst, argv + 2);
		if (given == SIGINT)
			close_end();
		if (given)
			printf("obeyed\n");
		if (given == SIGINT)
			sleep(LIFE_SECONDS);
	}
}
