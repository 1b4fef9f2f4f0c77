/* Modifying and querying a QP. */
#include <arpa/inet.h>
#include <stdio.h>

#include "libibverbs/uverbs/diagnose.h"

#define PRIVILEGED_QKEY 0x80000000U

/* Those that both commands carry, under the public names, with the bit that selects each. */
#define EACH_ATTRIBUTE(X)                                                                          \
	X(STATE, qp_state)                                                                         \
	X(CUR_STATE, cur_qp_state)                                                                 \
	X(PATH_MTU, path_mtu)                                                                      \
	X(PATH_MIG_STATE, path_mig_state)                                                          \
	X(QKEY, qkey)                                                                              \
	X(RQ_PSN, rq_psn)                                                                          \
	X(SQ_PSN, sq_psn)                                                                          \
	X(DEST_QPN, dest_qp_num)                                                                   \
	X(ACCESS_FLAGS, qp_access_flags)                                                           \
	X(PKEY_INDEX, pkey_index)                                                                  \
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

static struct ibv_ah_attr address_from_kernel(const struct ib_uverbs_qp_dest *from)
{
	struct ibv_ah_attr address = {
		.grh = { .flow_label = from->flow_label,
			 .sgid_index = from->sgid_index,
			 .hop_limit = from->hop_limit,
			 .traffic_class = from->traffic_class },
		.dlid = from->dlid,
		.sl = from->sl,
		.src_path_bits = from->src_path_bits,
		.static_rate = from->static_rate,
		.is_global = from->is_global,
		.port_num = from->port_num,
	};

	memcpy(address.grh.dgid.raw, from->dgid, sizeof(from->dgid));
	return address;
}

static int read_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask, int *sq_sig_all)
{
	const struct ib_uverbs_query_qp request = { .qp_handle = qp->handle, .attr_mask = mask };
	struct ib_uverbs_query_qp_resp response = { 0 };
	int error = vb_run(qp->context, VB_ASK(QUERY_QP, request, response));

#define COPY(bit, field) attr->field = response.field;
	EACH_ATTRIBUTE(COPY)
#undef COPY
	attr->sq_draining = response.sq_draining;
	attr->cap = VB_CAPACITIES(response);
	attr->ah_attr = address_from_kernel(&response.dest);
	attr->alt_ah_attr = address_from_kernel(&response.alt_dest);
	*sq_sig_all = response.sq_sig_all;
	return error;
}

int vb_uverbs_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		       struct ibv_qp_init_attr *init_attr)
{
	/* The response has no room for the rate limit. */
	int error = read_qp(qp, attr, mask & ~IBV_QP_RATE_LIMIT, &init_attr->sq_sig_all);

	init_attr->cap = attr->cap;
	return vb_explained(vb_call("ibv_query_qp", "QP", qp->qp_num).text, qp->context, error,
			    NULL);
}

bool vb_uverbs_describe_silence(struct ibv_qp *qp, char cause[static VB_SENTENCE_MAX])
{
	const int mask = IBV_QP_AV | IBV_QP_DEST_QPN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT;
	char gid[INET6_ADDRSTRLEN], place[sizeof(gid) + 32];
	int saved_errno = errno, signals_all;
	struct ibv_qp_attr attr = { 0 };
	bool known = !read_qp(qp, &attr, mask, &signals_all) && attr.dest_qp_num;

	errno = saved_errno;
	if (!known)
		return false;
	inet_ntop(AF_INET6, attr.ah_attr.grh.dgid.raw, gid, sizeof(gid));
	if (attr.ah_attr.is_global)
		snprintf(place, sizeof(place), "%s, from sgid_index %u,", gid,
			 attr.ah_attr.grh.sgid_index);
	else
		snprintf(place, sizeof(place), "LID %u", attr.ah_attr.dlid);
	snprintf(cause, VB_SENTENCE_MAX,
		 "QP 0x%x at %s did not answer, with timeout %u and retry_cnt %u: it is gone, not "
		 "yet in RTR, wrongly addressed, or expects another PSN",
		 attr.dest_qp_num, place, attr.timeout, attr.retry_cnt);
	return true;
}

static bool blame_depths(const char *call, struct ibv_context *context,
			 const struct ibv_qp_attr *attr, int mask)
{
	struct ibv_device_attr_ex device = { 0 };

	if (vb_read_device(context, &device, NULL))
		return false;
	return ((mask & IBV_QP_MAX_QP_RD_ATOMIC) &&
		vb_blame_limit(call, "max_rd_atomic", attr->max_rd_atomic, "max_qp_init_rd_atom",
			       device.orig_attr.max_qp_init_rd_atom)) ||
	       ((mask & IBV_QP_MAX_DEST_RD_ATOMIC) &&
		vb_blame_limit(call, "max_dest_rd_atomic", attr->max_dest_rd_atomic,
			       "max_qp_rd_atom", device.orig_attr.max_qp_rd_atom));
}

static bool blame_port_use(const char *call, struct ibv_context *context,
			   const struct ibv_qp_attr *attr, int mask, uint8_t number)
{
	struct ibv_port_attr port = { 0 };

	if (vb_read_port(context, number, &port))
		return (mask & IBV_QP_PORT) && vb_blame_port(call, context, "port_num", number);
	if ((mask & IBV_QP_PKEY_INDEX) && attr->pkey_index >= port.pkey_tbl_len)
		return vb_blame("%s: pkey_index is %u; the port's table has %u entries", call,
				attr->pkey_index, port.pkey_tbl_len);
	if ((mask & IBV_QP_AV) && attr->ah_attr.port_num != number)
		return vb_blame("%s: ah_attr.port_num is %u, but the QP is on port %u", call,
				attr->ah_attr.port_num, number);
	return (mask & IBV_QP_PATH_MTU) && attr->path_mtu > port.max_mtu &&
	       vb_blame("%s: path_mtu is %d bytes; the port's max_mtu is %d", call,
			128 << attr->path_mtu, 128 << port.max_mtu);
}

static void explain_modify(struct ibv_qp *qp, const struct ibv_qp_attr *attr, int mask, int error)
{
	struct ibv_context *context = qp->context;
	struct ibv_qp_attr now = { 0 };
	char call[64];
	int unused;

	/* The program's idea of the state may be out of date. */
	if (read_qp(qp, &now, IBV_QP_STATE | IBV_QP_PORT, &unused)) {
		vb_blame_kernel(vb_call("ibv_modify_qp", "QP", qp->qp_num).text, context, error);
		return;
	}
	if (error == EINVAL && vb_qp_check_modify(qp, now.qp_state, attr, mask))
		return;
	snprintf(call, sizeof(call), "ibv_modify_qp(QP 0x%x, %s->%s)", qp->qp_num,
		 vb_qp_state_name(now.qp_state),
		 vb_qp_state_name(mask & IBV_QP_STATE ? attr->qp_state : now.qp_state));
	if (error == EPERM && (mask & IBV_QP_QKEY) && (attr->qkey & PRIVILEGED_QKEY)) {
		vb_explain("%s: qkey 0x%x has its top bit set, which needs CAP_NET_RAW", call,
			   attr->qkey);
		return;
	}
	if (error == EOPNOTSUPP && (mask & IBV_QP_RATE_LIMIT)) {
		vb_explain("%s: IBV_QP_RATE_LIMIT is not supported by %s", call,
			   context->device->name);
		return;
	}
	if ((mask & IBV_QP_AV) &&
	    vb_blame_address(call, context, error, "ah_attr.", &attr->ah_attr))
		return;
	if ((mask & IBV_QP_ALT_PATH) &&
	    vb_blame_address(call, context, error, "alt_ah_attr.", &attr->alt_ah_attr))
		return;
	if (error != EINVAL ||
	    !(blame_port_use(call, context, attr, mask,
			     mask & IBV_QP_PORT ? attr->port_num : now.port_num) ||
	      blame_depths(call, context, attr, mask)))
		vb_blame_kernel(call, context, error);
}

int vb_uverbs_modify_qp(struct vb_uverbs_qp *qp, const struct ibv_qp_attr *attr, int mask,
			const struct vb_udata *udata)
{
	struct ib_uverbs_ex_modify_qp request = {
		.base = { .qp_handle = qp->ibv.handle, .attr_mask = mask },
		.rate_limit = attr->rate_limit,
	};
	struct ib_uverbs_ex_modify_qp_resp response = { 0 };
	struct vb_command command = { VB_ASK_EX(MODIFY_QP, request, response), .udata = udata };
	struct ib_uverbs_modify_qp *to = &request.base;
	bool fits = true;
	int error;

	/* A value that the narrower field would cut must not pass for another. */
#define COPY(bit, field)                                                                           \
	if (mask & IBV_QP_##bit) {                                                                 \
		to->field = attr->field;                                                           \
		fits &= to->field == attr->field;                                                  \
	}
	EACH_ATTRIBUTE(COPY)
	COPY(EN_SQD_ASYNC_NOTIFY, en_sqd_async_notify)
#undef COPY
	if (mask & IBV_QP_AV)
		VB_ADDRESS_TO_KERNEL(to->dest, to->dest, &attr->ah_attr);
	if (mask & IBV_QP_ALT_PATH)
		VB_ADDRESS_TO_KERNEL(to->alt_dest, to->alt_dest, &attr->alt_ah_attr);
	if (!udata && !(mask & IBV_QP_RATE_LIMIT))
		vb_command_make_plain(&command, sizeof(request.base), 0);
	error = fits ? vb_command_run(qp->ibv.context, &command) : EINVAL;
	if (error)
		explain_modify(&qp->ibv, attr, mask, error);
	return error;
}
