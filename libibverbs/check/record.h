/* The record of the requests that are outstanding on a queue. The context's lock covers it. */
#ifndef VB_LIBIBVERBS_CHECK_RECORD_H
#define VB_LIBIBVERBS_CHECK_RECORD_H

#include "libibverbs/check/check.h"

/* What a request does with the memory that its SGEs name. */
enum check_use {
	CHECK_WRITES,
	CHECK_READS,
	/* Behind a fence, an earlier request may be meant to fill it. */
	CHECK_READS_LATER
};

struct check_request {
	const char *call;
	struct vb_site site;
	uint64_t wr_id;
	const struct ibv_sge *sges;
	size_t sge_count;
	enum check_use use;
	bool is_signalled;
};

static inline struct check_piece *check_piece_at(const struct check_queue *queue, size_t at)
{
	return &queue->pieces[at & (queue->size - 1)];
}

/* No device holds more. */
static inline size_t check_most_requests(const struct check_queue *queue)
{
	return 2 * (size_t)queue->depth + 65536;
}

/* Checks its SGEs too. It comes before the post, as another thread may poll the completion. */
void check_record(struct check_context *context, struct check_queue *queue,
		  const struct check_request *request);
/* The provider refused the newest request with this wr_id. */
void check_withdraw(struct check_queue *queue, uint64_t wr_id);

/* A successful completion. That of a send ends the requests before it too. */
void check_complete_send(struct check_qp *qp, uint64_t wr_id);
void check_complete_receive(struct check_qp *qp, uint64_t wr_id, bool is_write);

void check_forget(struct check_queue *queue);
/* Its requests will flush, or were dropped by a reset. */
void check_forget_qp(struct check_qp *qp, bool is_flushing);

#endif
