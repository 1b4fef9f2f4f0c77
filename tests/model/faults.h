/* What the programs that plant faults share. faults.py builds them against rdma-core. */
#ifndef VB_TESTS_MODEL_FAULTS_H
#define VB_TESTS_MODEL_FAULTS_H

#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *fault = "none";

static inline bool planted(const char *name)
{
	return !strcmp(fault, name);
}

static inline void need(bool condition, const char *what)
{
	if (condition)
		return;
	perror(what);
	exit(1);
}

static inline void choose_fault(int argc, char **argv)
{
	need(argc == 2, "the one argument is a fault, or none");
	fault = argv[1];
}

static inline struct ibv_pd *open_pd(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context;
	struct ibv_pd *pd;

	need(devices && devices[0], "devices");
	need((context = ibv_open_device(devices[0])), "open");
	need((pd = ibv_alloc_pd(context)), "PD");
	return pd;
}

/* To INIT or ERR. In ERR a QP needs no peer: each descriptor is decoded, and then flushed. */
static inline void move_to(struct ibv_qp *qp, enum ibv_qp_state state)
{
	const int initial = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
	struct ibv_qp_attr attr = { .qp_state = state, .port_num = 1 };

	need(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | (state == IBV_QPS_INIT ? initial : 0)),
	     "modify");
}

static inline void await_completion(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	while (!ibv_poll_cq(cq, 1, &wc))
		usleep(100);
}

#endif
