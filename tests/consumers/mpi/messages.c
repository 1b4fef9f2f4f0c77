/* Point-to-point messages. In each step every rank sends to one rank and hears from another. */
#include <stdlib.h>

#include "exercise.h"

enum {
	LARGEST = 64 << 20,
	/* Libraries change protocol below this, so sizes there also miss each power of two. */
	THRESHOLDS_END = 256 << 10,
	GUARD = 64,
	FLOOD = 600,
};

enum manner {
	EXPECTED,
	UNEXPECTED,
	SYNCHRONOUS,
};

static char *outgoing, *incoming;
static int step;

static void exchange(int length, enum manner manner)
{
	int to = rank_after(distance_at(step)), from = rank_before(distance_at(step)), count;
	MPI_Request send, receive;
	MPI_Status status;

	pattern_fill(outgoing, length, pattern_seed(step, rank, to));
	pattern_fill(incoming + length, GUARD, 0);
	if (manner != UNEXPECTED)
		MPI_Irecv(incoming, length + GUARD, MPI_BYTE, from, step, MPI_COMM_WORLD, &receive);
	if (manner == SYNCHRONOUS)
		MPI_Issend(outgoing, length, MPI_BYTE, to, step, MPI_COMM_WORLD, &send);
	else
		MPI_Isend(outgoing, length, MPI_BYTE, to, step, MPI_COMM_WORLD, &send);
	if (manner == UNEXPECTED) {
		MPI_Probe(MPI_ANY_SOURCE, step, MPI_COMM_WORLD, &status);
		expect_equal("the probed source", status.MPI_SOURCE, from);
		MPI_Irecv(incoming, length + GUARD, MPI_BYTE, from, step, MPI_COMM_WORLD, &receive);
	}
	MPI_Wait(&receive, &status);
	MPI_Wait(&send, MPI_STATUS_IGNORE);

	MPI_Get_count(&status, MPI_BYTE, &count);
	expect_equal("the message's length", count, length);
	pattern_check("a message", incoming, length, pattern_seed(step, from, rank));
	pattern_check("the bytes after a message", incoming + length, GUARD, 0);
	crossed += length;
	step++;
}

/* Every second word of the sender's arrives in every third of the receiver's. */
static void exchange_strided(int words)
{
	int to = rank_after(1), from = rank_before(1);
	uint64_t *spread = allocate(3 * sizeof(*spread) * words);
	MPI_Datatype seconds, thirds;

	MPI_Type_vector(words, 1, 2, MPI_UINT64_T, &seconds);
	MPI_Type_vector(words, 1, 3, MPI_UINT64_T, &thirds);
	MPI_Type_commit(&seconds);
	MPI_Type_commit(&thirds);
	pattern_fill(outgoing, 2 * sizeof(*spread) * words, pattern_seed(step, rank, to));
	MPI_Sendrecv(outgoing, 1, seconds, to, step, spread, 1, thirds, from, step, MPI_COMM_WORLD,
		     MPI_STATUS_IGNORE);
	for (int index = 0; index < 3 * words; index++) {
		uint64_t sent = pattern_word(pattern_seed(step, from, rank), index / 3 * 2UL);

		expect_equal("a strided word", spread[index], index % 3 ? 0 : sent);
	}
	MPI_Type_free(&seconds);
	MPI_Type_free(&thirds);
	free(spread);
	crossed += sizeof(*spread) * words;
	step++;
}

/* More messages at once than a library has receives posted. They must keep their order. */
static void flood(size_t length)
{
	int to = rank_after(1), from = rank_before(1);
	MPI_Request sends[FLOOD];

	for (int next = 0; next < FLOOD; next++) {
		char *data = outgoing + next * length;

		pattern_fill(data, length, pattern_seed(step + next, rank, to));
		MPI_Isend(data, (int)length, MPI_BYTE, to, step, MPI_COMM_WORLD, &sends[next]);
	}
	for (int next = 0; next < FLOOD; next++) {
		MPI_Recv(incoming, (int)length, MPI_BYTE, from, step, MPI_COMM_WORLD,
			 MPI_STATUS_IGNORE);
		pattern_check("a flood", incoming, length, pattern_seed(step + next, from, rank));
	}
	for (int next = 0; next < FLOOD; next++)
		MPI_Wait(&sends[next], MPI_STATUS_IGNORE);
	crossed += FLOOD * length;
	step += FLOOD;
}

void exercise_messages(void)
{
	outgoing = allocate(LARGEST);
	incoming = allocate(LARGEST + GUARD);
	for (int length = 1; length <= LARGEST; length *= 2) {
		exchange(length, EXPECTED);
		if (length <= THRESHOLDS_END) {
			exchange(length - 1, UNEXPECTED);
			exchange(length + 1, SYNCHRONOUS);
		}
	}
	exchange_strided(100);
	exchange_strided(100000);
	flood(200);
	free(outgoing);
	free(incoming);
}
