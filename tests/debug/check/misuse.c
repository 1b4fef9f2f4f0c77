/*
 * misuse DEVICE GID_INDEX post|builders wrong|right CASE...: makes each mistake, or does the
 * nearest thing that is right. A comment "site: NAME" marks a line that a report must name. The QP
 * sends to itself. With builders, the CQ is an extended one too.
 */
#include <errno.h>
#include <infiniband/verbs.h>
#include <poll.h>
#include <pthread.h>
#include <rdma/rdma_verbs.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEPTH 16
#define SIZE 4096
#define LARGE ((size_t)128 * 1024)
#define ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)
#define THREADS 3

#define need(condition)                                                                            \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			fprintf(stderr, "line %d: %s: %s\n", __LINE__, #condition,                 \
				strerror(errno));                                                  \
			_exit(2);                                                                  \
		}                                                                                  \
	} while (0)

static const char *device_name;
static int gid_index;
static bool builders, wrong;

static struct ibv_context *context;
static struct ibv_pd *pd;
static struct ibv_comp_channel *channel;
static struct ibv_cq *cq;
static struct ibv_srq *srq;
static struct ibv_qp *qp;
static struct ibv_qp_cap granted;
static struct ibv_mr *mr;
static char buffer[4 * SIZE];

static void open_device(void)
{
	struct ibv_device **list = ibv_get_device_list(NULL);

	context = NULL;
	for (int i = 0; list && list[i]; i++) {
		if (!strcmp(list[i]->name, device_name))
			context = ibv_open_device(list[i]); /* site: open */
	}
	ibv_free_device_list(list);
	need(context);
}

static void connect_qp(void)
{
	struct ibv_port_attr port;
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT,
				    .port_num = 1,
				    .qp_access_flags = ACCESS,
				    .path_mtu = IBV_MTU_1024,
				    .dest_qp_num = qp->qp_num,
				    .max_dest_rd_atomic = 1,
				    .max_rd_atomic = 1,
				    .min_rnr_timer = 1,
				    .timeout = 18,
				    .retry_cnt = 7,
				    .rnr_retry = 7,
				    .ah_attr = { .is_global = 1, .port_num = 1 } };

	need(!ibv_query_port(context, 1, &port));
	need(!ibv_query_gid(context, 1, gid_index, &attr.ah_attr.grh.dgid));
	attr.ah_attr.dlid = port.lid;
	attr.ah_attr.grh.sgid_index = (uint8_t)gid_index;
	attr.ah_attr.grh.hop_limit = 1;
	need(!ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
	attr.qp_state = IBV_QPS_RTR;
	need(!ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				    IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				    IBV_QP_MIN_RNR_TIMER));
	attr.qp_state = IBV_QPS_RTS;
	need(!ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				    IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC));
}

static void set_up(int entries, uint32_t receives, bool shares)
{
	struct ibv_cq_init_attr_ex cq_attr = { .cqe = (uint32_t)entries };
	struct ibv_srq_init_attr srq_attr = { .attr = { .max_wr = receives, .max_sge = 1 } };
	struct ibv_qp_init_attr_ex attr = {
		.cap = { DEPTH, receives, 2, 1, 16 },
		.qp_type = IBV_QPT_RC,
		.comp_mask = IBV_QP_INIT_ATTR_PD | (builders ? IBV_QP_INIT_ATTR_SEND_OPS_FLAGS : 0),
		.send_ops_flags =
			IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_READ,
	};

	open_device();
	need((pd = ibv_alloc_pd(context)));
	need((mr = ibv_reg_mr(pd, buffer, sizeof(buffer), ACCESS)));
	need((cq_attr.channel = channel = ibv_create_comp_channel(context)));
	cq = builders ? ibv_cq_ex_to_cq(ibv_create_cq_ex(context, &cq_attr))
		      : ibv_create_cq(context, entries, NULL, channel, 0);
	need(cq);
	srq = shares ? ibv_create_srq(pd, &srq_attr) : NULL;
	need(srq || !shares);
	attr.pd = pd;
	attr.send_cq = attr.recv_cq = cq;
	attr.srq = srq;
	need((qp = ibv_create_qp_ex(context, &attr)));
	granted = attr.cap;
	connect_qp();
}

static void usual(void)
{
	set_up(1024, DEPTH, false);
}

static void destroy_qp(void)
{
	need(!qp || !ibv_destroy_qp(qp));
	qp = NULL;
}

static void tear_down(void)
{
	destroy_qp();
	need(!srq || !ibv_destroy_srq(srq));
	need(!ibv_destroy_cq(cq)); /* site: destroy */
	need(!ibv_destroy_comp_channel(channel));
	need(!ibv_dereg_mr(mr));
	need(!ibv_dealloc_pd(pd));
	need(!ibv_close_device(context));
}

static struct ibv_sge piece(size_t offset, uint32_t length)
{
	return (struct ibv_sge){ (uintptr_t)buffer + offset, length, mr->lkey };
}

/* Writes and reads reach the last quarter of the buffer. */
static int post(enum ibv_wr_opcode opcode, uint64_t id, unsigned int flags, struct ibv_sge *list,
		int count)
{
	uint64_t remote = (uintptr_t)buffer + (size_t)3 * SIZE;
	struct ibv_send_wr *bad, wr = { .wr_id = id,
					.sg_list = list,
					.num_sge = count,
					.opcode = opcode,
					.send_flags = flags,
					.wr.rdma = { remote, mr->rkey } };
	struct ibv_qp_ex *ex = builders ? ibv_qp_to_qp_ex(qp) : NULL;
	volatile int error;

	if (!ex) {
		error = ibv_post_send(qp, &wr, &bad); /* site: post */
		need(!error || bad == &wr);
		return error;
	}
	ibv_wr_start(ex);
	ex->wr_id = id;
	ex->wr_flags = flags & ~IBV_SEND_INLINE;
	if (opcode == IBV_WR_SEND)
		ibv_wr_send(ex);
	else if (opcode == IBV_WR_RDMA_READ)
		ibv_wr_rdma_read(ex, mr->rkey, remote);
	else
		ibv_wr_rdma_write(ex, mr->rkey, remote);
	if (flags & IBV_SEND_INLINE)
		ibv_wr_set_inline_data(ex, (void *)(uintptr_t)list->addr, list->length);
	else
		ibv_wr_set_sge_list(ex, (size_t)count, list); /* site: set_sge */
	error = ibv_wr_complete(ex);			      /* site: complete */
	return error;
}

static void write_from(struct ibv_sge sge, unsigned int flags)
{
	need(!post(IBV_WR_RDMA_WRITE, 1, flags, &sge, 1));
}

static void receive(uint64_t id, struct ibv_sge sge)
{
	struct ibv_recv_wr *bad, wr = { .wr_id = id, .sg_list = &sge, .num_sge = 1 };

	if (srq)
		need(!ibv_post_srq_recv(srq, &wr, &bad)); /* site: srq_recv */
	else
		need(!ibv_post_recv(qp, &wr, &bad)); /* site: recv */
}

static bool poll_one(struct ibv_wc *wc)
{
	struct ibv_cq_ex *ex = (struct ibv_cq_ex *)cq;

	if (!builders)
		return ibv_poll_cq(cq, 1, wc) == 1;
	if (ibv_start_poll(ex, &(struct ibv_poll_cq_attr){ 0 }))
		return false;
	wc->wr_id = ex->wr_id;
	wc->status = ex->status;
	ibv_end_poll(ex);
	return true;
}

static void await(int count)
{
	struct ibv_wc wc;

	for (; count; count--) {
		while (!poll_one(&wc))
			sched_yield();
		need(wc.status == IBV_WC_SUCCESS);
	}
}

/* Lengths for each path of the checksum, with the change in the last byte of the second SGE. */
static void changed(void)
{
	static const uint32_t lengths[] = { 1, 8, 255, 256, 1000, 1024 };

	usual();
	for (size_t i = 0; i < sizeof(lengths) / sizeof(lengths[0]); i++) {
		struct ibv_sge list[] = { piece(0, 3), piece(SIZE + 1, lengths[i]) };

		need(!post(IBV_WR_RDMA_WRITE, i, IBV_SEND_SIGNALED, list, 2));
		buffer[SIZE + lengths[i] + !wrong]++;
		await(1);
		buffer[SIZE + 1]++;
	}
	tear_down();
}

static void changed_unsignalled(void)
{
	usual();
	write_from(piece(0, 8), wrong ? 0 : IBV_SEND_INLINE);
	buffer[0]++;
	write_from(piece(SIZE, 8), IBV_SEND_SIGNALED);
	await(1);
	tear_down();
}

/* The device fills the buffer, as the program meant it to. */
static void fenced(void)
{
	struct ibv_sge sge;

	usual();
	sge = piece(0, 8);
	buffer[3 * SIZE] = (char)(buffer[0] + 1);
	need(!post(IBV_WR_RDMA_READ, 1, 0, &sge, 1));
	write_from(sge, IBV_SEND_SIGNALED | IBV_SEND_FENCE);
	await(1);
	tear_down();
}

/* A reply lands in the buffer of a write, and is polled first or last. */
static void replied(void)
{
	struct ibv_sge reply;

	usual();
	reply = piece(SIZE, 8);
	for (int is_signalled = 0; is_signalled < 2; is_signalled++) {
		buffer[SIZE] = (char)(buffer[0] + 1);
		receive(3, piece(0, 8));
		write_from(piece(0, 8), is_signalled ? IBV_SEND_SIGNALED : 0);
		need(!post(IBV_WR_SEND, 2, IBV_SEND_SIGNALED, &reply, 1));
		await(2 + is_signalled);
	}
	tear_down();
}

/* That a later message has come is as good as a completion, but only once it has been polled. */
static void answered(void)
{
	struct ibv_sge reply;

	usual();
	reply = piece(SIZE, 8);
	receive(3, piece((size_t)2 * SIZE, 8));
	write_from(piece(0, 8), 0);
	need(!post(IBV_WR_SEND, 2, 0, &reply, 1));
	buffer[0] = (char)(buffer[0] + wrong);
	await(1);
	buffer[0]++;
	write_from(reply, IBV_SEND_SIGNALED);
	await(1);
	tear_down();
}

/* A read lands in the buffer of an earlier write, or beside it. */
static void read_back(void)
{
	struct ibv_sge into;

	usual();
	into = piece(wrong ? 8 : 0, 8);
	buffer[SIZE] = (char)(buffer[0] + 1);
	write_from(piece(0, 8), 0);
	write_from(piece(SIZE, 8), 0);
	need(!post(IBV_WR_RDMA_READ, 2, IBV_SEND_SIGNALED, &into, 1));
	buffer[0] = (char)(buffer[0] + wrong * 2);
	await(1);
	tear_down();
}

/* The reply is a write with immediate data, into the buffer of the request. */
static void written_back(void)
{
	struct ibv_sge reply;
	struct ibv_send_wr *bad,
		wr = { .sg_list = &reply, .num_sge = 1, .opcode = IBV_WR_RDMA_WRITE_WITH_IMM };

	usual();
	reply = piece(SIZE, 8);
	wr.wr.rdma.remote_addr = (uintptr_t)buffer;
	wr.wr.rdma.rkey = mr->rkey;
	buffer[SIZE] = (char)(buffer[0] + 1);
	receive(3, piece((size_t)2 * SIZE, 8));
	write_from(piece(0, 8), 0);
	need(!ibv_post_send(qp, &wr, &bad));
	await(1);
	tear_down();
}

/* The request is done, but the program has not polled to learn it. */
static void unmap(uint32_t length)
{
	char *pages =
		mmap(NULL, 2 * LARGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ibv_mr *large;
	struct ibv_sge sge;
	struct ibv_cq *woken;
	void *unused;

	usual();
	need((large = ibv_reg_mr(pd, pages, 2 * LARGE, ACCESS)));
	sge = (struct ibv_sge){ (uintptr_t)pages, length, large->lkey };
	receive(1, (struct ibv_sge){ (uintptr_t)pages + LARGE, LARGE, large->lkey });
	need(!ibv_req_notify_cq(cq, 0));
	need(!post(IBV_WR_SEND, 2, IBV_SEND_SIGNALED, &sge, 1));
	need(!ibv_get_cq_event(channel, &woken, &unused));
	ibv_ack_cq_events(cq, 1);
	need(!wrong || !munmap(pages, LARGE));
	await(2);
	need(!ibv_dereg_mr(large));
	tear_down();
}

static void unmapped(void)
{
	unmap(LARGE);
}

static void unmapped_small(void)
{
	unmap(8);
}

/* Whether the device refuses it, fails it or lets it pass. */
static void try_request(enum ibv_wr_opcode opcode, struct ibv_sge sge)
{
	struct ibv_wc wc;

	if (!post(opcode, 7, IBV_SEND_SIGNALED, &sge, 1)) {
		while (!poll_one(&wc))
			sched_yield();
	}
}

static void past_the_end(void)
{
	usual();
	try_request(IBV_WR_RDMA_WRITE, piece(sizeof(buffer) - 8, wrong ? 11 : 8));
	tear_down();
}

static void before_the_start(void)
{
	set_up(1024, DEPTH, true);
	receive(1, piece(wrong ? (size_t)-5 : 0, 8));
	tear_down();
}

static void stale_lkey(void)
{
	struct ibv_mr *other;
	struct ibv_sge sge;

	usual();
	need((other = ibv_reg_mr(pd, buffer, SIZE, ACCESS)));
	/* An empty SGE names no memory. */
	sge = (struct ibv_sge){ (uintptr_t)buffer, wrong ? 8 : 0, other->lkey };
	need(!ibv_dereg_mr(other));
	try_request(IBV_WR_RDMA_WRITE, sge);
	tear_down();
}

static void other_pd(void)
{
	struct ibv_pd *other;
	struct ibv_mr *foreign;

	usual();
	need((other = ibv_alloc_pd(context)));
	need((foreign = ibv_reg_mr(wrong ? other : pd, buffer, SIZE, ACCESS)));
	receive(1, (struct ibv_sge){ (uintptr_t)buffer, 8, foreign->lkey });
	destroy_qp();
	need(!ibv_dereg_mr(foreign) && !ibv_dealloc_pd(other));
	tear_down();
}

/* With an iova, so that SGEs are not addresses. */
static void read_only(void)
{
	struct ibv_mr *constant;
	uint64_t iova = 0x7000000 + (uintptr_t)buffer % (uintptr_t)getpagesize();

	usual();
	need((constant = ibv_reg_mr_iova(pd, buffer, SIZE, iova, 0)));
	try_request(wrong ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE,
		    (struct ibv_sge){ iova, 8, constant->lkey });
	need(!ibv_dereg_mr(constant));
	tear_down();
}

static void deregister(bool shares)
{
	struct ibv_mr *other;

	set_up(1024, DEPTH, shares);
	need((other = ibv_reg_mr(pd, buffer, SIZE, ACCESS)));
	receive(1, piece(0, 8));
	receive(2, (struct ibv_sge){ (uintptr_t)buffer, 8, other->lkey });
	if (!wrong)
		need(!ibv_modify_qp(qp, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR },
				    IBV_QP_STATE));
	need(!ibv_dereg_mr(other)); /* site: dereg */
	tear_down();
}

static void dereg_receive(void)
{
	deregister(false);
}

static void dereg_shared(void)
{
	deregister(true);
}

static void dereg_send(void)
{
	struct ibv_mr *other;

	usual();
	need((other = ibv_reg_mr(pd, buffer, SIZE, ACCESS)));
	write_from((struct ibv_sge){ (uintptr_t)buffer, 8, other->lkey }, IBV_SEND_SIGNALED);
	if (!wrong)
		await(1);
	need(!ibv_dereg_mr(other)); /* site: dereg_send */
	tear_down();
}

/* A request that was refused is not outstanding. */
static void refused(void)
{
	struct ibv_sge list[200];
	struct ibv_mr *other;

	usual();
	need((other = ibv_reg_mr(pd, buffer, SIZE, ACCESS)));
	for (int i = 0; i < 200; i++)
		list[i] = (struct ibv_sge){ (uintptr_t)buffer, 1, other->lkey };
	need(post(IBV_WR_RDMA_WRITE, 1, IBV_SEND_SIGNALED, list, 200));
	need(!ibv_dereg_mr(other));
	tear_down();
}

/* The device stops at a full queue or at too many SGEs, and so must the checker. */
static void endless(void)
{
	size_t page = (size_t)getpagesize();
	char *pages =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ibv_sge *last = (struct ibv_sge *)(void *)(pages + page) - 1;
	struct ibv_recv_wr *bad, wr = { .next = &wr, .sg_list = last, .num_sge = 500 };

	usual();
	need(!mprotect(pages + page, page, PROT_NONE));
	*last = piece(0, 8);
	need(ibv_post_recv(qp, &wr, &bad) && bad == &wr);
	need(post(IBV_WR_RDMA_WRITE, 1, IBV_SEND_SIGNALED, last, 500));
	wr.num_sge = 1;
	need(ibv_post_recv(qp, &wr, &bad) && bad == &wr);
	tear_down();
}

/* Without optimisation, these lie several functions deep in the header. */
static void helpers(void)
{
	struct rdma_cm_id id = { 0 };
	uintptr_t to = (uintptr_t)buffer + SIZE;
	struct ibv_mr *one, *other;

	usual();
	id.qp = qp;
	id.pd = pd;
	need(!rdma_post_write(&id, 0, buffer, 8, mr, 0, to, mr->rkey));	    /* site: helper */
	need(!rdma_post_write(&id, 0, buffer + 8, 8, mr, 0, to, mr->rkey)); /* site: helper2 */
	buffer[0] = (char)(buffer[0] + wrong);
	buffer[8] = (char)(buffer[8] + wrong);
	write_from(piece(16, 8), IBV_SEND_SIGNALED);
	await(1);
	tear_down();
	open_device();
	need((id.pd = ibv_alloc_pd(context)));	       /* site: helper_pd */
	need((one = rdma_reg_msgs(&id, buffer, 8)));   /* site: helper_mr */
	need((other = rdma_reg_msgs(&id, buffer, 9))); /* site: helper_mr2 */
	need(wrong || (!ibv_dereg_mr(one) && !ibv_dereg_mr(other) && !ibv_dealloc_pd(id.pd)));
	need(!ibv_close_device(context));
}

static void unsignalled(void)
{
	usual();
	for (uint32_t i = 1; i <= granted.max_send_wr; i++)
		write_from(piece(0, 8), !wrong && i == granted.max_send_wr ? IBV_SEND_SIGNALED : 0);
	tear_down();
}

static void fill_cq(bool shares)
{
	set_up(4, 256, shares);
	need(cq->cqe < 256);
	for (int i = 0; i < cq->cqe + wrong; i++)
		receive((uint64_t)i, piece(0, 8));
	tear_down();
}

static void small_cq(void)
{
	fill_cq(false);
}

static void small_cq_shared(void)
{
	fill_cq(true);
}

/* In the wrong run, the test creates the file when it has read the report. */
static void await_release(const char *name)
{
	if (!wrong)
		poll(NULL, 0, 20);
	while (wrong && access(name, F_OK))
		poll(NULL, 0, 10);
}

static void on_signal(int number)
{
	(void)number;
}

static void handle(int number, int flags)
{
	const struct sigaction action = { .sa_handler = on_signal, .sa_flags = flags };

	need(!sigaction(number, &action, NULL));
}

/* A signal that restarts must neither end the wait nor hide it, whatever other handlers do. */
static void *arm_late(void *sleeper)
{
	for (int i = 0; wrong && i < 10; i++) {
		poll(NULL, 0, 20);
		need(!pthread_kill(*(pthread_t *)sleeper, SIGUSR2));
	}
	await_release("unarmed-cq");
	need(!ibv_req_notify_cq(cq, 0));
	write_from(piece(0, 8), IBV_SEND_SIGNALED);
	return NULL;
}

static void one_event(void)
{
	struct ibv_cq *woken;
	void *unused;

	need(!ibv_req_notify_cq(cq, 0));
	write_from(piece(0, 8), IBV_SEND_SIGNALED);
	need(!ibv_get_cq_event(channel, &woken, &unused));
	await(1);
}

/* It was armed once, and not again. */
static void unarmed(void)
{
	struct ibv_cq *woken;
	pthread_t thread, self = pthread_self();
	void *unused;

	handle(SIGUSR1, 0);
	handle(SIGUSR2, SA_RESTART);
	usual();
	one_event();
	if (!wrong)
		need(!ibv_req_notify_cq(cq, 0));
	need(!pthread_create(&thread, NULL, arm_late, &self));
	need(!ibv_get_cq_event(channel, &woken, &unused)); /* site: sleep */
	need(!pthread_join(thread, NULL));
	ibv_ack_cq_events(cq, 2);
	tear_down();
}

static void *acknowledge_late(void *unused)
{
	await_release("unacknowledged");
	ibv_ack_cq_events(cq, 1);
	return unused;
}

static void unacknowledged(void)
{
	pthread_t thread;

	usual();
	one_event();
	need(!pthread_create(&thread, NULL, acknowledge_late, NULL));
	tear_down();
	need(!pthread_join(thread, NULL));
}

static struct ibv_pd *kept[3];

static void clean_up(void)
{
	for (int i = 0; !wrong && i < 3; i++)
		need(!ibv_dealloc_pd(kept[i]));
	need(wrong || !ibv_close_device(context));
}

/* The handler is older than the context, so it runs late. */
static void leak(void)
{
	static volatile int count = 3;

	atexit(clean_up);
	open_device();
	for (int i = 0; i < count; i++)
		need((kept[i] = ibv_alloc_pd(context))); /* site: leak */
}

static void leak_at_close(void)
{
	struct ibv_cq *other;

	usual();
	need((other = ibv_create_cq(context, 1, NULL, NULL, 0))); /* site: leak_at_close */
	need(wrong || !ibv_destroy_cq(other));
	tear_down();
}

/* The child answers for its own objects, and not for those that it inherits. */
static void forked(void)
{
	int status;

	usual();
	fflush(NULL);
	if (!fork()) {
		open_device();
		need(wrong || !ibv_close_device(context));
		exit(0);
	}
	need(wait(&status) > 0 && WIFEXITED(status));
	write_from(piece(0, 8), IBV_SEND_SIGNALED);
	await(1);
	tear_down();
}

static int done[THREADS];

/* Each thread has a buffer of its own, and any of them may poll its completion. */
static void *work(void *argument)
{
	size_t self = (size_t)((int *)argument - done);
	struct ibv_sge sge = piece(self * 64, 64);
	struct ibv_wc wc;

	for (int round = 1; round <= 200; round++) {
		buffer[self * 64]++;
		need(!post(IBV_WR_RDMA_WRITE, self, IBV_SEND_SIGNALED, &sge, 1));
		while (__atomic_load_n(&done[self], __ATOMIC_ACQUIRE) < round) {
			if (poll_one(&wc))
				__atomic_add_fetch(&done[wc.wr_id], 1, __ATOMIC_RELEASE);
			else
				sched_yield();
		}
	}
	return NULL;
}

static void threads(void)
{
	pthread_t workers[THREADS];

	usual();
	for (int i = 0; i < THREADS; i++)
		need(!pthread_create(&workers[i], NULL, work, &done[i]));
	for (int i = 0; i < THREADS; i++)
		need(!pthread_join(workers[i], NULL));
	/* The records must have come through in order. */
	write_from(piece(0, 8), IBV_SEND_SIGNALED);
	buffer[0] = (char)(buffer[0] + wrong);
	await(1);
	tear_down();
}

#define CASE(name)                                                                                 \
	{                                                                                          \
#name, name                                                                        \
	}

static const struct {
	const char *name;
	void (*run)(void);
} cases[] = {
	CASE(changed),	      CASE(changed_unsignalled),
	CASE(fenced),	      CASE(answered),
	CASE(replied),	      CASE(unmapped),
	CASE(past_the_end),   CASE(before_the_start),
	CASE(stale_lkey),     CASE(other_pd),
	CASE(read_only),      CASE(dereg_receive),
	CASE(dereg_shared),   CASE(dereg_send),
	CASE(refused),	      CASE(unsignalled),
	CASE(small_cq),	      CASE(small_cq_shared),
	CASE(unarmed),	      CASE(unacknowledged),
	CASE(leak_at_close),  CASE(forked),
	CASE(threads),	      CASE(leak),
	CASE(read_back),      CASE(written_back),
	CASE(unmapped_small), CASE(endless),
	CASE(helpers),
};

int main(int argc, char **argv)
{
	need(argc > 5);
	device_name = argv[1];
	gid_index = (int)strtol(argv[2], NULL, 10);
	builders = !strcmp(argv[3], "builders");
	wrong = !strcmp(argv[4], "wrong");
	for (int word = 5; word < argc; word++) {
		size_t i = 0;

		while (strcmp(cases[i].name, argv[word]) != 0)
			need(++i < sizeof(cases) / sizeof(cases[0]));
		cases[i].run();
	}
	/* Into a buffer that must survive a failed run. */
	printf("finished\n");
	return 0;
}
