/*
 * `ping-pong COUNT`: half the median round trip of 8 bytes between two ranks.
 * `steps COUNT`: the median and the worst time of a step, in which every rank passes 64 KiB to its
 * neighbour and all join a reduction. Both check what they receive.
 */
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_COUNT 100000000
#define HALO_WORDS 8192
/* Not timed, because a library connects, and chooses its protocol, in the first rounds. */
#define WARM_UP 100

static int rank, ranks;

static void require(bool condition, const char *complaint)
{
	if (condition)
		return;
	fprintf(stderr, "rank %d: %s\n", rank, complaint);
	MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
	exit(EXIT_FAILURE);
}

static void receive(uint64_t expected)
{
	uint64_t word;

	MPI_Recv(&word, 1, MPI_UINT64_T, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	require(word == expected, "received the wrong number");
}

/* Returns the time just after sending, so that reading the clock overlaps the message's flight. */
static double ping_pong(uint64_t round)
{
	double now = 0;

	if (rank == 1)
		receive(round);
	MPI_Send(&round, 1, MPI_UINT64_T, !rank, 0, MPI_COMM_WORLD);
	if (rank == 0) {
		now = MPI_Wtime();
		receive(round);
	}
	return now;
}

static double step(uint64_t round)
{
	static uint64_t out[HALO_WORDS], in[HALO_WORDS];
	int next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks;
	uint64_t sum;

	for (size_t i = 0; i < HALO_WORDS; i++)
		out[i] = (round + i) * ranks + rank;
	MPI_Sendrecv(out, HALO_WORDS, MPI_UINT64_T, next, 0, in, HALO_WORDS, MPI_UINT64_T, previous,
		     0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	for (size_t i = 0; i < HALO_WORDS; i++)
		require(in[i] == (round + i) * ranks + previous, "received the wrong halo");
	MPI_Allreduce(&round, &sum, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
	require(sum == round * ranks, "the reduction is wrong");
	return MPI_Wtime();
}

static int compare_times(const void *first, const void *second)
{
	double a = *(const double *)first, b = *(const double *)second;

	return (a > b) - (a < b);
}

/* Fills `intervals` with the seconds between rounds, shortest first. */
static void time_rounds(double (*run)(uint64_t round), double *intervals, long count)
{
	double before = 0;

	for (long round = 0; round < WARM_UP + count; round++) {
		double now = run(round);

		if (round >= WARM_UP)
			intervals[round - WARM_UP] = now - before;
		before = now;
	}
	qsort(intervals, count, sizeof(*intervals), compare_times);
}

int main(int argc, char **argv)
{
	double *intervals;
	bool steps;
	long count;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	require(argc == 3, "takes ping-pong|steps COUNT");
	steps = !strcmp(argv[1], "steps");
	require(steps || (!strcmp(argv[1], "ping-pong") && ranks == 2),
		"takes steps, or ping-pong on two ranks");
	count = strtol(argv[2], NULL, 10);
	require(count > 0 && count <= MAX_COUNT, "COUNT must be from 1 to 100000000");
	intervals = calloc(count, sizeof(*intervals));
	require(intervals, "out of memory");

	time_rounds(steps ? step : ping_pong, intervals, count);
	if (rank == 0 && steps)
		printf("%.4f ms median\n%.4f ms worst\n", intervals[count / 2] * 1e3,
		       intervals[count - 1] * 1e3);
	else if (rank == 0)
		printf("%.4f us one way\n", intervals[count / 2] / 2 * 1e6);
	free(intervals);
	MPI_Finalize();
	return 0;
}
