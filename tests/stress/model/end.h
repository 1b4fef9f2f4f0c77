/*
 * One end of a connection, which plays its side of a script and holds the device to it; and the
 * worker, a thread, whose ends share two CQs and an SRQ.
 *
 * Trouble leaves open how far the traffic gets. The model then demands that some prefix of each
 * flow took effect, no shorter than either end was told.
 */
#ifndef VB_TESTS_END_H
#define VB_TESTS_END_H

#include <stdatomic.h>

#include "zone.h"

#define MAX_ENDS 4
#define SHARED_BUFFERS (MAX_ENDS * SHARED_MESSAGES)
#define CQ_ENTRIES (MAX_ENDS * 2 * MAX_STEPS + SHARED_BUFFERS)
/* In a receive's wr_id, since a failed completion has no opcode. */
#define RECEIVE_ID (1ULL << 32)

/* What an end tells the other about a round, in memory that their processes share. */
struct notice {
	struct address address;
	struct remote target;
	uint32_t bad_rkey;
	_Atomic unsigned posted;
	/* Its QP serves no more; it has nothing left to wait for; it stopped waiting for a refusal.
	 */
	atomic_bool gone, done, impatient;
	/* Valid after the traffic: how many requests surely took effect, and why the next did not.
	 */
	unsigned confirmed;
	enum ibv_wc_status first_error;
};

/* The progress of a work queue through the script. */
struct queue_state {
	unsigned posted, retired;
	bool failed;
	struct ibv_mr *keys[MAX_STEPS];
};

struct end {
	struct worker *worker;
	int connection, side, peer_rank;
	struct random scripts;
	struct script script;
	struct endpoint *endpoint;
	bool connected;
	/* Its requests cross a network that may lose a refusal. */
	bool lossy;
	struct zone local, target;
	/* Counts by type. Any thread adds to them, under the lock in control.c. */
	unsigned events[IBV_EVENT_WQ_FATAL + 1];
	struct notice *mine, *theirs;

	struct {
		struct ibv_mr *local_mr, *target_mr, *bad_mr;
		uint32_t lkey;
		struct queue_state sends, receives;
		/* Requests from this one on were posted when they could not succeed. */
		unsigned hopeless;
		/* The messages that have come whole. */
		unsigned landed;
		/* The peer's steps that are known to have taken effect. */
		unsigned witnessed;
		uint64_t next_shared;
		/* It has moved its QP to ERR, or further; it has done what the script says. */
		bool stopped, interrupted;
		bool paused;
		uint64_t waiting_since;
	} now;
};

/* Its buffers are posted in turn, and each has the number of its posting. */
struct shared_queue {
	struct ibv_srq *srq;
	struct zone zone;
	struct ibv_mr *mr;
	uint64_t posted, taken, completed;
	bool busy[SHARED_BUFFERS];
	/* How many to keep posted. */
	unsigned level;
};

struct tally {
	uint64_t requests, bytes, refusals, flushes, torn, sleeps;
};

struct worker {
	int crew;
	_Atomic unsigned round;
	/* For choices that depend on timing, and so must not disturb the scripts. */
	struct random whims;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cqs[2];
	struct ibv_pd *other_pd;
	struct shared_queue shared;
	struct end ends[MAX_ENDS];
	unsigned end_count;
	struct tally tally;
};

#define worker_for_each_end(worker, end)                                                           \
	for (struct end * (end) = (worker)->ends; (end) < (worker)->ends + (worker)->end_count;    \
	     (end)++)

static inline const struct flow *outbound(const struct end *end)
{
	return &end->script.flows[end->side];
}

static inline const struct flow *inbound(const struct end *end)
{
	return &end->script.flows[!end->side];
}

static inline const struct terms *terms_of(const struct end *end)
{
	return &end->script.terms[end->side];
}

static inline enum trouble own_trouble(const struct end *end)
{
	return trouble_of(&end->script, end->side);
}

static inline enum trouble peer_trouble(const struct end *end)
{
	return trouble_of(&end->script, !end->side);
}

static inline uint64_t whim(const struct end *end, uint64_t bound)
{
	return random_below(&end->worker->whims, bound);
}

/* ---- end.c: a round's beginning and end ---- */

void end_prepare(struct end *end);
/* Once both ends are done, and the CQs are empty. */
void end_conclude(struct end *end);
void end_check_leftovers(const struct end *end);
/* Registers a place if it has a key of its own, spoilt as the mistake says. Returns the lkey. */
uint32_t end_key_for(struct end *end, const struct place *place, enum trouble mistake,
		     struct ibv_mr **mr);
void release_key(struct ibv_mr **mr);

void end_describe(const struct end *end);
_Noreturn void end_fail(const struct end *end, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* Fails if there is a flaw in what that step of that flow left in `what`. */
void end_judge(const struct end *end, struct flaw flaw, const char *what, const struct flow *flow,
	       unsigned index);

/* ---- requests.c, receives.c and shared_queue.c. Posting returns whether there was room. ---- */

bool requests_post(struct end *end);
void requests_complete(struct end *end, const struct ibv_wc *wc);
/* For a QP whose completions are lost. */
void requests_abandon(struct end *end);

bool receives_post(struct end *end);
void receives_complete(struct end *end, const struct ibv_wc *wc);
void receives_abandon(struct end *end);

void shared_queue_open(struct shared_queue *queue);
void shared_queue_close(struct shared_queue *queue);
bool shared_queue_post(struct shared_queue *queue);
/* Accounts for a completion, and gives its buffer. */
struct place shared_queue_take(struct end *end, uint64_t number);
/* With no traffic: no buffer was passed over. */
void shared_queue_check(const struct shared_queue *queue);

/* ---- control.c: verbs in the midst of traffic ---- */

/* Does what is due. Returns whether it did anything. */
bool control_step(struct end *end, bool idle);
/* A verb that must change nothing. */
void control_meddle(struct end *end);
void control_stop(struct end *end);
void control_check_events(struct end *end);

#endif
