/* Scenarios that carry messages. */
#include <arpa/inet.h>
#include <dirent.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/wire/devices/probe.h"

#define QKEY 0x1111

static void receive(struct side *side, struct ibv_qp *qp)
{
	struct ibv_sge sge = { (uintptr_t)side->buffer, 2048, side->mr->lkey };
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	CHECK(!ibv_post_recv(qp, &wr, &bad));
}

static void send_text(struct side *side, struct ibv_qp *qp, struct ibv_ah *ah, uint32_t to)
{
	struct ibv_sge sge = { (uintptr_t)memcpy(side->buffer + 2048, "message", 8), 8,
			       side->mr->lkey };
	struct ibv_send_wr wr = { .sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND }, *bad;

	wr.wr.ud.ah = ah;
	wr.wr.ud.remote_qpn = to;
	wr.wr.ud.remote_qkey = QKEY;
	CHECK(!ibv_post_send(qp, &wr, &bad));
}

/* Returns the receive's, if there is one among them. */
static struct ibv_wc complete(const struct side *side, int count)
{
	struct ibv_wc wc, received = { 0 };

	while (count) {
		int taken = ibv_poll_cq(side->cq, 1, &wc);

		CHECK(!taken || (taken == 1 && wc.status == IBV_WC_SUCCESS));
		if (taken && wc.opcode == IBV_WC_RECV)
			received = wc;
		count -= taken;
	}
	return received;
}

static struct ibv_qp *looped(const struct side *side, uint8_t gid_index)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTS, .timeout = 16, .retry_cnt = 7 };
	struct ibv_qp *qp = side_qp(side, IBV_QPT_RC);

	CHECK(qp && !loop_to_rtr(qp, side_address(side, gid_index), IBV_MTU_1024));
	CHECK(!ibv_modify_qp(qp, &attr,
			     IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				     IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC));
	return qp;
}

static void exchange(struct side *side, struct ibv_qp *qp)
{
	side->buffer[0] = '\0';
	receive(side, qp);
	send_text(side, qp, NULL, 0);
	CHECK(complete(side, 2).byte_len == 8 && !strcmp(side->buffer, "message"));
}

static int entries(const char *path)
{
	DIR *directory = opendir(path);
	int count = 0;

	CHECK(directory);
	while (readdir(directory))
		count++;
	closedir(directory);
	return count;
}

static void use_in_child(struct side *side, struct ibv_qp *inherited, uint8_t gid_index)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;
	pid_t child = fork();
	int status;

	if (!child) {
		CHECK(!ibv_query_qp(inherited, &attr, IBV_QP_STATE, &init));
		CHECK(attr.qp_state == IBV_QPS_ERR && !ibv_destroy_qp(inherited));
		exchange(side, looped(side, gid_index));
		CHECK(!ibv_close_device(side->context));
		exit(0);
	}
	CHECK(waitpid(child, &status, 0) == child && !status);
}

/* Each device in turn closes, or is forked, under the others; and all leave nothing behind. */
void mix(char **arguments __attribute__((unused)))
{
	static const char *const names[] = { "soft0", "softroce0", "softiwarp0" };
	static struct side sides[3];
	int descriptors = entries("/proc/self/fd");

	for (int first = 0; first < 3; first++) {
		struct ibv_qp *qps[3];

		for (int i = 0; i < 3; i++)
			side_open(&sides[(first + i) % 3], names[(first + i) % 3]);
		qps[0] = looped(&sides[0], 0);
		qps[1] = looped(&sides[1], 1);
		CHECK((qps[2] = side_qp(&sides[2], IBV_QPT_RC)));
		CHECK(qps[0]->qp_num != qps[1]->qp_num && qps[1]->qp_num != qps[2]->qp_num &&
		      qps[2]->qp_num != qps[0]->qp_num);
		if (first < 2)
			use_in_child(&sides[first], qps[first], (uint8_t)first);
		for (int closed = 0; closed < 3; closed++) {
			for (int i = closed; i < 3; i++) {
				int device = (first + i) % 3;

				if (device < 2)
					exchange(&sides[device], qps[device]);
			}
			CHECK(!ibv_close_device(sides[(first + closed) % 3].context));
		}
		CHECK(entries("/proc/self/fd") == descriptors);
	}
}

/* Two messages on soft0 and five on softroce0. */
void count_and_wait(char **arguments __attribute__((unused)))
{
	static struct side local, roce;
	struct ibv_qp *qp;

	side_open(&local, "soft0");
	qp = looped(&local, 0);
	for (int i = 0; i < 2; i++)
		exchange(&local, qp);
	side_open(&roce, "softroce0");
	qp = looped(&roce, 1);
	for (int i = 0; i < 5; i++)
		exchange(&roce, qp);
	puts("counted");
	pause();
}

static struct ibv_qp *datagram_qp(struct side *side)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = 1, .qkey = QKEY };
	struct ibv_qp *qp;

	side_open(side, "softroce0");
	CHECK((qp = side_qp(side, IBV_QPT_UD)));
	CHECK(!ibv_modify_qp(qp, &attr,
			     IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY));
	attr.qp_state = IBV_QPS_RTR;
	CHECK(!ibv_modify_qp(qp, &attr, IBV_QP_STATE));
	attr.qp_state = IBV_QPS_RTS;
	CHECK(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN));
	receive(side, qp);
	return qp;
}

/* Answers one datagram, knowing its sender only from the header. */
void echo(char **arguments __attribute__((unused)))
{
	static struct side side;
	struct ibv_qp *qp = datagram_qp(&side);
	char sender[INET6_ADDRSTRLEN];
	struct ibv_ah_attr address;
	struct ibv_ah *ah;
	struct ibv_wc wc;
	uint8_t mac[6];

	printf("QP %u\n", qp->qp_num);
	wc = complete(&side, 1);
	CHECK((wc.wc_flags & IBV_WC_GRH) && !wc.slid && wc.byte_len == 48);
	CHECK(!ibv_init_ah_from_wc(side.context, 1, &wc, (void *)side.buffer, &address));
	CHECK(!ibv_resolve_eth_l2_from_gid(side.context, &address, mac, NULL));
	printf("from %s at %02x:%02x:%02x:%02x:%02x:%02x to index %u, class %u\n",
	       inet_ntop(AF_INET6, &address.grh.dgid, sender, sizeof(sender)), mac[0], mac[1],
	       mac[2], mac[3], mac[4], mac[5], address.grh.sgid_index, address.grh.traffic_class);
	CHECK((ah = ibv_create_ah(side.pd, &address)));
	send_text(&side, qp, ah, wc.src_qp);
	complete(&side, 1);
}

/* GID_INDEX GID QP */
void ask(char **arguments)
{
	static struct side side;
	struct ibv_qp *qp = datagram_qp(&side);
	struct ibv_ah_attr address = side_address(&side, (uint8_t)strtoul(arguments[0], NULL, 10));
	uint32_t to = (uint32_t)strtoul(arguments[2], NULL, 10);
	struct ibv_ah *ah;

	CHECK(inet_pton(AF_INET6, arguments[1], &address.grh.dgid) == 1);
	address.grh.traffic_class = 32;
	CHECK((ah = ibv_create_ah(side.pd, &address)));
	/* The post opens a socket, and must then move it off this number. */
	close(STDIN_FILENO);
	UNCANCELLED(send_text(&side, qp, ah, to));
	CHECK(complete(&side, 2).src_qp == to && !strcmp(side.buffer + 40, "message"));
}
