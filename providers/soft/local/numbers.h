/*
 * The numbers of QPs and XRC SRQs, and gates. Numbers are given out in order from blocks that the
 * whole fabric takes in turn, so a stale one comes back only after some 14 million others.
 */
#ifndef VB_SOFT_LOCAL_NUMBERS_H
#define VB_SOFT_LOCAL_NUMBERS_H

#include "providers/soft/local/layout.h"

struct local_qp;

/* A run of numbers, from the blocks whose index modulo `stride` is `residue`. */
struct local_series {
	/* At the start of a block, a new block is needed. */
	uint32_t next;
	uint32_t stride;
	uint32_t residue;
};

struct local_block {
	/* A series that will give out more of its numbers counts as one. */
	uint32_t used;
	struct local_qp *qps[LOCAL_BLOCK_SIZE];
	struct soft_srq *srqs[LOCAL_BLOCK_SIZE];
};

/* By block number. NULL until the first QP. */
extern struct local_block **local_blocks __attribute__((visibility("hidden")));

/* Sets the QP's number and gate, or explains why not. A NULL `series` takes any block. */
int local_numbers_assign(struct local_qp *qp, struct local_series *series, const char *call);
void local_numbers_release(const struct local_qp *qp);
int local_numbers_assign_srq(struct soft_srq *srq, const char *call);
void local_numbers_release_srq(const struct soft_srq *srq);
/* A bare number, for a QP that never takes the local link. Taking one joins the fabric. */
int local_numbers_take(uint32_t *number, const char *call);
void local_numbers_give_back(uint32_t number);
void local_series_end(struct local_series *series);
void local_numbers_forget(void);

static inline bool local_numbers_own(uint32_t block)
{
	return local_blocks && local_blocks[block];
}

VB_INLINE struct local_qp *local_numbers_find(uint32_t qp_num)
{
	uint32_t block = (qp_num >> LOCAL_BLOCK_BITS) % LOCAL_BLOCKS;

	return local_numbers_own(block) ? local_blocks[block]->qps[qp_num % LOCAL_BLOCK_SIZE]
					: NULL;
}

static inline struct soft_srq *local_numbers_find_srq(uint32_t number)
{
	uint32_t block = (number >> LOCAL_BLOCK_BITS) % LOCAL_BLOCKS;

	return local_numbers_own(block) ? local_blocks[block]->srqs[number % LOCAL_BLOCK_SIZE]
					: NULL;
}

#endif
