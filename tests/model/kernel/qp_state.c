/* A queue pair's attributes, and which of them each change of state takes. */
#include "tests/model/kernel/kernel.h"

#define SEQUENCE_MASK 0xffffff
#define MIGRATION (IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE)
#define ROUTE (IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN)
#define RESPONDER (IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)
#define REQUESTER (IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC)
#define RIGHTS (IBV_QP_QKEY | IBV_QP_ACCESS_FLAGS)
#define BINDING (IBV_QP_PKEY_INDEX | IBV_QP_PORT | RIGHTS)
#define RUNNING (IBV_QP_CUR_STATE | RIGHTS | MIGRATION | IBV_QP_MIN_RNR_TIMER)
#define TARGET_ATTRIBUTES                                                                          \
	(IBV_QP_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_PORT | IBV_QP_MIN_RNR_TIMER | IBV_QP_AV |     \
	 IBV_QP_PATH_MTU | IBV_QP_PKEY_INDEX)

/* For all types at once: each type takes the part of a mask that it has. */
static const struct change {
	enum ibv_qp_state from, to;
	int required, optional;
} changes[] = {
	{ IBV_QPS_RESET, IBV_QPS_INIT, BINDING, 0 },
	{ IBV_QPS_INIT, IBV_QPS_INIT, 0, BINDING },
	{ IBV_QPS_INIT, IBV_QPS_RTR, ROUTE | RESPONDER,
	  IBV_QP_PKEY_INDEX | RIGHTS | IBV_QP_ALT_PATH },
	{ IBV_QPS_RTR, IBV_QPS_RTS, IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | REQUESTER, RUNNING },
	{ IBV_QPS_RTS, IBV_QPS_RTS, 0, RUNNING },
	{ IBV_QPS_RTS, IBV_QPS_SQD, 0, IBV_QP_EN_SQD_ASYNC_NOTIFY },
	{ IBV_QPS_SQD, IBV_QPS_RTS, 0, RUNNING },
	{ IBV_QPS_SQD, IBV_QPS_SQD, 0,
	  BINDING | IBV_QP_AV | MIGRATION | IBV_QP_TIMEOUT | REQUESTER | RESPONDER },
	{ IBV_QPS_SQE, IBV_QPS_RTS, 0, IBV_QP_CUR_STATE | RIGHTS },
};

static int attributes_of(enum ibv_qp_type type)
{
	const int all = IBV_QP_CUR_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY | IBV_QP_PKEY_INDEX |
			IBV_QP_PORT | IBV_QP_SQ_PSN;
	const int connected = all | IBV_QP_ACCESS_FLAGS | ROUTE | MIGRATION;

	switch (type) {
	case IBV_QPT_RAW_PACKET:
		return IBV_QP_PORT;
	case IBV_QPT_UD:
		return all | IBV_QP_QKEY;
	case IBV_QPT_UC:
		return connected;
	case IBV_QPT_XRC_SEND:
		return connected | IBV_QP_TIMEOUT | REQUESTER;
	case IBV_QPT_XRC_RECV:
		return connected | IBV_QP_TIMEOUT | RESPONDER;
	default:
		return connected | IBV_QP_TIMEOUT | REQUESTER | RESPONDER;
	}
}

static bool may_change(enum ibv_qp_type type, enum ibv_qp_state from, enum ibv_qp_state to,
		       int mask)
{
	int has = attributes_of(type);

	mask &= ~IBV_QP_STATE;
	if (to == IBV_QPS_RESET || (to == IBV_QPS_ERR && from != IBV_QPS_RESET))
		return !mask;
	/* Only a reliable QP changes its port while drained, and it is never in SQE. */
	if (!(has & IBV_QP_TIMEOUT) && from == IBV_QPS_SQD)
		has &= ~IBV_QP_PORT;
	if ((has & IBV_QP_TIMEOUT) && from == IBV_QPS_SQE)
		has = 0;
	for (size_t i = 0; i < VB_ARRAY_SIZE(changes); i++) {
		const struct change *change = &changes[i];

		if (change->from == from && change->to == to)
			return !(change->required & has & ~mask) &&
			       !(mask & ~((change->required | change->optional) & has));
	}
	return false;
}

static struct ibv_ah_attr take_path(const struct ib_uverbs_qp_dest *from)
{
	struct ibv_ah_attr path = { .dlid = from->dlid,
				    .sl = from->sl,
				    .src_path_bits = from->src_path_bits,
				    .static_rate = from->static_rate,
				    .is_global = from->is_global,
				    .port_num = from->port_num };

	if (path.is_global) {
		memcpy(path.grh.dgid.raw, from->dgid, sizeof(from->dgid));
		path.grh.flow_label = from->flow_label;
		path.grh.sgid_index = from->sgid_index;
		path.grh.hop_limit = from->hop_limit;
		path.grh.traffic_class = from->traffic_class;
	}
	return path;
}

static struct ib_uverbs_qp_dest give_path(const struct ibv_ah_attr *path)
{
	struct ib_uverbs_qp_dest to = { .flow_label = path->grh.flow_label,
					.dlid = path->dlid,
					.sgid_index = path->grh.sgid_index,
					.hop_limit = path->grh.hop_limit,
					.traffic_class = path->grh.traffic_class,
					.sl = path->sl,
					.src_path_bits = path->src_path_bits,
					.static_rate = path->static_rate,
					.is_global = path->is_global,
					.port_num = path->port_num };

	memcpy(to.dgid, path->grh.dgid.raw, sizeof(to.dgid));
	return to;
}

/* Those that have one name in the request, the response and the QP. */
#define PLAIN_ATTRIBUTES(X)                                                                        \
	X(STATE, qp_state)                                                                         \
	X(QKEY, qkey)                                                                              \
	X(RQ_PSN, rq_psn)                                                                          \
	X(SQ_PSN, sq_psn)                                                                          \
	X(DEST_QPN, dest_qp_num)                                                                   \
	X(ACCESS_FLAGS, qp_access_flags)                                                           \
	X(PKEY_INDEX, pkey_index)                                                                  \
	X(PATH_MTU, path_mtu)                                                                      \
	X(PATH_MIG_STATE, path_mig_state)                                                          \
	X(MAX_QP_RD_ATOMIC, max_rd_atomic)                                                         \
	X(MAX_DEST_RD_ATOMIC, max_dest_rd_atomic)                                                  \
	X(MIN_RNR_TIMER, min_rnr_timer)                                                            \
	X(PORT, port_num)                                                                          \
	X(TIMEOUT, timeout)                                                                        \
	X(RETRY_CNT, retry_cnt)                                                                    \
	X(RNR_RETRY, rnr_retry)                                                                    \
	X(ALT_PATH, alt_pkey_index)                                                                \
	X(ALT_PATH, alt_port_num)                                                                  \
	X(ALT_PATH, alt_timeout)

#define TAKE(bit, name) attr->name = mask & IBV_QP_##bit ? request->name : attr->name;
#define GIVE(bit, name) response->name = attr->name;

static void take(struct ibv_qp_attr *attr, const struct ib_uverbs_modify_qp *request, int mask)
{
	PLAIN_ATTRIBUTES(TAKE)
	attr->en_sqd_async_notify =
		(mask & IBV_QP_EN_SQD_ASYNC_NOTIFY) && request->en_sqd_async_notify;
	if (mask & IBV_QP_AV)
		attr->ah_attr = take_path(&request->dest);
	if (mask & IBV_QP_ALT_PATH)
		attr->alt_ah_attr = take_path(&request->alt_dest);
	/* Drivers cut these to the width of the adapter's fields. */
	attr->timeout &= 31;
	attr->min_rnr_timer &= 31;
	attr->retry_cnt &= 7;
	attr->rnr_retry &= 7;
	attr->rq_psn &= SEQUENCE_MASK;
	attr->sq_psn &= SEQUENCE_MASK;
	attr->cur_qp_state = attr->qp_state;
}

static bool in_range(const struct ibv_qp_attr *attr, int mask)
{
	if ((mask & IBV_QP_PORT) && attr->port_num != MODEL_PORT)
		return false;
	if ((mask & IBV_QP_AV) && path_check(&attr->ah_attr))
		return false;
	if ((mask & IBV_QP_ALT_PATH) &&
	    (path_check(&attr->alt_ah_attr) || attr->alt_port_num != MODEL_PORT))
		return false;
	if ((mask & IBV_QP_PATH_MTU) &&
	    (attr->path_mtu < IBV_MTU_256 || attr->path_mtu > IBV_MTU_4096))
		return false;
	return !attr->pkey_index && !attr->alt_pkey_index &&
	       attr->max_rd_atomic <= device_limits()->max_qp_init_rd_atom &&
	       attr->max_dest_rd_atomic <= device_limits()->max_qp_rd_atom;
}

/* The kernel finds the MAC only for a QP that keeps one peer. */
static int resolve(const struct qp *qp, int mask)
{
	uint8_t mac[MAC_BYTES];

	if (!port_is_ethernet() || !(mask & IBV_QP_AV) || is_dc(qp))
		return 0;
	return path_resolve(&qp->attr.ah_attr, mac);
}

/* As the kernel's modify_qp_mask(): each end of XRC may be given the other's attributes too. */
static int without_other_end(enum ibv_qp_type type, int mask)
{
	return mask & ~(type == IBV_QPT_XRC_SEND   ? RESPONDER
			: type == IBV_QPT_XRC_RECV ? REQUESTER
						   : 0);
}

int modify_qp(struct call *call)
{
	const struct ib_uverbs_modify_qp *request = call->request;
	struct ib_uverbs_ex_modify_qp_resp *response = call->response;
	struct object *object = qp_of_handle(call, request->qp_handle);
	int error = EINVAL, mask;
	struct ibv_qp_attr before;
	enum ibv_qp_state from;
	struct qp *qp;

	if (!object)
		return EINVAL;
	qp = &object->qp;
	mask = without_other_end(qp->type, request->attr_mask);
	before = qp->attr;
	from = mask & IBV_QP_CUR_STATE ? request->cur_qp_state : before.qp_state;
	take(&qp->attr, request, mask);
	if ((is_dc(qp) || may_change(qp->type, from, qp->attr.qp_state, mask)) &&
	    in_range(&qp->attr, mask))
		error = resolve(qp, mask);
	if (!error && device->modify_qp)
		error = device->modify_qp(qp, before.qp_state, mask, &call->udata);
	if (error) {
		qp->attr = before;
		return error;
	}
	transport_modify_qp(qp, before.qp_state, mask);
	response->response_length = sizeof(*response);
	return 0;
}

int query_qp(struct call *call)
{
	const struct ib_uverbs_query_qp *request = call->request;
	struct ib_uverbs_query_qp_resp *response = call->response;
	struct object *object = qp_of_handle(call, request->qp_handle);
	const struct ibv_qp_attr *attr;

	if (!object)
		return EINVAL;
	attr = &object->qp.attr;
	if (object->qp.type == MODEL_QPT_DCT &&
	    (attr->qp_state != IBV_QPS_RTR || request->attr_mask & ~TARGET_ATTRIBUTES))
		return EINVAL;
	PLAIN_ATTRIBUTES(GIVE)
	response->cur_qp_state = attr->qp_state;
	response->sq_draining = attr->sq_draining;
	response->dest = give_path(&attr->ah_attr);
	response->alt_dest = give_path(&attr->alt_ah_attr);
	response->max_send_wr = attr->cap.max_send_wr;
	response->max_recv_wr = attr->cap.max_recv_wr;
	response->max_send_sge = attr->cap.max_send_sge;
	response->max_recv_sge = attr->cap.max_recv_sge;
	response->max_inline_data = attr->cap.max_inline_data;
	response->sq_sig_all = object->qp.signal_all;
	return 0;
}
