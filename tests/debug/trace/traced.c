/* Programs whose traces test_trace.py reads: debug_traced SCENE [WORD...]. */
#include <dlfcn.h>
#include <fcntl.h>
#include <infiniband/verbena.h>
#include <rdma/rdma_cma.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/compiler.h"

#define REQUIRE(condition) require(!!(condition), #condition)
#define DEPTH 256

static struct ibv_context *context;
static struct ibv_pd *pd;
static struct ibv_cq_ex *cqx;
static struct ibv_cq *cq;
static struct ibv_qp *qp;
static struct ibv_mr *mr;
static char buffer[64];
static struct ibv_sge sge;

static void require(int holds, const char *what)
{
	if (!holds) {
		printf("failed: %s: %s\n", what, verbena_last_error());
		exit(1);
	}
}

static void open_device(void)
{
	struct ibv_device **list = ibv_get_device_list(NULL);

	REQUIRE(list && list[0]);
	REQUIRE(context = ibv_open_device(list[0]));
	ibv_free_device_list(list);
}

static void make_queues(void)
{
	struct ibv_cq_init_attr_ex cq_init = { .cqe = 2 * DEPTH,
					       .wc_flags = IBV_WC_STANDARD_FLAGS };
	struct ibv_qp_init_attr_ex init = {
		.qp_type = IBV_QPT_RC,
		.cap = { DEPTH, DEPTH, 1, 1, 0 },
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.send_ops_flags = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_RDMA_WRITE,
	};

	open_device();
	REQUIRE(init.pd = pd = ibv_alloc_pd(context));
	REQUIRE(mr = ibv_reg_mr(pd, buffer, sizeof(buffer),
				IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE));
	sge = (struct ibv_sge){ (uintptr_t)buffer, 8, mr->lkey };
	REQUIRE(cqx = ibv_create_cq_ex(context, &cq_init));
	init.send_cq = init.recv_cq = cq = ibv_cq_ex_to_cq(cqx);
	REQUIRE(qp = ibv_create_qp_ex(context, &init));
}

static void connect_to_itself(void)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = 1,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = qp->qp_num,
		.ah_attr = { .port_num = 1, .is_global = 1, .grh.hop_limit = 1 },
		.rnr_retry = 7
	};
	struct ibv_port_attr port;

	REQUIRE(!ibv_query_port(context, 1, &port));
	REQUIRE(!ibv_query_gid(context, 1, 0, &attr.ah_attr.grh.dgid));
	attr.ah_attr.dlid = port.lid;
	REQUIRE(!ibv_modify_qp(
		qp, &attr, IBV_QP_STATE | IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS));
	attr.qp_state = IBV_QPS_RTR;
	REQUIRE(ibv_modify_qp(qp, &attr, IBV_QP_STATE) == EINVAL && errno == EINVAL);
	REQUIRE(!ibv_modify_qp(qp, &attr,
			       IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				       IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				       IBV_QP_MIN_RNR_TIMER));
	attr.qp_state = IBV_QPS_RTS;
	REQUIRE(!ibv_modify_qp(qp, &attr,
			       IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				       IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC));
}

static void destroy_all(void)
{
	REQUIRE(!ibv_destroy_qp(qp) && !ibv_destroy_cq(cq) && !ibv_dereg_mr(mr));
	REQUIRE(!ibv_dealloc_pd(pd) && !ibv_close_device(context));
}

static void take(int count)
{
	struct ibv_wc wc;

	while (count)
		count -= ibv_poll_cq(cq, 1, &wc);
}

static void transfer(VB_UNUSED char **words)
{
	struct ibv_sge target;
	struct ibv_recv_wr receive = { .wr_id = 1, .sg_list = &target, .num_sge = 1 }, *bad_receive;
	struct ibv_send_wr *bad, send = { .wr_id = 2,
					  .sg_list = &sge,
					  .num_sge = 1,
					  .opcode = IBV_WR_SEND_WITH_IMM,
					  .imm_data = htonl(0xabc),
					  .send_flags = IBV_SEND_SIGNALED };
	struct ibv_qp_ex *qpx;

	make_queues();
	connect_to_itself();
	target = (struct ibv_sge){ sge.addr + 16, 16, sge.lkey };
	REQUIRE(!ibv_post_recv(qp, &receive, &bad_receive) && !ibv_post_send(qp, &send, &bad));
	take(2);

	REQUIRE(qpx = ibv_qp_to_qp_ex(qp));
	ibv_wr_start(qpx);
	qpx->wr_id = 3;
	qpx->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_rdma_write(qpx, mr->rkey, target.addr);
	ibv_wr_set_sge(qpx, sge.lkey, sge.addr, sge.length);
	REQUIRE(!ibv_wr_complete(qpx));
	while (ibv_start_poll(cqx, &(struct ibv_poll_cq_attr){ 0 }))
		;
	REQUIRE(ibv_wc_read_opcode(cqx) == IBV_WC_RDMA_WRITE);
	ibv_end_poll(cqx);

	send = (struct ibv_send_wr){ .wr_id = 4,
				     .sg_list = &sge,
				     .num_sge = 1,
				     .opcode = IBV_WR_RDMA_WRITE,
				     .wr.rdma = { target.addr, mr->rkey } };
	sge.addr += sizeof(buffer);
	REQUIRE(!ibv_post_send(qp, &send, &bad));
	take(1);
	destroy_all();
}

/* The last request's count and link are junk, which the device refuses without following. */
static void long_lists(VB_UNUSED char **words)
{
	static struct ibv_recv_wr list[DEPTH], *bad;
	static struct ibv_wc wc[DEPTH];

	make_queues();
	connect_to_itself();
	for (int i = 0; i < DEPTH; i++)
		list[i] = (struct ibv_recv_wr){ i, &list[i + 1], &sge, 1 };
	list[DEPTH - 1].num_sge = 1 << 30;
	list[DEPTH - 1].next = (void *)8;
	REQUIRE(ibv_post_recv(qp, list, &bad) == EINVAL && bad == &list[DEPTH - 1]);
	REQUIRE(!ibv_modify_qp(qp, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR }, IBV_QP_STATE));
	REQUIRE(ibv_poll_cq(cq, DEPTH, wc) == DEPTH - 1);
	destroy_all();
}

/* An ibv_qp_attr from before rate_limit, which ends where a page that cannot be read begins. */
static void old_structure(VB_UNUSED char **words)
{
	size_t page = sysconf(_SC_PAGESIZE);
	char *start = mmap(NULL, 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ibv_qp_init_attr init;

	REQUIRE(start != MAP_FAILED && !mprotect(start, page, PROT_READ | PROT_WRITE));
	make_queues();
	start += page - offsetof(struct ibv_qp_attr, rate_limit);
	REQUIRE(!ibv_query_qp(qp, (void *)start, -1, &init));
	destroy_all();
}

static void poll_empty(struct ibv_cq *queue, int times)
{
	struct ibv_wc wc;

	while (times--) {
		errno = EDOM;
		REQUIRE(!ibv_poll_cq(queue, 1, &wc) && errno == EDOM);
	}
}

static void *poll_and_end(VB_UNUSED void *unused)
{
	poll_empty(cq, 7);
	return NULL;
}

static void empty_polls(VB_UNUSED char **words)
{
	struct ibv_cq *other;
	pthread_t thread;

	open_device();
	REQUIRE(cq = ibv_create_cq(context, 1, NULL, NULL, 0));
	REQUIRE(other = ibv_create_cq(context, 1, NULL, NULL, 0));
	for (int i = 0; i < 500; i++) {
		poll_empty(cq, 2);
		poll_empty(other, 1);
	}
	REQUIRE(!ibv_destroy_cq(other));
	REQUIRE(!pthread_create(&thread, NULL, poll_and_end, NULL) && !pthread_join(thread, NULL));
	poll_empty(cq, 3);
	if (!fork())
		exit(0);
	wait(NULL);
}

static void *churn(VB_UNUSED void *unused)
{
	for (int i = 0; i < 200; i++)
		REQUIRE(!ibv_dealloc_pd(ibv_alloc_pd(context)));
	return NULL;
}

static void threads(VB_UNUSED char **words)
{
	pthread_t all[4];

	open_device();
	for (size_t i = 0; i < VB_ARRAY_SIZE(all); i++)
		REQUIRE(!pthread_create(&all[i], NULL, churn, NULL));
	for (size_t i = 0; i < VB_ARRAY_SIZE(all); i++)
		pthread_join(all[i], NULL);
	REQUIRE(!ibv_close_device(context));
}

static void sleeper(VB_UNUSED char **words)
{
	struct ibv_async_event event;

	open_device();
	ibv_get_async_event(context, &event);
}

static sigjmp_buf escape;

static void call_and_jump(VB_UNUSED int signal)
{
	ibv_get_device_name(context->device);
	siglongjmp(escape, 1);
}

static void clean_up(VB_UNUSED void *unused)
{
	REQUIRE(!ibv_dealloc_pd(ibv_alloc_pd(context)));
}

static void *wait_cancelled(VB_UNUSED void *unused)
{
	struct ibv_async_event event;

	pthread_cleanup_push(clean_up, NULL);
	pthread_cancel(pthread_self());
	ibv_get_async_event(context, &event);
	pthread_cleanup_pop(0);
	return NULL;
}

/* Two calls never return. The handler's stack is above the call that it interrupts. */
static void abandon(VB_UNUSED char **words)
{
	char stack[1 << 17];
	struct sigaction action = { .sa_handler = call_and_jump, .sa_flags = SA_ONSTACK };
	struct ibv_async_event event;
	pthread_t thread;

	open_device();
	REQUIRE(!pthread_create(&thread, NULL, wait_cancelled, NULL));
	REQUIRE(!pthread_join(thread, NULL));
	REQUIRE(!sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL));
	REQUIRE(!sigaction(SIGUSR1, &action, NULL));
	if (!sigsetjmp(escape, 1))
		ibv_get_async_event(context, &event);
	REQUIRE(!sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL));
	ibv_get_device_guid(context->device);
}

static void look_up(char **words)
{
	struct rdma_addrinfo *found;

	REQUIRE(rdma_getaddrinfo(words[0], "7",
				 &(struct rdma_addrinfo){ .ai_flags = RAI_NUMERICHOST }, &found));
}

/* Returns how many were open. */
static int close_descriptors(void)
{
	int count = 0;

	for (int fd = 3; fd < 64; fd++)
		count += !close(fd);
	return count;
}

static void daemonise(char **words)
{
	ibv_fork_init();
	close_descriptors();
	REQUIRE(open(words[0], O_WRONLY | O_CREAT, 0600) == 3 && !chdir("/"));
	ibv_is_fork_initialized();
}

static void *make_a_call(VB_UNUSED void *unused)
{
	ibv_is_fork_initialized();
	return NULL;
}

/* The trace goes to the FIFO words[0], so both threads stay in open() until it has a reader. */
static void reopen(char **words)
{
	pthread_t threads[2];

	REQUIRE(!mkfifo(words[0], 0600) && open(words[0], O_RDWR) >= 0);
	ibv_fork_init();
	close_descriptors();
	for (size_t i = 0; i < VB_ARRAY_SIZE(threads); i++)
		REQUIRE(!pthread_create(&threads[i], NULL, make_a_call, NULL));
	usleep(50000);
	REQUIRE(open(words[0], O_RDWR) >= 0);
	for (size_t i = 0; i < VB_ARRAY_SIZE(threads); i++)
		pthread_join(threads[i], NULL);
	/* The reader, and one for the trace. */
	REQUIRE(close_descriptors() == 2);
}

/* Calls each function with nothing but zeroes. Several would make something, which is kept. */
static void exports(char **words)
{
	static void *volatile made[256];

	for (size_t i = 0; words[i] && i < VB_ARRAY_SIZE(made); i++) {
		void *(*function)(long, long, long, long, long, long, long, long) =
			dlsym(RTLD_DEFAULT, words[i]);

		REQUIRE(function);
		made[i] = function(0, 0, 0, 0, 0, 0, 0, 0);
	}
	REQUIRE(!made[VB_ARRAY_SIZE(made) - 1]);
}

static void list_functions(const char *table, const void *start, const void *end)
{
	for (void *const *slot = start; slot < (void *const *)end; slot++) {
		Dl_info place;

		if (dladdr(*slot, &place))
			printf("slot %s+%td %s+%tx\n", table, (char *)slot - (char *)start,
			       place.dli_fname, (char *)*slot - (char *)place.dli_fbase);
	}
}

static void slots(VB_UNUSED char **words)
{
	struct ibv_qp_ex *qpx;

	make_queues();
	qpx = ibv_qp_to_qp_ex(qp);
	list_functions("context", verbs_get_ctx(context), context);
	list_functions("ops", &context->ops, &context->ops + 1);
	list_functions("qp", &qpx->wr_atomic_cmp_swp, qpx + 1);
	list_functions("cq", &cqx->start_poll, cqx + 1);
	destroy_all();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(char **words);
	} scenes[] = {
		{ "transfer", transfer },     { "old_structure", old_structure },
		{ "long_lists", long_lists }, { "empty_polls", empty_polls },
		{ "threads", threads },	      { "sleeper", sleeper },
		{ "look_up", look_up },	      { "daemon", daemonise },
		{ "exports", exports },	      { "slots", slots },
		{ "abandon", abandon },	      { "reopen", reopen },
	};

	for (size_t i = 0; argc > 1 && i < VB_ARRAY_SIZE(scenes); i++) {
		if (!strcmp(argv[1], scenes[i].name)) {
			scenes[i].play(argv + 2);
			return 0;
		}
	}
	return 2;
}
