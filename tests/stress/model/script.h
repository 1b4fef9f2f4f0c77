/*
 * What one connection does in one round, and what that must lead to. Both ends draw the same
 * script.
 *
 * The reference model is script_apply(): a side's requests act on the other side's target one after
 * another. On UC and UD each also has a fate. Nothing here calls the device.
 */
#ifndef VB_TESTS_SCRIPT_H
#define VB_TESTS_SCRIPT_H

#include "tests/behaviour/support/random.h"
#include "tests/behaviour/support/work.h"
#include "trouble.h"

#define RANKS 3
#define MAX_STEPS 128
#define NO_STEP (MAX_STEPS + 1)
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

/* What becomes of a request while both QPs work. Only UC and UD have any but the first. */
enum fate {
	ARRIVES,
	MAY_BE_LOST,
	/* Some of its bytes may land, but it completes no receive. */
	BREAKS_OFF,
	IS_LOST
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
	enum fate fate;
	/* It names the key of the target's window. */
	bool windowed;
	/* On XRC: it names the SRQ of the process that is so many ranks after the peer. */
	unsigned detour;
	/* A read whose result the next step passes on, behind a fence; and that step. */
	bool lends, borrows;
	/* A write that no later step alters. */
	bool lasts;
};

/* A window on the whole of a target. */
struct window {
	/* 0 if there is none. */
	enum ibv_mw_type type;
	unsigned rights;
	bool zero_based;
	/* The owner's steps that bind and close it, and the peer's send that invalidates it. */
	unsigned bound_at, closed_at, invalidated_at;
};

/* One side's requests. */
struct flow {
	struct step steps[MAX_STEPS];
	unsigned count;
	/* The steps that are to consume a receive. */
	uint8_t messages[MAX_STEPS];
	unsigned message_count;
	/* Some step may not arrive, so a message may get an earlier one's receive. */
	bool leaky;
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
	bool iwarp, has_multicast;
	/* The connection crosses a network that may lose packets, or reorder them. */
	bool lossy;
	/* IBV_QPT_XRC_SEND stands for both halves. */
	enum ibv_qp_type type, next_type;
	struct terms terms[2];
	/* By owner. */
	struct window windows[2];
	struct flow flows[2];
	/* How much of each side's local zone is in use. */
	uint32_t extent[2];
	enum trouble trouble;
	int culprit;
	/* The step with the mistake; or how many requests have been posted by the interruption. */
	unsigned moment;
	/* On UC and UD, the step before which the culprit leaves SQE; or NO_STEP. */
	unsigned resumption;
	/* After the round, each side then resets its QP, or makes a new QP and zones. */
	bool disconnects, renews[2];
	/* A target's worth of room for the model. */
	uint8_t *scratch;
};

/* ---- script.c ---- */

/* `turn` chooses the first type, so that even a short run has each. */
void script_init(struct script *script, bool lossy, unsigned turn);
/* Draws the next round's. */
void script_draw(struct script *script, struct random *random);
/* Acts on a target, and stores what the step fetches unless `answer` is NULL. */
void script_apply(const struct step *step, uint8_t *target, uint8_t *answer);
/* How many of a side's steps can take full effect at the other. */
unsigned script_reach(const struct script *script, int side);

/* ---- flow.c ---- */

/* Before any thread draws. */
void flows_prepare(void);
/* Once the terms, the trouble and the kinds of window have been drawn. */
void flow_draw(struct script *script, struct random *random, int side);

#define ONE_IN(n) (!random_below(random, n))

static inline bool is_write(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_RDMA_WRITE || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

static inline bool is_local(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_BIND_MW || opcode == IBV_WR_LOCAL_INV;
}

/* Whether that side's datagrams are sent to a group, of which its QP is the only member. */
static inline bool hears_a_group(const struct script *script, int side)
{
	return script->type == IBV_QPT_UD && script->has_multicast && side == 1;
}

static inline bool is_reliable(const struct script *script)
{
	return script->type != IBV_QPT_UC && script->type != IBV_QPT_UD;
}

static inline bool is_xrc(const struct script *script)
{
	return script->type == IBV_QPT_XRC_SEND;
}

/* Where the payload starts in a receive. */
static inline uint32_t header_of(const struct script *script)
{
	return script->type == IBV_QPT_UD ? GRH_BYTES : 0;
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

#endif
