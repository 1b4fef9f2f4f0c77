#include "providers/soft/local/numbers.h"

#include <stdlib.h>

#include "providers/soft/local/qp.h"

struct local_block **local_blocks;

static struct local_series usual = { .stride = 1 };

/* Gates below `gates_used` are in use, or on this stack. */
static uint32_t *free_gates;
static uint32_t free_gate_count;
static uint32_t gates_used;

static void set_block(uint32_t number, struct local_block *block)
{
	local_blocks[number] = block;
	atomic_store(&local_node.segment->owns_block[number], block != NULL);
}

static int claim_block(struct local_series *series, const char *call)
{
	struct local_block *block = calloc(1, sizeof(*block));
	uint32_t number;
	int error;

	if (!block)
		return soft_no_memory(call, sizeof(*block));
	error = local_fabric_claim_block(&local_node.fabric, local_node.id, local_numbers_own,
					 series->stride, series->residue, &number, call);
	if (error) {
		free(block);
		return error;
	}
	set_block(number, block);
	block->used = 1;
	series->next = number << LOCAL_BLOCK_BITS;
	return 0;
}

static struct local_block *block_of(uint32_t number)
{
	return local_blocks[number >> LOCAL_BLOCK_BITS];
}

static int take_number(struct local_series *series, uint32_t *number, const char *call)
{
	/* Neither is committed beyond what is used. */
	if (!local_blocks)
		local_blocks = calloc(LOCAL_BLOCKS, sizeof(void *));
	if (!free_gates)
		free_gates = malloc(SOFT_MAX_QP * sizeof(*free_gates));
	if (!local_blocks || !free_gates)
		return soft_no_memory(call, LOCAL_BLOCKS * sizeof(void *));

	if (series->next % LOCAL_BLOCK_SIZE == 0) {
		int error = claim_block(series, call);

		if (error)
			return error;
	}
	*number = series->next++;
	/* The block's last number takes over the series' count. */
	block_of(*number)->used += series->next % LOCAL_BLOCK_SIZE != 0;
	return 0;
}

static void return_number(uint32_t number)
{
	uint32_t index = number >> LOCAL_BLOCK_BITS;
	struct local_block *block = local_blocks[index];

	if (--block->used)
		return;
	set_block(index, NULL);
	local_fabric_release_block(&local_node.fabric, index);
	free(block);
}

void local_series_end(struct local_series *series)
{
	if (series->next % LOCAL_BLOCK_SIZE)
		return_number(series->next);
	series->next = 0;
}

int local_numbers_assign(struct local_qp *qp, struct local_series *series, const char *call)
{
	uint32_t *number = &qp->soft.ibv.qp_num;
	int error = take_number(series ?: &usual, number, call);

	if (error)
		return error;
	block_of(*number)->qps[*number % LOCAL_BLOCK_SIZE] = qp;
	qp->gate = free_gate_count ? free_gates[--free_gate_count] : gates_used++;
	return 0;
}

void local_numbers_release(const struct local_qp *qp)
{
	uint32_t number = qp->soft.ibv.qp_num;

	free_gates[free_gate_count++] = qp->gate;
	block_of(number)->qps[number % LOCAL_BLOCK_SIZE] = NULL;
	return_number(number);
}

int local_numbers_assign_srq(struct soft_srq *srq, const char *call)
{
	int error = take_number(&usual, &srq->number, call);

	if (!error)
		block_of(srq->number)->srqs[srq->number % LOCAL_BLOCK_SIZE] = srq;
	return error;
}

void local_numbers_release_srq(const struct soft_srq *srq)
{
	block_of(srq->number)->srqs[srq->number % LOCAL_BLOCK_SIZE] = NULL;
	return_number(srq->number);
}

int local_numbers_take(uint32_t *number, const char *call)
{
	return local_node_join(call) ?: take_number(&usual, number, call);
}

void local_numbers_give_back(uint32_t number)
{
	return_number(number);
}

void local_numbers_forget(void)
{
	for (uint32_t number = 0; local_blocks && number < LOCAL_BLOCKS; number++)
		free(local_blocks[number]);
	free(local_blocks);
	free(free_gates);
	local_blocks = NULL;
	free_gates = NULL;
	usual.next = 0;
	free_gate_count = 0;
	gates_used = 0;
}
