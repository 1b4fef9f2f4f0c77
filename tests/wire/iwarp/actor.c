/*
 * One end of a connection, for test_iwarp.py. Each argument is a step with its words, such as
 * "listen 0.0.0.0 7471 8". It prints what it sees, and exits with 1 at a call that fails.
 */
#include <errno.h>
#include <infiniband/verbena.h>
#include <netdb.h>
#include <rdma/rdma_cma.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEPTH 64
#define SLOT (256 * 1024)

static struct rdma_event_channel *channel;
static struct rdma_cm_id *listener, *id;
static struct ibv_cq *send_cq, *recv_cq;
static struct ibv_qp *qp;
static struct ibv_mr *mr;
/* A slot for each receive, and one for all sends. */
static char memory[DEPTH + 1][SLOT];
static uint8_t ack_timeout, tos;
static bool skip_to_parent;
static struct rlimit descriptors;
static char *words[5];

static void must(int failed)
{
	if (!failed)
		return;
	printf("%s failed: %s: %s\n", words[0], strerror(errno), verbena_last_error());
	exit(1);
}

static int number(int word)
{
	return words[word] ? (int)strtol(words[word], NULL, 0) : 0;
}

static struct sockaddr *address(void)
{
	const struct addrinfo hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV };
	static struct sockaddr_storage kept;
	struct addrinfo *found;

	must(getaddrinfo(words[1], words[2], &hints, &found));
	memcpy(&kept, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return (struct sockaddr *)&kept;
}

static struct rdma_cm_id *new_id(void)
{
	struct rdma_cm_id *made;

	must(rdma_create_id(channel, &made, NULL, RDMA_PS_TCP));
	if (ack_timeout)
		must(rdma_set_option(made, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &ack_timeout,
				     1));
	if (tos)
		must(rdma_set_option(made, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, 1));
	return made;
}

static void take_event(void)
{
	const struct rdma_conn_param *conn;
	struct rdma_cm_event *event;
	char peer[NI_MAXHOST] = "";

	must(rdma_get_cm_event(channel, &event));
	conn = &event->param.conn;
	getnameinfo(rdma_get_peer_addr(event->id), sizeof(struct sockaddr_storage), peer,
		    sizeof(peer), NULL, 0, NI_NUMERICHOST);
	printf("%s %d peer %s data '%.*s' ird %u ord %u%s%s\n",
	       rdma_event_str(event->event) + strlen("RDMA_CM_EVENT_"), event->status, peer,
	       conn->private_data_len, conn->private_data ? (const char *)conn->private_data : "",
	       conn->responder_resources, conn->initiator_depth, event->status ? ": " : "",
	       event->status ? verbena_last_error() : "");
	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		id = event->id;
	rdma_ack_cm_event(event);
}

static void set_timeout(void)
{
	ack_timeout = (uint8_t)number(1);
}

static void set_tos(void)
{
	tos = (uint8_t)number(1);
}

static void bind_only(void)
{
	listener = new_id();
	must(rdma_bind_addr(listener, address()));
	puts("bound");
}

static void start_listening(void)
{
	bind_only();
	must(rdma_listen(listener, number(3)));
	puts("listening");
}

static void resolve(void)
{
	id = new_id();
	must(rdma_resolve_addr(id, NULL, address(), 2000));
	take_event();
	must(!id->verbs);
	must(rdma_resolve_route(id, 2000));
	take_event();
}

static void move(enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state };
	int mask;

	must(rdma_init_qp_attr(id, &attr, &mask) || ibv_modify_qp(qp, &attr, mask));
}

/* "qp own" makes one that the id does not know. */
static void make_qp(void)
{
	struct ibv_qp_init_attr attr = { .qp_type = IBV_QPT_RC, .cap = { DEPTH, DEPTH, 1, 1 } };

	attr.send_cq = send_cq = ibv_create_cq(id->verbs, DEPTH, NULL, NULL, 0);
	attr.recv_cq = recv_cq = ibv_create_cq(id->verbs, DEPTH, NULL, NULL, 0);
	mr = ibv_reg_mr(id->pd, memory, sizeof(memory), IBV_ACCESS_LOCAL_WRITE);
	must(!send_cq || !recv_cq || !mr);
	if (words[1]) {
		qp = ibv_create_qp(id->pd, &attr);
		must(!qp);
		move(IBV_QPS_INIT);
	} else {
		must(rdma_create_qp(id, NULL, &attr));
		qp = id->qp;
	}
	for (uint64_t i = 0; i < DEPTH; i++) {
		struct ibv_sge sge = { (uintptr_t)memory[i], SLOT, mr->lkey };
		struct ibv_recv_wr wr = { .wr_id = i, .sg_list = &sge, .num_sge = 1 }, *bad;

		must(ibv_post_recv(qp, &wr, &bad));
	}
}

static void ready(void)
{
	move(IBV_QPS_RTR);
	move(IBV_QPS_RTS);
}

/* The way of programs that do without rdma_cm. */
static void connect_by_hand(void)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTR,
				    .path_mtu = IBV_MTU_1024,
				    .ah_attr = { .is_global = 1, .port_num = 1 } };

	must(ibv_modify_qp(qp, &attr,
			   IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				   IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				   IBV_QP_MIN_RNR_TIMER));
}

static void modify(void)
{
	struct ibv_qp_attr attr = { .qp_state = number(1) };

	must(ibv_modify_qp(qp, &attr, IBV_QP_STATE));
}

static void set_qp_timeout(void)
{
	struct ibv_qp_attr attr = { .timeout = number(1) };

	must(ibv_modify_qp(qp, &attr, IBV_QP_TIMEOUT));
}

static void set_rights(void)
{
	struct ibv_qp_attr attr = { .qp_access_flags = number(1) };

	must(ibv_modify_qp(qp, &attr, IBV_QP_ACCESS_FLAGS));
}

static struct rdma_conn_param *offer(void)
{
	static struct rdma_conn_param conn;

	conn = (struct rdma_conn_param){ .private_data = words[3],
					 .private_data_len = words[3] ? strlen(words[3]) : 0,
					 .responder_resources = number(1),
					 .initiator_depth = number(2),
					 .qp_num = qp ? qp->qp_num : 0 };
	return &conn;
}

static void call(void)
{
	must(rdma_connect(id, offer()));
}

static void answer(void)
{
	must(rdma_accept(id, offer()));
}

static void reject(void)
{
	must(rdma_reject(id, words[1], words[1] ? strlen(words[1]) : 0));
}

static void establish(void)
{
	must(rdma_establish(id));
}

static void disconnect(void)
{
	must(rdma_disconnect(id));
}

static void show_qp(void)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	must(ibv_query_qp(qp, &attr, IBV_QP_STATE, &init));
	printf("state %d ird %u ord %u\n", attr.qp_state, attr.max_dest_rd_atomic,
	       attr.max_rd_atomic);
}

static struct ibv_wc completion(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	while (!ibv_poll_cq(cq, 1, &wc))
		usleep(500);
	return wc;
}

/* "send COUNT SIZE": message N is filled with the Nth letter. */
static void send_messages(void)
{
	for (int i = 0; i < number(1); i++) {
		struct ibv_sge sge = { (uintptr_t)memory[DEPTH], number(2), mr->lkey };
		struct ibv_send_wr *bad, wr = { .sg_list = &sge,
						.num_sge = 1,
						.opcode = IBV_WR_SEND,
						.send_flags = IBV_SEND_SIGNALED };
		struct ibv_wc wc;

		memset(memory[DEPTH], 'a' + i % 26, sge.length);
		must(ibv_post_send(qp, &wr, &bad));
		wc = completion(send_cq);
		if (wc.status) {
			printf("send %d: %s: %s\n", i, ibv_wc_status_str(wc.status),
			       verbena_wc_error(&wc));
			return;
		}
	}
	printf("sent %d\n", number(1));
}

static void receive_messages(void)
{
	for (int i = 0; i < number(1); i++) {
		struct ibv_wc wc = completion(recv_cq);
		const char *bytes = memory[wc.wr_id];

		if (wc.status || (int)wc.byte_len != number(2) || bytes[0] != 'a' + i % 26 ||
		    memcmp(bytes, bytes + 1, wc.byte_len - 1) != 0) {
			printf("receive %d is wrong: %s\n", i, verbena_wc_error(&wc));
			exit(1);
		}
	}
	printf("received %d\n", number(1));
}

static void await_flush(void)
{
	struct ibv_wc wc = completion(recv_cq);

	printf("%s: %s\n", wc.status == IBV_WC_WR_FLUSH_ERR ? "flushed" : "unflushed",
	       verbena_wc_error(&wc));
}

static void destroy(void)
{
	if (id->qp)
		rdma_destroy_qp(id);
	must(rdma_destroy_id(id));
}

static void destroy_qp(void)
{
	rdma_destroy_qp(id);
}

static void stop_listening(void)
{
	must(rdma_destroy_id(listener));
}

static void await_file(void)
{
	printf("awaiting %s\n", words[1]);
	while (access(words[1], F_OK))
		usleep(2000);
}

/* Leaves a child that lives on, as a copy or, after "fork exec", as another program. */
static void leave_child(void)
{
	pid_t child = fork();

	must(child < 0);
	if (child)
		return;
	if (words[1])
		execlp("sleep", "sleep", "60", NULL);
	puts("forked");
	sleep(60);
	_exit(0);
}

/* A child takes the steps that follow, with a channel of its own, up to "parent". */
static void become_child(void)
{
	pid_t child = fork();
	int status;

	must(child < 0);
	if (child) {
		must(waitpid(child, &status, 0) < 0);
		skip_to_parent = true;
		must(status);
		return;
	}
	if (id)
		destroy();
	if (listener)
		stop_listening();
	channel = rdma_create_event_channel();
	must(!channel);
}

static void end_child(void)
{
	if (!skip_to_parent)
		exit(0);
	skip_to_parent = false;
}

/* librdmacm's context is the device's only one. With no exit handlers, the close must wait. */
static void close_device(void)
{
	must(ibv_close_device(id->verbs));
	_exit(0);
}

static void set_ipv6_only(void)
{
	int only = number(1);

	must(rdma_set_option(listener, RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, &only, sizeof(only)));
	must(rdma_listen(listener, 1));
	puts("listening");
}

/* "crowd ADDRESS PORT COUNT": IPv4 connections that say nothing. */
static void crowd(void)
{
	must(getrlimit(RLIMIT_NOFILE, &descriptors));
	descriptors.rlim_cur = descriptors.rlim_max;
	must(setrlimit(RLIMIT_NOFILE, &descriptors));
	for (int i = 0; i < number(3); i++) {
		int fd = socket(AF_INET, SOCK_STREAM, 0);

		must(fd < 0 || connect(fd, address(), sizeof(struct sockaddr_in)));
	}
}

static void starve(void)
{
	must(getrlimit(RLIMIT_NOFILE, &descriptors) ||
	     setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 3, descriptors.rlim_max }));
}

static void feed(void)
{
	must(setrlimit(RLIMIT_NOFILE, &descriptors));
}

static const struct {
	const char *name;
	void (*run)(void);
} steps[] = {
	{ "timeout", set_timeout },
	{ "tos", set_tos },
	{ "rights", set_rights },
	{ "bind", bind_only },
	{ "listen", start_listening },
	{ "unlisten", stop_listening },
	{ "destroy-qp", destroy_qp },
	{ "resolve", resolve },
	{ "qp", make_qp },
	{ "ready", ready },
	{ "by-hand", connect_by_hand },
	{ "modify", modify },
	{ "qp-timeout", set_qp_timeout },
	{ "connect", call },
	{ "accept", answer },
	{ "reject", reject },
	{ "establish", establish },
	{ "disconnect", disconnect },
	{ "event", take_event },
	{ "show", show_qp },
	{ "send", send_messages },
	{ "receive", receive_messages },
	{ "flush", await_flush },
	{ "destroy", destroy },
	{ "await", await_file },
	{ "fork", leave_child },
	{ "child", become_child },
	{ "parent", end_child },
	{ "close", close_device },
	{ "listen-only", set_ipv6_only },
	{ "crowd", crowd },
	{ "starve", starve },
	{ "feed", feed },
};

int main(int argc, char **argv)
{
	const size_t known = sizeof(steps) / sizeof(steps[0]);

	setlinebuf(stdout);
	words[0] = argv[0];
	channel = rdma_create_event_channel();
	must(!channel);
	for (int i = 1; i < argc; i++) {
		char *rest = argv[i];
		size_t step = 0;

		for (size_t word = 0; word < sizeof(words) / sizeof(words[0]); word++)
			words[word] = strsep(&rest, " ");
		while (step < known && strcmp(steps[step].name, words[0]) != 0)
			step++;
		must(step == known);
		if (!skip_to_parent || steps[step].run == end_child)
			steps[step].run();
	}
	return 0;
}
