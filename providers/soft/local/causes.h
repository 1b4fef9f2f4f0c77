/* Sentences for what a real wire would answer with silence. */
#ifndef VB_SOFT_LOCAL_CAUSES_H
#define VB_SOFT_LOCAL_CAUSES_H

#include "providers/soft/local/layout.h"

/*
 * These two set the engine's cause. The first says why QP `target` ignored a request: `sent` is its
 * PSN or Q_Key; `found` goes with the verdict. */
void local_because_refused(uint32_t target, uint8_t verdict, uint32_t sent, uint32_t found) VB_COLD;

void local_because_unreachable(const struct ibv_ah_attr *address) VB_COLD;

struct soft_qp;

/*
 * Warns that an unreliable message is lost for the engine's cause; in a flood, ever more rarely. It
 * counts for the device of `qp`, the end in this process, or for soft0 if that is NULL.
 */
void local_log_loss(const struct soft_qp *qp, uint32_t source, uint32_t target) VB_COLD;
/* The same, but not counted: the message's last piece will be refused too. */
void local_log_lost_piece(uint32_t source, uint32_t target) VB_COLD;

#endif
