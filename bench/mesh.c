/*
 * The time and memory that a connection costs, when PROCESSES each have QPS connections to every
 * other. Both are counted from open devices until every QP has carried a checked message each way.
 */
#include "bench/mesh.h"

#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "utils/tool/tool.h"

#define MAX_PROCESSES 256
#define MAX_SLOTS 65536

struct mailbox {
	uint64_t out, in;
};

/* Shared by all the processes. */
static struct board {
	pthread_barrier_t barrier;
	_Atomic uint64_t started, ended; /* by the first process, and the last */
	_Atomic long long growth;	 /* KiB */
	uint16_t lids[MAX_PROCESSES];
	uint32_t numbers[]; /* of QPs, by rank and then slot */
} * board;

static void barrier(void)
{
	pthread_barrier_wait(&board->barrier);
}

static long long read_kib(const char *path, const char *field)
{
	FILE *file = fopen(path, "re");
	char line[256];

	if (!file)
		err(EXIT_FAILURE, "%s", path);
	while (fgets(line, sizeof(line), file)) {
		if (!strncmp(line, field, strlen(field))) {
			fclose(file);
			return strtoll(line + strlen(field), NULL, 10);
		}
	}
	errx(EXIT_FAILURE, "%s has no %s", path, field);
}

/* Pss divides a page among those that map it, so the sum over processes has each page once. */
static long long memory_kib(void)
{
	long long kib;

	barrier();
	kib = read_kib("/proc/self/smaps_rollup", "Pss:") + read_kib("/proc/self/status", "VmPTE:");
	barrier();
	return kib;
}

static size_t slots(const struct member *member)
{
	return member->ranks * member->per_pair;
}

/* The number of a connection's end among those of all processes. */
static size_t near_end(const struct member *member, size_t slot)
{
	return member->rank * slots(member) + slot;
}

static size_t far_end(const struct member *member, size_t slot)
{
	return slot / member->per_pair * slots(member) +
	       mesh_slot(member, member->rank, slot % member->per_pair);
}

static void connect_by_hand(struct member *member)
{
	for (size_t slot = 0; slot < slots(member); slot++) {
		if (slot / member->per_pair == member->rank)
			continue;
		member->qps[slot] = rc_create_qp(&member->device);
		board->numbers[near_end(member, slot)] = member->qps[slot]->qp_num;
	}
	barrier();
	for (size_t slot = 0; slot < slots(member); slot++)
		if (member->qps[slot])
			rc_connect_qp(member->qps[slot], board->lids[slot / member->per_pair],
				      board->numbers[far_end(member, slot)]);
}

/* It sleeps, since the processes may far outnumber the CPUs. */
static void await_completion(const struct rc_device *device, struct ibv_wc *wc)
{
	struct ibv_cq *cq;
	void *context;

	while (!rc_poll(device, wc)) {
		rc_require(!ibv_req_notify_cq(device->cq, 0));
		if (rc_poll(device, wc))
			return;
		rc_require(!ibv_get_cq_event(device->channel, &cq, &context));
		ibv_ack_cq_events(cq, 1);
	}
}

static void exchange(struct member *member, struct mailbox *boxes, const struct ibv_mr *mr)
{
	for (size_t slot = 0; slot < slots(member); slot++)
		if (member->qps[slot])
			rc_post_receive(member->qps[slot], slot, &boxes[slot].in, mr);
	barrier();
	for (size_t slot = 0; slot < slots(member); slot++)
		if (member->qps[slot])
			rc_post_send(member->qps[slot], slot, &boxes[slot].out, mr);
	for (size_t left = 2 * (slots(member) - member->per_pair); left; left--) {
		struct ibv_wc wc;

		await_completion(&member->device, &wc);
		if (wc.opcode == IBV_WC_RECV && boxes[wc.wr_id].in != far_end(member, wc.wr_id))
			errx(EXIT_FAILURE, "a message came from the wrong QP");
	}
}

static void *map_pages(size_t size, int sharing)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    sharing | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (memory == MAP_FAILED)
		err(EXIT_FAILURE, "mmap");
	return memory;
}

/* Ends the process, with everything still connected. */
static void take_part(struct member *member, bool by_cm)
{
	size_t size = slots(member) * sizeof(struct mailbox);
	struct mailbox *boxes = map_pages(size, MAP_PRIVATE);
	uint64_t unset = 0;
	struct ibv_mr *mr;
	long long before;

	member->qps = map_pages(slots(member) * sizeof(void *), MAP_PRIVATE);
	rc_open(&member->device, by_cm ? mesh_cm_listen(member) : rc_first_device(),
		2 * (int)slots(member));
	mr = ibv_reg_mr(member->device.pd, boxes, size, IBV_ACCESS_LOCAL_WRITE);
	rc_require(mr);
	board->lids[member->rank] = member->device.lid;
	for (size_t slot = 0; slot < slots(member); slot++) {
		boxes[slot] = (struct mailbox){ near_end(member, slot), UINT64_MAX };
		board->numbers[near_end(member, slot)] = 0; /* not to count this page later */
	}

	before = memory_kib();
	atomic_compare_exchange_strong(&board->started, &unset, vb_now());
	if (by_cm)
		mesh_cm_connect(member);
	else
		connect_by_hand(member);
	exchange(member, boxes, mr);
	board->ended = vb_now();
	board->growth += memory_kib() - before;
	exit(EXIT_SUCCESS);
}

static void make_board(const struct member *member)
{
	pthread_barrierattr_t attr;

	board = map_pages(sizeof(*board) + member->ranks * slots(member) * sizeof(uint32_t),
			  MAP_SHARED);
	if (pthread_barrierattr_init(&attr) ||
	    pthread_barrierattr_setpshared(&attr, PTHREAD_PROCESS_SHARED) ||
	    pthread_barrier_init(&board->barrier, &attr, member->ranks))
		errx(EXIT_FAILURE, "cannot make a barrier");
}

/* The members die with this process, which ends at the first failure among them. */
static void run_members(struct member *member, bool by_cm)
{
	pid_t parent = getpid();
	int status;

	for (member->rank = 0; member->rank < member->ranks; member->rank++) {
		pid_t child = fork();

		if (child < 0)
			err(EXIT_FAILURE, "fork");
		if (child)
			continue;
		if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
			errx(EXIT_FAILURE, "the parent has gone");
		take_part(member, by_cm);
	}
	while (wait(&status) > 0)
		if (status)
			errx(EXIT_FAILURE, "a process failed");
}

int main(int argc, char **argv)
{
	struct member member = { 0 };
	struct rlimit files;
	size_t connections;

	if (argc != 4 || (strcmp(argv[1], "hand") != 0 && strcmp(argv[1], "cm") != 0))
		errx(EXIT_FAILURE, "takes hand|cm PROCESSES QPS");
	if (!tool_parse("PROCESSES", argv[2], 2, MAX_PROCESSES, &member.ranks) ||
	    !tool_parse("QPS", argv[3], 1, MAX_SLOTS / member.ranks, &member.per_pair))
		return EXIT_FAILURE;
	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	make_board(&member);
	run_members(&member, !strcmp(argv[1], "cm"));

	connections = member.ranks * (member.ranks - 1) / 2 * member.per_pair;
	printf("%.3f us per connection\n%.3f KiB per connection\n",
	       (double)(board->ended - board->started) / VB_MICROSECOND / (double)connections,
	       (double)board->growth / (double)connections);
	return tool_finish(0);
}
