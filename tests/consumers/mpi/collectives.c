/* Collectives, on all ranks and then on those of one parity. A block is one rank's share. */
#include <stdlib.h>

#include "exercise.h"

struct round {
	MPI_Comm comm;
	int me, members, root;
	int words;
	size_t block;
	uint64_t *out, *in; /* a block for each member */
	uint64_t step;
};

static uint64_t *block_at(const struct round *round, uint64_t *blocks, int member)
{
	return blocks + (size_t)member * round->words;
}

/* Begins a step, with new data for each member. */
static void prepare(struct round *round)
{
	round->step++;
	for (int to = 0; to < round->members; to++)
		pattern_fill(block_at(round, round->out, to), round->block,
			     pattern_seed(round->step, round->me, to));
}

/* The block at `place` must be what `from` prepared for `to`. */
static void check_block(const char *what, const struct round *round, int place, int from, int to)
{
	pattern_check(what, block_at(round, round->in, place), round->block,
		      pattern_seed(round->step, from, to));
	if (from != round->me)
		crossed += round->block;
}

static void check_blocks(const char *what, const struct round *round, int to)
{
	for (int from = 0; from < round->members; from++)
		check_block(what, round, from, from, to);
}

/* The first block must be the sum of what the first `terms` members prepared for `to`. */
static void check_sum(const char *what, const struct round *round, int terms, int to)
{
	for (int index = 0; index < round->words; index++) {
		uint64_t sum = 0;

		for (int from = 0; from < terms; from++)
			sum += pattern_word(pattern_seed(round->step, from, to), index);
		expect_equal(what, round->in[index], sum);
	}
	if (terms > 1)
		crossed += round->block;
}

static void move_blocks(struct round *round)
{
	uint64_t *out = round->out, *in = round->in;
	int words = round->words, root = round->root;
	MPI_Datatype word = MPI_UINT64_T;

	prepare(round);
	MPI_Bcast(round->me == root ? out : in, words, word, root, round->comm);
	if (round->me != root)
		check_block("MPI_Bcast", round, 0, root, 0);

	prepare(round);
	MPI_Scatter(out, words, word, in, words, word, root, round->comm);
	check_block("MPI_Scatter", round, 0, root, round->me);

	prepare(round);
	MPI_Gather(out, words, word, in, words, word, root, round->comm);
	if (round->me == root)
		check_blocks("MPI_Gather", round, 0);

	prepare(round);
	MPI_Allgather(out, words, word, in, words, word, round->comm);
	check_blocks("MPI_Allgather", round, 0);

	prepare(round);
	MPI_Alltoall(out, words, word, in, words, word, round->comm);
	check_blocks("MPI_Alltoall", round, round->me);
}

static void sum_blocks(struct round *round)
{
	uint64_t *out = round->out, *in = round->in;
	MPI_Datatype word = MPI_UINT64_T;
	int words = round->words;
	MPI_Request request;

	prepare(round);
	MPI_Reduce(out, in, words, word, MPI_SUM, round->root, round->comm);
	if (round->me == round->root)
		check_sum("MPI_Reduce", round, round->members, 0);

	prepare(round);
	MPI_Allreduce(out, in, words, word, MPI_SUM, round->comm);
	check_sum("MPI_Allreduce", round, round->members, 0);

	prepare(round);
	MPI_Iallreduce(out, in, words, word, MPI_SUM, round->comm, &request);
	MPI_Barrier(round->comm);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	check_sum("MPI_Iallreduce", round, round->members, 0);

	prepare(round);
	MPI_Reduce_scatter_block(out, in, words, word, MPI_SUM, round->comm);
	check_sum("MPI_Reduce_scatter_block", round, round->members, round->me);

	prepare(round);
	MPI_Scan(out, in, words, word, MPI_SUM, round->comm);
	check_sum("MPI_Scan", round, round->me + 1, 0);
}

static void run_round(MPI_Comm comm, int words)
{
	struct round round = { .comm = comm, .words = words, .block = words * sizeof(uint64_t) };

	MPI_Comm_rank(comm, &round.me);
	MPI_Comm_size(comm, &round.members);
	round.root = words % round.members;
	round.out = allocate(round.members * round.block);
	round.in = allocate(round.members * round.block);
	move_blocks(&round);
	sum_blocks(&round);
	free(round.out);
	free(round.in);
}

void exercise_collectives(void)
{
	MPI_Comm half;

	run_round(MPI_COMM_WORLD, 1);
	run_round(MPI_COMM_WORLD, 1003);
	run_round(MPI_COMM_WORLD, 65542);
	MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
	run_round(half, 5000);
	MPI_Comm_free(&half);
}
