/*
 * Traffic between buffers from ibv_alloc_buf(): a ping-pong of RDMA writes, a stream of writes or
 * of reads, or a stream of memcpy() between two such buffers of one process.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "bench/pair.h"
#include "bench/rc.h"
#include "utils/tool/tool.h"

#define ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)
#define MAX_SIZE (1 << 30)
#define SIGNAL_EVERY (RC_DEPTH / 2)

enum mode {
	PING_PONG,
	WRITE,
	READ,
	MEMCPY,
	MODES
};

static const char *const mode_names[MODES] = { "ping-pong", "write", "read", "memcpy" };

struct buffer {
	uint64_t *words;
	struct ibv_buf *buf;
	struct ibv_mr *mr;
};

struct address {
	uint64_t source, target;
	uint32_t source_key, target_key, qp, lid;
};

struct side {
	struct pair pair;
	struct rc_device device;
	struct ibv_qp *qp;
	struct buffer source, target;
	struct address peer;
	enum mode mode;
	size_t size, words;
	size_t posted, completed;
};

static void allocate(struct side *side, struct buffer *buffer)
{
	struct ibv_pd *pd = side->device.pd;

	buffer->words = ibv_alloc_buf(pd, side->size, &buffer->buf);
	rc_require(buffer->words);
	buffer->mr = ibv_reg_buf_mr(pd, buffer->buf, buffer->words, side->size, ACCESS);
	rc_require(buffer->mr);
}

static void release(struct buffer *buffer)
{
	rc_require(!ibv_dereg_mr(buffer->mr));
	ibv_free_buf(buffer->buf);
}

static void set_up(struct side *side)
{
	struct address mine;

	rc_open(&side->device, rc_first_device(), RC_DEPTH);
	allocate(side, &side->source);
	allocate(side, &side->target);
	side->qp = rc_create_qp(&side->device);
	mine = (struct address){
		.source = (uintptr_t)side->source.words,
		.target = (uintptr_t)side->target.words,
		.source_key = side->source.mr->rkey,
		.target_key = side->target.mr->rkey,
		.qp = side->qp->qp_num,
		.lid = side->device.lid,
	};
	pair_swap(&side->pair, &mine, &side->peer, sizeof(mine));
	rc_connect_qp(side->qp, side->peer.lid, side->peer.qp);
	pair_barrier(&side->pair);
}

static void tear_down(struct side *side)
{
	pair_barrier(&side->pair);
	rc_require(!ibv_destroy_qp(side->qp));
	release(&side->source);
	release(&side->target);
	rc_close(&side->device);
}

/* Polls until no more than `left` requests are outstanding. */
static void drain(struct side *side, size_t left)
{
	struct ibv_wc wc;

	while (side->posted - side->completed > left)
		if (rc_poll(&side->device, &wc))
			side->completed = wc.wr_id;
}

/* From a source to a target, and then makes room for the next. */
static void post(struct side *side, bool last)
{
	bool read = side->mode == READ;
	const struct buffer *local = read ? &side->target : &side->source;
	struct ibv_sge sge = { (uintptr_t)local->words, side->size, local->mr->lkey };
	struct ibv_send_wr wr = {
		.wr_id = ++side->posted,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = read ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE,
		.wr.rdma.remote_addr = read ? side->peer.source : side->peer.target,
		.wr.rdma.rkey = read ? side->peer.source_key : side->peer.target_key,
	};
	struct ibv_send_wr *bad;

	if (last || side->posted % SIGNAL_EVERY == 0)
		wr.send_flags = IBV_SEND_SIGNALED;
	rc_require(!ibv_post_send(side->qp, &wr, &bad));
	drain(side, last ? 0 : RC_DEPTH - 1);
}

/* A write's last word lands last. Nothing but the previous round's number may precede this one. */
static void await(const struct side *side, uint64_t number)
{
	uint64_t seen;

	do
		seen = __atomic_load_n(&side->target.words[side->words - 1], __ATOMIC_ACQUIRE);
	while (seen == number - 1);
	if (seen != number)
		errx(EXIT_FAILURE, "round %llu brought %llu", (unsigned long long)number,
		     (unsigned long long)seen);
}

static void ping_pong(struct side *side)
{
	struct pair *pair = &side->pair;

	for (size_t round = 0; round <= pair->iterations; round++) {
		if (!pair->client)
			await(side, round + 1);
		side->source.words[side->words - 1] = round + 1;
		post(side, round == pair->iterations);
		pair_stamp(pair, round);
		if (pair->client)
			await(side, round + 1);
	}
}

static uint64_t pattern(size_t index, uint64_t pass, bool client)
{
	return (index + 1) * 0x9e3779b97f4a7c15 + 2 * pass + client;
}

static void copy(struct side *side)
{
	memcpy(side->target.words, side->source.words, side->size);
	/* Or the compiler may keep only the last copy. */
	__asm__ volatile("" ::: "memory");
}

/* Each pass carries other bytes, which the side that holds the target then checks. */
static void stream(struct side *side, uint64_t pass, size_t count)
{
	struct pair *pair = &side->pair;

	for (size_t i = 0; i < side->words; i++)
		side->source.words[i] = pattern(i, pass, pair->client);
	pair_barrier(pair);
	pair_stamp(pair, 0);
	for (size_t i = 1; pair->client && i <= count; i++) {
		if (side->mode == MEMCPY)
			copy(side);
		else
			post(side, i == count);
	}
	pair_stamp(pair, pair->iterations);
	pair_barrier(pair);
	if (pair->client == (side->mode == WRITE))
		return;
	for (size_t i = 0; i < side->words; i++)
		if (side->target.words[i] != pattern(i, pass, side->mode != READ))
			errx(EXIT_FAILURE, "word %zu of the target is wrong", i);
}

static enum mode parse_mode(const char *name)
{
	for (enum mode mode = 0; mode < MODES; mode++)
		if (!strcmp(name, mode_names[mode]))
			return mode;
	errx(EXIT_FAILURE, "'%s' is not ping-pong, write, read or memcpy", name);
}

int main(int argc, char **argv)
{
	struct side side = { 0 };

	if (argc != 3 + PAIR_ARGUMENTS)
		errx(EXIT_FAILURE, "takes ping-pong|write|read|memcpy SIZE " PAIR_USAGE);
	side.mode = parse_mode(argv[1]);
	if (!tool_parse("SIZE", argv[2], sizeof(uint64_t), MAX_SIZE, &side.size))
		return EXIT_FAILURE;
	if (side.size % sizeof(uint64_t))
		errx(EXIT_FAILURE, "SIZE must be a multiple of 8");
	side.words = side.size / sizeof(uint64_t);
	pair_start(&side.pair, argv + 3);
	set_up(&side);
	if (side.mode == PING_PONG) {
		ping_pong(&side);
	} else {
		stream(&side, 0, RC_DEPTH); /* takes the page faults */
		stream(&side, 1, side.pair.iterations);
	}
	tear_down(&side);
	return side.mode == PING_PONG ? pair_finish(&side.pair) : pair_finish_stream(&side.pair);
}
