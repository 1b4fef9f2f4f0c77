/* One-sided communication, under fences and with a passive target. */
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "exercise.h"

enum {
	LARGEST = 4 << 20,
	GUARD = 64,
	SUMS = 3000,
	TICKETS = 4, /* for each rank */
};

/* What each rank exposes. Contended words are rank 0's. */
struct exposed {
	uint64_t next_ticket, winner, locked_count;
	uint64_t sums[SUMS];
	/* MPICH 4.0 misplaces an allocated window whose size is not a multiple of 16. */
	_Alignas(16) char written[LARGEST + GUARD], read[LARGEST];
};

#define AT(member) offsetof(struct exposed, member)

enum epoch {
	FENCED,
	PASSIVE,
};

static MPI_Win window;
static struct exposed *mine;
static int step;

/* Publishes this rank's own stores, and lets it reach the others. */
static void begin(enum epoch epoch)
{
	if (epoch == FENCED) {
		MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
		return;
	}
	MPI_Win_lock_all(0, window);
	MPI_Win_sync(window);
	MPI_Barrier(MPI_COMM_WORLD);
}

/* Afterwards every rank's operations are complete, and their targets see them. */
static void end(enum epoch epoch)
{
	if (epoch == FENCED) {
		MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
		return;
	}
	MPI_Win_flush_all(window);
	MPI_Barrier(MPI_COMM_WORLD);
	MPI_Win_sync(window);
	MPI_Win_unlock_all(window);
	/* A fence must not meet a window that another rank still has locked. */
	MPI_Barrier(MPI_COMM_WORLD);
}

static void put_and_get(enum epoch epoch, int length)
{
	int target = rank_after(distance_at(step)), origin = rank_before(distance_at(step));
	char *out = allocate(length), *in = allocate(length);

	pattern_fill(out, length, pattern_seed(step, rank, target));
	pattern_fill(mine->read, length, pattern_seed(step, rank, rank));
	pattern_fill(mine->written + length, GUARD, 0);
	begin(epoch);
	MPI_Put(out, length, MPI_BYTE, target, AT(written), length, MPI_BYTE, window);
	MPI_Get(in, length, MPI_BYTE, target, AT(read), length, MPI_BYTE, window);
	end(epoch);
	pattern_check("MPI_Put", mine->written, length, pattern_seed(step, origin, rank));
	pattern_check("the bytes after MPI_Put", mine->written + length, GUARD, 0);
	pattern_check("MPI_Get", in, length, pattern_seed(step, target, target));
	free(out);
	free(in);
	crossed += 2UL * length;
	step++;
}

/* Every rank adds to rank 0's sums at once. */
static void accumulate(enum epoch epoch)
{
	uint64_t terms[SUMS];

	pattern_fill(terms, sizeof(terms), pattern_seed(step, rank, 0));
	memset(mine->sums, 0, sizeof(mine->sums));
	begin(epoch);
	MPI_Accumulate(terms, SUMS, MPI_UINT64_T, 0, AT(sums), SUMS, MPI_UINT64_T, MPI_SUM, window);
	end(epoch);
	for (int index = 0; rank == 0 && index < SUMS; index++) {
		uint64_t sum = 0;

		for (int from = 0; from < ranks; from++)
			sum += pattern_word(pattern_seed(step, from, 0), index);
		expect_equal("MPI_Accumulate", mine->sums[index], sum);
	}
	crossed += rank ? sizeof(terms) : 0;
	step++;
}

static void draw_tickets(enum epoch epoch)
{
	uint64_t *drawn = allocate(sizeof(*drawn) * TICKETS * ranks), tickets[TICKETS], one = 1;

	mine->next_ticket = 0;
	begin(epoch);
	for (int next = 0; next < TICKETS; next++)
		MPI_Fetch_and_op(&one, &tickets[next], MPI_UINT64_T, 0, AT(next_ticket), MPI_SUM,
				 window);
	end(epoch);
	MPI_Gather(tickets, TICKETS, MPI_UINT64_T, drawn, TICKETS, MPI_UINT64_T, 0, MPI_COMM_WORLD);
	if (rank == 0) {
		expect_equal("MPI_Fetch_and_op", mine->next_ticket, (uint64_t)TICKETS * ranks);
		check_each_once("MPI_Fetch_and_op", drawn, (size_t)TICKETS * ranks);
	}
	free(drawn);
}

/*
 * Each rank bids twice, and all but the winning bid must find the winner. Rank 0 only judges:
 * Open MPI 4.1 crashes when a rank swaps in its own window.
 */
static void race_to_swap(enum epoch epoch)
{
	uint64_t bids[2] = { rank, ranks + rank }, found[2], none = 0, winner;
	int own_bids = rank ? 2 : 0;

	mine->winner = none;
	begin(epoch);
	for (int next = 0; next < own_bids; next++)
		MPI_Compare_and_swap(&bids[next], &none, &found[next], MPI_UINT64_T, 0, AT(winner),
				     window);
	end(epoch);
	winner = mine->winner;
	MPI_Bcast(&winner, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
	if (winner == none || winner >= (uint64_t)ranks)
		fail("MPI_Compare_and_swap: the winner is not a rank's first bid");
	for (int next = 0; next < own_bids; next++)
		expect_equal("MPI_Compare_and_swap", found[next],
			     bids[next] == winner ? none : winner);
}

/* An increment made of a get and a put is lost unless the lock excludes. */
static void count_under_lock(void)
{
	uint64_t count;

	MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
	MPI_Get(&count, 1, MPI_UINT64_T, 0, AT(locked_count), 1, MPI_UINT64_T, window);
	MPI_Win_flush(0, window);
	count++;
	MPI_Put(&count, 1, MPI_UINT64_T, 0, AT(locked_count), 1, MPI_UINT64_T, window);
	MPI_Win_unlock(0, window);
	MPI_Barrier(MPI_COMM_WORLD);

	MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
	MPI_Get(&count, 1, MPI_UINT64_T, 0, AT(locked_count), 1, MPI_UINT64_T, window);
	MPI_Win_unlock(0, window);
	expect_equal("the count under MPI_Win_lock", count, ranks);
}

static void exercise_window(void)
{
	static const int lengths[] = { 1, 4099, LARGEST };

	mine->locked_count = 0;
	for (enum epoch epoch = FENCED; epoch <= PASSIVE; epoch++) {
		for (size_t next = 0; next < sizeof(lengths) / sizeof(*lengths); next++)
			put_and_get(epoch, lengths[next]);
		accumulate(epoch);
		draw_tickets(epoch);
		race_to_swap(epoch);
	}
	count_under_lock();
	MPI_Win_free(&window);
}

void exercise_created_window(void)
{
	mine = allocate(sizeof(*mine));
	MPI_Win_create(mine, sizeof(*mine), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
	exercise_window();
	free(mine);
}

void exercise_allocated_window(void)
{
	MPI_Win_allocate(sizeof(*mine), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &mine, &window);
	exercise_window();
}
