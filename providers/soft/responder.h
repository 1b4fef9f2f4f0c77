/*
 * What a link calls to carry out a peer's request, in order, on a QP that may receive. All need the
 * lock. A refusal sets the engine's cause, and has already done to the QP what its type demands.
 */
#ifndef VB_SOFT_RESPONDER_H
#define VB_SOFT_RESPONDER_H

#include "providers/soft/qp.h"

enum soft_verdict {
	SOFT_ACCEPTED,
	SOFT_NO_RECEIVE,
	SOFT_INVALID_REQUEST,
	SOFT_ACCESS_ERROR,
	SOFT_OPERATION_ERROR,
};

/* Part of a message that takes a receive. Its first part has offset 0. */
struct soft_part {
	const void *data;
	uint32_t offset;
	uint32_t length;
	bool last;
	bool solicited;
	/* enum soft_action */
	uint16_t actions;
	uint8_t service_level;
	union {
		__be32 immediate;
		uint32_t invalidate_key;
	};
	uint32_t source_qp;
	/* UD only, and then only if the sender's address was global. */
	const struct ibv_grh *grh;
};

enum soft_verdict soft_responder_receive(struct soft_qp *qp, const struct soft_part *part);

/*
 * For an RC link that stores a part's data itself: takes the receive, and finds `length` bytes from
 * `at` in the part. An empty part at the message's end then completes it.
 */
enum soft_verdict soft_responder_locate(struct soft_qp *qp, const struct soft_part *part,
					uint32_t at, uint32_t length, struct soft_buffers *buffers);
/* What that found could not be stored to, for the engine's cause. */
enum soft_verdict soft_responder_lose_receive(struct soft_qp *qp) VB_COLD;

/* Ends a write with immediate data, whose part->offset + part->length bytes are in place. */
enum soft_verdict soft_responder_announce(struct soft_qp *qp, const struct soft_part *part);

/* Checks one right to the whole range of a write or a read, and finds its address. */
enum soft_verdict soft_responder_resolve(struct soft_qp *qp, uint32_t access, uint32_t key,
					 uint64_t iova, uint32_t length, char **address);

/* A message of several packets has come from a QP with another path MTU. */
enum soft_verdict soft_responder_wrong_mtu(struct soft_qp *qp, enum ibv_mtu theirs) VB_COLD;

/* Registered memory turned out not to be there. */
enum soft_verdict soft_responder_fault(struct soft_qp *qp, uint32_t key, const void *address,
				       uint32_t length) VB_COLD;

/* SOFT_ADDS, SOFT_SWAPS or SOFT_STORES. `*value` is the operand, and gets the original. */
enum soft_verdict soft_responder_atomic(struct soft_qp *qp, uint16_t actions, uint32_t key,
					uint64_t iova, uint64_t *value, uint64_t swap);

/* Carries out a flush request. `placement` has bits of enum ibv_placement_type. */
enum soft_verdict soft_responder_place(struct soft_qp *qp, uint32_t key, uint64_t iova,
				       uint64_t length, uint8_t placement, bool whole_region);

/* For a QP that is tallied: a write or a read of `length` bytes in all has ended so. */
void soft_responder_tally(struct soft_qp *qp, bool write, enum soft_verdict verdict,
			  uint32_t length);

/* The rights that the QP's peer may use without the responder seeing the request. */
uint32_t soft_responder_unseen_rights(const struct soft_qp *qp);

/* The first request has arrived since the QP was reset. */
void soft_responder_first_contact(struct soft_qp *qp) VB_COLD;

void soft_responder_flush(struct soft_qp *qp) VB_COLD;

#endif
