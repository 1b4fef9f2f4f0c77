/* Why a post or a poll is refused. Each of these explains, and returns the errno. */
#ifndef VB_MAPPED_REFUSE_H
#define VB_MAPPED_REFUSE_H

#include "providers/mapped/objects.h"

/* Tells the compiler that a refusal is never 0, so that no fast path allows for coming back. */
VB_INLINE int mapped_refused(int error)
{
	if (!error)
		__builtin_unreachable();
	return error;
}

int mapped_refuse(int error, const char *call, const struct mapped_qp *qp, const char *format, ...)
	VB_PRINTF(4, 5) VB_COLD;

int mapped_refuse_opcode(const char *call, const struct mapped_qp *qp, uint32_t opcode) VB_COLD;
/* For a QP that has MAPPED_CANNOT_SEND. Gives 0 if it has failed by itself, and would flush. */
int mapped_admit_sender(const char *call, struct mapped_qp *qp) VB_COLD;
int mapped_refuse_full(const char *call, const struct mapped_qp *qp) VB_COLD;
int mapped_refuse_list(const char *call, const struct mapped_qp *qp, int64_t count) VB_COLD;
int mapped_refuse_length(const char *call, const struct mapped_qp *qp, uint64_t length) VB_COLD;
/* For an inline request of the wrong opcode, or too long, or else with a piece at NULL. */
int mapped_refuse_inline(const char *call, const struct mapped_qp *qp, uint32_t opcode,
			 uint64_t length) VB_COLD;
int mapped_refuse_destination(const char *call, const struct mapped_qp *qp,
			      const struct ibv_ah *ah) VB_COLD;

/* Returns the batch's fault as an errno. */
int mapped_batch_error(struct mapped_qp *qp) VB_COLD;
/* Fails the batch for a setter that has no request to add to, unless it has failed already. */
void mapped_refuse_setter(const char *call, struct mapped_qp *qp) VB_COLD;

/* These set *bad_wr too. `srq` tells whose `queue` it is. */
int mapped_refuse_receive(const struct mapped_receive_queue *queue, bool srq,
			  struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr) VB_COLD;
int mapped_refuse_receiver(const struct mapped_qp *qp, struct ibv_recv_wr *wr,
			   struct ibv_recv_wr **bad_wr) VB_COLD;

/* For a negative number of entries. */
int mapped_refuse_poll(const struct mapped_cq *cq, int wanted) VB_COLD;
int mapped_refuse_cursor(const struct mapped_cq *cq, uint32_t comp_mask) VB_COLD;

#endif
