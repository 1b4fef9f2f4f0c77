/* XRC_RECV QPs. Each is one reference to a target (target.h), which has the state. */
#ifndef VB_SOFT_TARGET_QP_H
#define VB_SOFT_TARGET_QP_H

#include "providers/soft/target.h"
#include "providers/soft/xrcd.h"

struct soft_target_qp {
	/* Has no queues and stays in RESET, so that posting refuses it. */
	struct soft_qp soft;
	struct soft_xrcd *xrcd;
	/* Among the target's holders, unless the QP was inherited. */
	struct vb_list node;
};

int soft_target_qp_create(struct ibv_xrcd *xrcd, struct ibv_qp **created);
int soft_target_qp_open(struct ibv_xrcd *xrcd, uint32_t qp_num, struct ibv_qp **opened);
int soft_target_qp_destroy(struct ibv_qp *ibv);

/* These need the lock. */
void soft_target_qp_query(struct soft_qp *soft, struct ibv_qp_attr *attr);
int soft_target_qp_modify(struct soft_qp *soft, const struct ibv_qp_attr *attr, int mask);
void soft_target_qp_forked(struct soft_target_qp *qp);

#endif
