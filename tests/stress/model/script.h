/*
 * What one connection does in one round, and what that must lead to. Both ends draw the same
 * script.
 *
 * The reference model is script_apply(): a side's requests act on the other side's target one after
 * another. Nothing here calls the device.
 */
#ifndef VB_TESTS_SCRIPT_H
#define VB_TESTS_SCRIPT_H

#include "tests/behaviour/support/random.h"
#include "tests/behaviour/support/work.h"

#define MAX_STEPS 128
#define MAX_PIECES 4
#define MAX_INLINE 200
#define LONGEST (2 * MIB + 70 * KIB)
/* What one side's requests may move in a round. */
#define BUDGET (5 * MIB)
#define TARGET_BYTES (LONGEST + 4 * KIB)
#define LOCAL_BYTES (2 * BUDGET + MIB)
/* What one connection may send to an SRQ in a round. */
#define SHARED_MESSAGES 12
#define SHARED_LONGEST (100 * KIB)

enum trouble {
	NO_TROUBLE,
	/* Mistakes in one request of the culprit: in its own memory, */
	STALE_LKEY,
	SHORT_LKEY,
	UNWRITABLE_LKEY,
	/* in the target, */
	STALE_RKEY,
	FOREIGN_RKEY,
	POWERLESS_RKEY,
	OVERRUN,
	MISALIGNED,
	/* and in the receive that it meets. */
	SHORT_RECEIVE,
	STALE_RECEIVE,
	/* What the culprit does in the midst of traffic. */
	MOVE_TO_ERR,
	MOVE_TO_RESET,
	DESTROY_QP,
	DEREGISTER_TARGET,
	DEREGISTER_LOCAL,
	TROUBLES
};

/* A scatter-gather list, as offsets in a zone. */
struct place {
	struct {
		uint32_t at, length;
	} pieces[MAX_PIECES];
	unsigned count;
	uint32_t size;
	/* From its lowest byte to just past its highest. */
	uint32_t start, end;
	/* It is registered for this one use. */
	bool own_key;
};

struct step {
	enum ibv_wr_opcode opcode;
	unsigned flags;
	uint32_t size;
	/* In the target. */
	uint32_t at;
	uint32_t immediate;
	uint64_t compare_add, swap;
	/* What it carries, or must fetch. */
	const uint8_t *data;
	struct place local, receive;
	/* A read whose result the next step passes on, behind a fence; and that step. */
	bool lends, borrows;
	/* A write that no later step alters. */
	bool lasts;
};

/* One side's requests. */
struct flow {
	struct step steps[MAX_STEPS];
	unsigned count;
	/* The steps that consume a receive. */
	uint8_t messages[MAX_STEPS];
	unsigned message_count;
	/* The other side's target. */
	uint32_t span;
	const uint8_t *initial;
	uint8_t *answers;
};

/* What lasts as long as a side's QP. */
struct terms {
	uint32_t depth;
	bool shares_receives, signals_all, builds;
	unsigned send_cq, recv_cq;
	bool local_from_device, target_from_device;
};

struct script {
	bool iwarp;
	struct terms terms[2];
	struct flow flows[2];
	/* How much of each side's local zone is in use. */
	uint32_t extent[2];
	enum trouble trouble;
	int culprit;
	/* The step with the mistake; or how many requests both have posted by the interruption. */
	unsigned moment;
	/* After trouble, that side makes a new QP and zones. Otherwise it resets its QP. */
	bool renews[2];
	/* A target's worth of room for the model. */
	uint8_t *scratch;
};

/* Before any thread draws. */
void scripts_prepare(void);
void script_init(struct script *script);
/* Draws the next round's. */
void script_draw(struct script *script, struct random *random);
/* Acts on a target, and stores what the step fetches unless `answer` is NULL. */
void script_apply(const struct step *step, uint8_t *target, uint8_t *answer);

const char *trouble_name(enum trouble trouble);
/* The status of the mistaken request, and of its receive. */
enum ibv_wc_status trouble_status(enum trouble trouble);
enum ibv_wc_status trouble_receive_status(enum trouble trouble);

static inline bool is_mistake(enum trouble trouble)
{
	return trouble >= STALE_LKEY && trouble <= STALE_RECEIVE;
}

static inline bool is_local_mistake(enum trouble trouble)
{
	return trouble >= STALE_LKEY && trouble <= UNWRITABLE_LKEY;
}

static inline bool is_target_mistake(enum trouble trouble)
{
	return trouble >= STALE_RKEY && trouble <= MISALIGNED;
}

static inline bool is_receive_mistake(enum trouble trouble)
{
	return trouble == SHORT_RECEIVE || trouble == STALE_RECEIVE;
}

static inline bool is_refused(enum trouble trouble)
{
	return is_target_mistake(trouble) || is_receive_mistake(trouble);
}

static inline bool stops_qp(enum trouble trouble)
{
	return trouble >= MOVE_TO_ERR && trouble <= DESTROY_QP;
}

static inline bool is_write(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_RDMA_WRITE || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

static inline enum trouble trouble_of(const struct script *script, int side)
{
	return script->culprit == side ? script->trouble : NO_TROUBLE;
}

static inline enum trouble mistake_at(const struct script *script, int side, unsigned index)
{
	enum trouble trouble = trouble_of(script, side);

	return is_mistake(trouble) && index == script->moment ? trouble : NO_TROUBLE;
}

/* How many of a side's steps can take full effect at the other. */
unsigned script_reach(const struct script *script, int side);

#endif
