/* Usage: oshrun -n RANKS shmem. OpenSHMEM's puts, gets, atomics and collectives, checked. */
#include <inttypes.h>
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>

#include "pattern.h"

enum {
	LARGEST = 4 << 20,
	GUARD = 64,
	TICKETS = 4, /* for each rank */
};

static uint64_t crossed; /* by this rank's puts and gets; the same on every rank */

/* Static data is symmetric too, and is registered apart from the heap. */
static long next_ticket, winner, flag;

void abort_job(void)
{
	shmem_global_exit(EXIT_FAILURE);
}

static void *allocate_symmetric(size_t length)
{
	void *memory = shmem_malloc(length);

	if (!memory)
		fail("no symmetric memory for %zu bytes", length);
	return memory;
}

/* The target learns of the data from a flag that is put after a fence, and makes no other call. */
static void put_and_get(char *symmetric, char *private, size_t length, int step)
{
	int distance = 1 + step % (ranks - 1);
	int target = (rank + distance) % ranks, origin = (rank + ranks - distance) % ranks;

	pattern_fill(private, length, pattern_seed(step, rank, target));
	pattern_fill(symmetric + length, GUARD, 0);
	shmem_barrier_all();
	shmem_putmem(symmetric, private, length, target);
	shmem_fence();
	shmem_long_p(&flag, step, target);
	shmem_long_wait_until(&flag, SHMEM_CMP_EQ, step);
	pattern_check("shmem_putmem", symmetric, length, pattern_seed(step, origin, rank));
	pattern_check("the bytes after shmem_putmem", symmetric + length, GUARD, 0);

	pattern_fill(symmetric, length, pattern_seed(step, rank, rank));
	shmem_barrier_all();
	shmem_getmem(private, symmetric, length, target);
	pattern_check("shmem_getmem", private, length, pattern_seed(step, target, target));
	shmem_barrier_all();
	crossed += 2 * length;
}

/* Each ticket must be drawn once, and one rank alone must win the swap. */
static void contend(void)
{
	static long sync[SHMEM_COLLECT_SYNC_SIZE];
	static uint64_t tickets[TICKETS];
	uint64_t *drawn = allocate_symmetric(sizeof(tickets) * ranks);
	long seen;

	for (int next = 0; next < SHMEM_COLLECT_SYNC_SIZE; next++)
		sync[next] = SHMEM_SYNC_VALUE;
	for (int next = 0; next < TICKETS; next++)
		tickets[next] = shmem_long_atomic_fetch_add(&next_ticket, 1, 0);
	seen = shmem_long_atomic_compare_swap(&winner, 0, rank + 1, 0);
	shmem_barrier_all();
	expect_equal("shmem_long_atomic_compare_swap", seen ?: rank + 1, shmem_long_g(&winner, 0));
	shmem_fcollect64(drawn, tickets, TICKETS, 0, 0, ranks, sync);
	check_each_once("shmem_long_atomic_fetch_add", drawn, (size_t)TICKETS * ranks);
	shmem_free(drawn);
}

int main(void)
{
	char *symmetric, *private;
	int step = 0;

	shmem_init();
	rank = shmem_my_pe();
	ranks = shmem_n_pes();
	if (ranks < 2)
		fail("needs two ranks or more");
	symmetric = allocate_symmetric(LARGEST + GUARD);
	private = allocate(LARGEST);
	for (size_t length = LARGEST; length; length /= 11)
		put_and_get(symmetric, private, length, ++step);
	contend();
	shmem_free(symmetric);
	free(private);
	if (rank == 0)
		printf("shmem: %d ranks checked %" PRIu64 " bytes\n", ranks, crossed * ranks);
	fflush(stdout);
	shmem_finalize();
	return 0;
}
