#include "residents.h"

#include <pthread.h>
#include <stdlib.h>

#include "by_hand.h"
#include "connection.h"
#include "fuse.h"
#include "stream.h"

#define ERRAND_REQUESTS 12

static struct party lasting_party;
static struct connection lasting;

static void take_part(struct round *round, int rank)
{
	static void (*const ways[])(const struct party *) = { round_by_hand, round_by_cm,
							      round_by_rsocket };
	const struct party party = party_join(round, rank);

	fuse_lay(&party);
	ways[round->plan.way](&party);
	party_enter(&party, OVER);
	fuse_clear(&party);
}

static void connect_for_good(struct board *board, int rank)
{
	lasting_party = party_join(&board->with_bystander, rank);
	connection_make(&lasting, &lasting_party);
}

static void await(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		;
}

static void *run_errands(void *argument)
{
	struct board *board = argument;

	for (;;) {
		await(&board->errand);
		flow_request(&lasting.flow, ERRAND_REQUESTS);
		board->errand_done = true;
	}
	return NULL;
}

void be_survivor(struct board *board)
{
	pthread_t thread;

	connect_for_good(board, SURVIVOR);
	census_prepare(lasting.flow.pd, lasting.flow.cq);
	if (pthread_create(&thread, NULL, run_errands, board))
		party_fail(&lasting_party, "cannot start a thread");
	for (;;) {
		board->obeyed = true;
		await(&board->ordered);
		/* The last errand is over, as another process has seen. This shows TSan too. */
		(void)atomic_load(&board->errand_done);
		if (board->order == TAKE_PART)
			take_part(&board->round, SURVIVOR);
		else
			board->census = census_take();
	}
}

void be_bystander(struct board *board)
{
	connect_for_good(board, VISITOR);
	flow_serve(&lasting.flow);
}

void be_visitor(struct board *board)
{
	if (board->round.plan.ring)
		setenv("VERBENA_COPY", "ring", 1);
	take_part(&board->round, VISITOR);
	exit(0);
}
