/* Memory windows. Those of type 2 are IBA's 2B: tied to a PD and to the QP that bound them. */
#ifndef VB_SOFT_WINDOW_H
#define VB_SOFT_WINDOW_H

#include "providers/soft/qp.h"

int soft_window_alloc(struct ibv_pd *ibv, enum ibv_mw_type type, struct ibv_mw **created);
int soft_window_dealloc(struct ibv_mw *ibv);

/* The window's key with the low byte of `wanted`, which is all that a program may choose. */
uint32_t soft_window_key(struct ibv_mw *ibv, uint32_t wanted);

/* These need the lock, and set the engine's cause when they refuse. */
bool soft_window_bind(struct soft_qp *qp, const struct soft_bind *bind);
/* A peer may invalidate only what is bound to the QP that it talks to. */
bool soft_window_invalidate(struct soft_qp *qp, uint32_t pd, uint32_t key, bool by_peer);

#endif
