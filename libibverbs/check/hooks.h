/* What the checker must be told, since no table of ops shows it. Each is free when it is off. */
#ifndef VB_LIBIBVERBS_CHECK_HOOKS_H
#define VB_LIBIBVERBS_CHECK_HOOKS_H

#include <infiniband/verbs.h>

/* A library keeps this object for the life of the process, so it is not the program's leak. */
void vb_check_keep(struct ibv_context *context, const void *object);

/* A destroy has waited a second for `*acknowledged` to reach `events`. This may wait too. */
void vb_check_await_acks(const char *call, const char *object, uint32_t number,
			 const char *ack_call, const uint32_t *acknowledged, uint32_t events);

#endif
