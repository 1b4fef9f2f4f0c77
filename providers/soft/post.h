/* The ways to put requests in a send queue. */
#ifndef VB_SOFT_POST_H
#define VB_SOFT_POST_H

#include <infiniband/verbs.h>

/* The only call that may bind a type 1 window. The encoder knows it by this address. */
extern const char soft_bind_call[];

int soft_post_send(struct ibv_qp *ibv, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr);
int soft_post_bind(struct ibv_qp *ibv, struct ibv_mw *mw, struct ibv_mw_bind *bind);

/* Gives the QP its ibv_wr_*() functions. */
void soft_offer_builders(struct ibv_qp_ex *ex);

struct soft_qp;

/* For a link that looks at requests first. It holds the lock, which this drops. */
int soft_post_send_locked(struct ibv_qp *ibv, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr);
/* Needs the lock. Gives an entry to a request that the link has found good, and room for. */
struct soft_send *soft_post_admitted(struct soft_qp *qp, const struct ibv_send_wr *wr);

#endif
