/* ibv_post_send() on soft0. */
#ifndef VB_SOFT_LOCAL_EXPRESS_H
#define VB_SOFT_LOCAL_EXPRESS_H

#include <infiniband/verbs.h>

int local_post_send(struct ibv_qp *ibv, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr);

#endif
