/*
 * A fence after each eager send would wait for the slot's cache line, and halve the message rate.
 * So the receiver pays instead, with membarrier(2), in the rare moment when it takes a credit back.
 */
#ifndef VB_SOFT_LOCAL_FENCE_H
#define VB_SOFT_LOCAL_FENCE_H

#include <stdbool.h>

/* Slow once the process has threads. False where the kernel or a filter refuses. */
bool local_fence_enrol(void);

/* As if every enrolled sender had fenced just now. */
void local_fence_senders(void);

#endif
