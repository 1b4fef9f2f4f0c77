/* Moves an id's QP through its states. A verb that fails here has explained itself. */
#include "libibverbs/provider.h"
#include "librdmacm/id.h"

static int get_attr(struct cm_id *id, enum ibv_qp_state state, struct ibv_qp_attr *attr, int *mask)
{
	*attr = (struct ibv_qp_attr){ .qp_state = state };
	return cm_op(id, qp_attr, attr, mask);
}

static int advance(struct cm_id *id, struct ibv_qp *qp, enum ibv_qp_state state,
		   const struct rdma_conn_param *depths)
{
	struct ibv_qp_attr attr;
	int mask, error = get_attr(id, state, &attr, &mask);

	if (error)
		return error;
	if (depths) {
		attr.max_dest_rd_atomic = depths->responder_resources;
		attr.max_rd_atomic = depths->initiator_depth;
	}
	return ibv_modify_qp(qp, &attr, mask);
}

/* INIT comes again for a connected QP, since only now are the peer's rights known. */
static int advance_to_rts(struct cm_id *id, struct ibv_qp *qp, const struct rdma_conn_param *depths)
{
	int error = advance(id, qp, IBV_QPS_INIT, NULL);

	if (!error)
		error = advance(id, qp, IBV_QPS_RTR, depths);
	return error ? error : advance(id, qp, IBV_QPS_RTS, depths);
}

/* Tells the QP what the peer offers, if anything, and learns what it can offer in turn. */
static int exchange_ece(struct cm_id *id, struct ibv_qp *qp)
{
	struct ibv_ece peers = id->peer_ece, own = { 0 };
	int error;

	if (!id->device->has_ece)
		return 0;
	error = ibv_query_ece(qp, &own);
	/* Another vendor's options mean nothing here, so the QP then uses none. */
	if (peers.vendor_id != own.vendor_id)
		peers = (struct ibv_ece){ .vendor_id = own.vendor_id };
	if (!error && own.vendor_id && (id->state == CM_REQUESTED || id->state == CM_CONNECTING))
		error = ibv_set_ece(qp, &peers) ?: ibv_query_ece(qp, &own);
	id->own_ece = error ? (struct ibv_ece){ 0 } : own;
	return error == EOPNOTSUPP ? 0 : error;
}

int cm_qp_start(struct cm_id *id, struct ibv_qp *qp)
{
	if (cm_is_datagram(id))
		return advance_to_rts(id, qp, NULL);
	return exchange_ece(id, qp) ?: advance(id, qp, IBV_QPS_INIT, NULL);
}

int cm_qp_connect(struct cm_id *id, const struct rdma_conn_param *depths)
{
	struct ibv_qp *qp = id->rdma.qp;
	int error = exchange_ece(id, qp) ?: advance_to_rts(id, qp, depths);

	/* An adapter may drop an option on the way to RTR. */
	if (!error && id->device->has_ece && id->own_ece.vendor_id)
		error = ibv_query_ece(qp, &id->own_ece);
	return error;
}

static int move_to(struct cm_id *id, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state };

	return id->rdma.qp ? ibv_modify_qp(id->rdma.qp, &attr, IBV_QP_STATE) : 0;
}

int cm_qp_stop(struct cm_id *id)
{
	return move_to(id, IBV_QPS_ERR);
}

/* SQD is iWARP's Closing state, which only a QP that is still connected can enter. */
int cm_qp_close(struct cm_id *id)
{
	if (!cm_device_is_iwarp(id->device))
		return cm_qp_stop(id);
	if (id->state == CM_DISCONNECTING)
		return 0;
	return id->state == CM_CONNECTED && !move_to(id, IBV_QPS_SQD) ? 0 : cm_qp_stop(id);
}

static int init_qp_attr(struct cm_id *id, struct ibv_qp_attr *attr, int *mask)
{
	int error = cm_check_device(id);

	if (error)
		return error;
	if (!attr || !mask)
		return cm_fail(id, EINVAL, "%s is NULL", attr ? "qp_attr_mask" : "qp_attr");
	if (attr->qp_state < IBV_QPS_INIT || attr->qp_state > IBV_QPS_RTS)
		return cm_fail(id, EINVAL, "qp_state is %s; it must be INIT, RTR or RTS",
			       vb_qp_state_name(attr->qp_state));
	return get_attr(id, attr->qp_state, attr, mask);
}

int rdma_init_qp_attr(struct rdma_cm_id *id, struct ibv_qp_attr *qp_attr, int *qp_attr_mask)
{
	struct cm_id *held = cm_enter(id, __func__);

	return held ? cm_leave(held, init_qp_attr(held, qp_attr, qp_attr_mask)) : -1;
}
