/*
 * One end of a connection, which plays its side of a script and holds the device to it; and the
 * worker, a thread, whose ends share two CQs and their SRQs.
 *
 * Trouble leaves open how far the traffic gets. The model then demands that some prefix of each
 * flow took effect, no shorter than either end was told. On UC and UD it demands what the messages
 * that came vouch for, and allows whatever else the steps' fates do.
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
	struct address sender, receiver;
	struct remote target, window;
	/* The target's address, for other processes' keys. */
	uintptr_t target_at;
	/* For a mistake; and the window's until it is bound. */
	uint32_t bad_rkey, unbound_rkey;
	_Atomic unsigned posted;
	/* Its window is bound; all its requests have completed. */
	atomic_bool bound, sent_all;
	/*
	 * Its QP serves no more; it has nothing left to wait for; it stopped waiting for a refusal.
	 */
	atomic_bool gone, done, impatient;
	/*
	 * Valid once it has sent all: how many requests surely took effect, and why the next did
	 * not.
	 */
	unsigned confirmed;
	enum ibv_wc_status first_error;
};

/* How XRC reaches a worker, and through it the memory of all its crew's XRC targets. */
struct entrance {
	uint32_t srq_num, rkey;
	uint32_t stale_srq_num, stale_rkey;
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
	/* One and the same, except on XRC. */
	struct endpoint *sender, *receiver;
	bool connected, attached;
	struct zone local, target;
	/* Room for an XRC target, which every process maps. */
	uint8_t *common;
	/* Counts by type. Any thread adds to them, under the lock in control.c. */
	unsigned events[IBV_EVENT_WQ_FATAL + 1];
	struct notice *mine, *theirs;

	struct {
		struct ibv_mr *local_mr, *target_mr, *bad_mr, *window_mr;
		struct ibv_mw *window;
		uint32_t lkey;
		struct queue_state sends, receives;
		/* Requests from this one on were posted when they could not succeed. */
		unsigned hopeless;
		/* The next, when last tried, waited for something that no completion announces. */
		bool held;
		/* The steps whose messages have come whole. */
		bool landed[MAX_STEPS];
		/* The peer's steps that are known to have taken effect. */
		unsigned witnessed;
		uint64_t next_shared;
		/* It has moved its QP to ERR, or further; it has done what the script says. */
		bool stopped, interrupted;
		/* It is in SQD; it has come back from SQE. */
		bool paused, resumed;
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

enum tally {
	REQUESTS,
	BYTES,
	REFUSALS,
	FLUSHES,
	TORN,
	SLEEPS,
	UC_MESSAGES,
	UD_MESSAGES,
	/* Of those two, the ones that came from another host; and through a group. */
	CROSSINGS,
	MULTICASTS,
	RESUMPTIONS,
	XRC_REQUESTS,
	DETOURS,
	WINDOWED,
	INVALIDATIONS,
	TALLIES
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
	/* These three are unused without XRC. The entrances are by rank. */
	struct ibv_xrcd *domain;
	struct shared_queue xrc;
	const struct entrance *entrances;
	struct end ends[MAX_ENDS];
	unsigned end_count;
	uint64_t tally[TALLIES];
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

static inline const struct window *window_of(const struct end *end)
{
	return &end->script.windows[end->side];
}

static inline struct shared_queue *shared_queue_of(const struct end *end)
{
	return is_xrc(&end->script) ? &end->worker->xrc : &end->worker->shared;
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
/* After the last round. */
void end_close(struct end *end);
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

/* ---- queue_pairs.c ---- */

void qps_make(struct end *end);
/* Until its receives are posted. */
void qps_get_ready(struct end *end);
/* To the other process's end, or to the next of this worker's. */
void qps_connect(struct end *end);
/* To ERR or RESET. */
void qps_move_to(const struct end *end, enum ibv_qp_state state);
/* These two do nothing to QPs that have been destroyed. */
void qps_destroy(struct end *end);
void qps_disconnect(struct end *end);
void qps_forget(struct end *end);

/* ---- target.c: the memory that the peer's requests act on, and the keys to it ---- */

void target_prepare(struct end *end);
/* Where that step of the end's own is aimed. */
void target_aim(const struct end *end, unsigned index, struct work *work);
/* What that step, a bind, asks for. */
struct ibv_mw_bind_info target_window_range(const struct end *end, unsigned index);
/* The peer's step has come as a message, which shows that those before it are done. */
void target_witness(struct end *end, unsigned last);
void target_check(struct end *end);
void target_revoke(struct end *end);

/* ---- requests.c, receives.c and shared_queue.c. Posting returns whether there was room. ---- */

bool requests_post(struct end *end);
void requests_complete(struct end *end, const struct ibv_wc *wc);
/* For a QP whose completions are lost. */
void requests_abandon(struct end *end);

bool receives_post(struct end *end);
bool receives_are_awaited(const struct end *end);
void receives_complete(struct end *end, const struct ibv_wc *wc);
void receives_abandon(struct end *end);
/* Every message that its sender was sure of has come. */
void receives_check(const struct end *end);

/* For an SRQ of SHARED_BUFFERS entries of two pieces. */
void shared_queue_open(struct shared_queue *queue, struct ibv_srq *srq);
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
/* A QP of the end has entered ERR by itself. */
void control_note_failure(struct end *end);
void control_check_events(struct end *end);

#endif
