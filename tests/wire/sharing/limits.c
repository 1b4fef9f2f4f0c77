/*
 * The limits that docs/roce.md states.
 *
 *   roce_limits qps      makes QPs until one fails
 *   roce_limits sqd      tries to move a drained QP between the two links
 *   roce_limits remade   waits for SIGUSR1, by when its interface must be a new one
 *   roce_limits orphan   exits, leaving a child that never calls the library
 */
#include <errno.h>
#include <infiniband/verbena.h>
#include <infiniband/verbs.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LIFE_SECONDS 120

static struct ibv_context *context;
static struct ibv_pd *pd;
static struct ibv_cq *cq;

static void need(bool condition, const char *what)
{
	if (condition)
		return;
	printf("failed: %s: %s\n", what, verbena_last_error() ?: "");
	exit(1);
}

static struct ibv_qp *create_qp(void)
{
	struct ibv_qp_init_attr init = {
		.send_cq = cq, .recv_cq = cq, .cap = { 1, 1, 1, 1, 0 }, .qp_type = IBV_QPT_UC
	};

	return ibv_create_qp(pd, &init);
}

static struct ibv_qp *open_with_qp(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_qp *qp = NULL;

	need(devices && *devices && (context = ibv_open_device(*devices)) &&
		     (pd = ibv_alloc_pd(context)) &&
		     (cq = ibv_create_cq(context, 4, NULL, NULL, 0)) && (qp = create_qp()),
	     "opening");
	ibv_free_device_list(devices);
	return qp;
}

static void exhaust(void)
{
	int count = 1;

	while (create_qp())
		count++;
	printf("%d QPs, then %s\n", count, verbena_last_error());
}

static void move_when_drained(struct ibv_qp *qp, bool near)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT,
				    .port_num = 1,
				    .path_mtu = IBV_MTU_1024,
				    .dest_qp_num = qp->qp_num,
				    .ah_attr = {
					    .is_global = 1, .port_num = 1, .grh.sgid_index = 1 } };
	union ibv_gid *target = &attr.ah_attr.grh.dgid;

	need(!ibv_query_gid(context, 1, 1, target), "the GID");
	target->raw[15] ^= near ? 0 : 3;
	need(!ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS),
	     "INIT");
	attr.qp_state = IBV_QPS_RTR;
	need(!ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				    IBV_QP_RQ_PSN),
	     "RTR");
	attr.qp_state = IBV_QPS_RTS;
	need(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN), "RTS");
	attr.qp_state = IBV_QPS_SQD;
	need(!ibv_modify_qp(qp, &attr, IBV_QP_STATE), "SQD");
	need(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_AV), "the same address");
	target->raw[15] ^= 3;
	need(ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_AV) == EINVAL, "it moved");
	puts(verbena_last_error());
}

static void outlive_interface(struct ibv_qp *qp)
{
	struct ibv_port_attr port;
	struct ibv_qp *another;
	sigset_t awaited;
	int number;

	sigemptyset(&awaited);
	sigaddset(&awaited, SIGUSR1);
	sigprocmask(SIG_BLOCK, &awaited, NULL);
	puts("waiting");
	sigwait(&awaited, &number);
	/* The device learns of it a moment late. */
	while (!ibv_query_port(context, 1, &port) && (another = create_qp()))
		ibv_destroy_qp(another);
	puts(verbena_last_error());
	need(!ibv_destroy_qp(qp) && !ibv_destroy_cq(cq) && !ibv_dealloc_pd(pd) &&
		     !ibv_close_device(context),
	     "closing");
	open_with_qp();
}

static void leave_orphan(void)
{
	pid_t child = fork();

	need(child >= 0, "fork");
	if (child)
		return;
	puts("forked");
	sleep(LIFE_SECONDS);
}

int main(int argc, char **argv)
{
	struct ibv_qp *qp;

	setvbuf(stdout, NULL, _IOLBF, 0);
	alarm(LIFE_SECONDS);
	need(argc == 2, "usage");
	qp = open_with_qp();
	if (!strcmp(argv[1], "qps")) {
		exhaust();
	} else if (!strcmp(argv[1], "sqd")) {
		move_when_drained(qp, true);
		move_when_drained(create_qp(), false);
	} else if (!strcmp(argv[1], "remade")) {
		outlive_interface(qp);
	} else {
		need(!strcmp(argv[1], "orphan"), "usage");
		leave_orphan();
	}
	return 0;
}
