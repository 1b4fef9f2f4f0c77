/* What may go wrong in a round. One side, the culprit, causes it. */
#ifndef VB_TESTS_TROUBLE_H
#define VB_TESTS_TROUBLE_H

#include <infiniband/verbs.h>
#include <stdbool.h>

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
	/* in its address, */
	WRONG_QKEY,
	STALE_SRQ,
	/* and in the receive that it meets. */
	SHORT_RECEIVE,
	STALE_RECEIVE,
	/* What the culprit does in the midst of traffic. */
	MOVE_TO_ERR,
	MOVE_TO_RESET,
	DESTROY_QP,
	DEREGISTER_TARGET,
	CLOSE_WINDOW,
	DEREGISTER_LOCAL,
	TROUBLES
};

const char *trouble_name(enum trouble trouble);
bool trouble_befalls(enum trouble trouble, enum ibv_qp_type type);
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
	return is_mistake(trouble) && !is_local_mistake(trouble);
}

static inline bool is_interruption(enum trouble trouble)
{
	return trouble >= MOVE_TO_ERR;
}

static inline bool stops_qp(enum trouble trouble)
{
	return trouble >= MOVE_TO_ERR && trouble <= DESTROY_QP;
}

static inline bool revokes_key(enum trouble trouble)
{
	return trouble >= DEREGISTER_TARGET;
}

static inline bool revokes_target(enum trouble trouble)
{
	return trouble == DEREGISTER_TARGET || trouble == CLOSE_WINDOW;
}

#endif
