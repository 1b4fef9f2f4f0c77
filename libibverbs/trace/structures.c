/* The structures of control calls. A field is read only if its mask says that it is there. */
#include <arpa/inet.h>

#include "libibverbs/trace/parts.h"

void vb_trace_gid(struct vb_trace *call, const char *label, const union ibv_gid *gid)
{
	char text[INET6_ADDRSTRLEN];

	vb_trace_item(call, label, "%s",
		      gid ? inet_ntop(AF_INET6, gid, text, sizeof(text)) : "NULL");
}

static void address_fields(struct vb_trace *call, const struct ibv_ah_attr *attr)
{
	INT_OF(attr, port_num);
	INT_OF(attr, dlid);
	INT_OF(attr, sl);
	if (attr->src_path_bits)
		INT_OF(attr, src_path_bits);
	if (attr->static_rate)
		INT_OF(attr, static_rate);
	INT_OF(attr, is_global);
	if (!attr->is_global)
		return;
	vb_trace_gid(call, "dgid", &attr->grh.dgid);
	INT_OF(&attr->grh, sgid_index);
	INT_OF(&attr->grh, hop_limit);
	if (attr->grh.traffic_class)
		INT_OF(&attr->grh, traffic_class);
	if (attr->grh.flow_label)
		HEX_OF(&attr->grh, flow_label);
}

void vb_trace_address(struct vb_trace *call, const char *label, const struct ibv_ah_attr *attr)
{
	STRUCTURE(label, attr, address_fields(call, attr));
}

void vb_trace_qp_cap(struct vb_trace *call, const struct ibv_qp_cap *cap)
{
	INT_OF(cap, max_send_wr);
	INT_OF(cap, max_recv_wr);
	INT_OF(cap, max_send_sge);
	INT_OF(cap, max_recv_sge);
	INT_OF(cap, max_inline_data);
}

static void qp_init_fields(struct vb_trace *call, const struct ibv_qp_init_attr *attr)
{
	ENUM(NULL, vb_trace_qp_types, attr->qp_type);
	OBJECT_AS("send_cq", cq, attr->send_cq);
	OBJECT_AS("recv_cq", cq, attr->recv_cq);
	if (attr->srq)
		OBJECT(srq, attr->srq);
	vb_trace_qp_cap(call, &attr->cap);
	INT_OF(attr, sq_sig_all);
}

void vb_trace_qp_init(struct vb_trace *call, const struct ibv_qp_init_attr *attr)
{
	STRUCTURE(NULL, attr, qp_init_fields(call, attr));
}

static void qp_init_ex_fields(struct vb_trace *call, const struct ibv_qp_init_attr_ex *attr)
{
	qp_init_fields(call, (const struct ibv_qp_init_attr *)attr);
	if (attr->comp_mask & IBV_QP_INIT_ATTR_PD)
		OBJECT(pd, attr->pd);
	if (attr->comp_mask & IBV_QP_INIT_ATTR_XRCD)
		OBJECT(xrcd, attr->xrcd);
	if (attr->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS)
		FLAGS("create_flags", vb_trace_qp_create_flags, attr->create_flags);
	if (attr->comp_mask & IBV_QP_INIT_ATTR_MAX_TSO_HEADER)
		INT_OF(attr, max_tso_header);
	if (attr->comp_mask & IBV_QP_INIT_ATTR_IND_TABLE)
		OBJECT(table, attr->rwq_ind_tbl);
	if (attr->comp_mask & IBV_QP_INIT_ATTR_RX_HASH)
		HEX_OF(&attr->rx_hash_conf, rx_hash_fields_mask);
	if (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
		FLAGS("send_ops", vb_trace_send_ops, attr->send_ops_flags);
}

void vb_trace_qp_init_ex(struct vb_trace *call, const struct ibv_qp_init_attr_ex *attr)
{
	STRUCTURE(NULL, attr, qp_init_ex_fields(call, attr));
}

static void qp_path_fields(struct vb_trace *call, const struct ibv_qp_attr *attr, unsigned int mask)
{
	if (mask & IBV_QP_PORT)
		INT_OF(attr, port_num);
	if (mask & IBV_QP_PKEY_INDEX)
		INT_OF(attr, pkey_index);
	if (mask & IBV_QP_DEST_QPN)
		HEX_OF(attr, dest_qp_num);
	if (mask & IBV_QP_AV)
		vb_trace_address(call, "ah_attr", &attr->ah_attr);
	if (mask & IBV_QP_PATH_MTU)
		ENUM("path_mtu", vb_trace_mtus, attr->path_mtu);
	if (mask & IBV_QP_ALT_PATH) {
		vb_trace_address(call, "alt_ah_attr", &attr->alt_ah_attr);
		INT_OF(attr, alt_port_num);
		INT_OF(attr, alt_pkey_index);
		INT_OF(attr, alt_timeout);
	}
	if (mask & IBV_QP_PATH_MIG_STATE)
		ENUM("path_mig_state", vb_trace_migration_states, attr->path_mig_state);
	/* A program that passes all ones may be from before that field. */
	if (mask & IBV_QP_RATE_LIMIT && mask < 2U * IBV_QP_RATE_LIMIT)
		INT_OF(attr, rate_limit);
}

static void qp_transport_fields(struct vb_trace *call, const struct ibv_qp_attr *attr,
				unsigned int mask)
{
	if (mask & IBV_QP_RQ_PSN)
		HEX_OF(attr, rq_psn);
	if (mask & IBV_QP_SQ_PSN)
		HEX_OF(attr, sq_psn);
	if (mask & IBV_QP_TIMEOUT)
		INT_OF(attr, timeout);
	if (mask & IBV_QP_RETRY_CNT)
		INT_OF(attr, retry_cnt);
	if (mask & IBV_QP_RNR_RETRY)
		INT_OF(attr, rnr_retry);
	if (mask & IBV_QP_MIN_RNR_TIMER)
		INT_OF(attr, min_rnr_timer);
	if (mask & IBV_QP_MAX_QP_RD_ATOMIC)
		INT_OF(attr, max_rd_atomic);
	if (mask & IBV_QP_MAX_DEST_RD_ATOMIC)
		INT_OF(attr, max_dest_rd_atomic);
}

static void qp_fields(struct vb_trace *call, const struct ibv_qp_attr *attr, unsigned int mask)
{
	if (mask & IBV_QP_STATE)
		ENUM("qp_state", vb_trace_qp_states, attr->qp_state);
	if (mask & IBV_QP_CUR_STATE)
		ENUM("cur_qp_state", vb_trace_qp_states, attr->cur_qp_state);
	if (mask & IBV_QP_EN_SQD_ASYNC_NOTIFY)
		INT_OF(attr, en_sqd_async_notify);
	if (mask & IBV_QP_ACCESS_FLAGS)
		FLAGS("qp_access_flags", vb_trace_access, attr->qp_access_flags);
	if (mask & IBV_QP_QKEY)
		HEX_OF(attr, qkey);
	if (mask & IBV_QP_CAP)
		vb_trace_qp_cap(call, &attr->cap);
	qp_path_fields(call, attr, mask);
	qp_transport_fields(call, attr, mask);
}

void vb_trace_qp_attr(struct vb_trace *call, const struct ibv_qp_attr *attr, unsigned int mask)
{
	STRUCTURE(NULL, attr, qp_fields(call, attr, mask));
}

static void srq_fields(struct vb_trace *call, const struct ibv_srq_attr *attr)
{
	INT_OF(attr, max_wr);
	INT_OF(attr, max_sge);
	INT_OF(attr, srq_limit);
}

void vb_trace_srq_attr(struct vb_trace *call, const struct ibv_srq_attr *attr)
{
	STRUCTURE(NULL, attr, srq_fields(call, attr));
}

static void srq_init_ex_fields(struct vb_trace *call, const struct ibv_srq_init_attr_ex *attr)
{
	if (attr->comp_mask & IBV_SRQ_INIT_ATTR_TYPE)
		ENUM(NULL, vb_trace_srq_types, attr->srq_type);
	srq_fields(call, &attr->attr);
	if (attr->comp_mask & IBV_SRQ_INIT_ATTR_PD)
		OBJECT(pd, attr->pd);
	if (attr->comp_mask & IBV_SRQ_INIT_ATTR_XRCD)
		OBJECT(xrcd, attr->xrcd);
	if (attr->comp_mask & IBV_SRQ_INIT_ATTR_CQ)
		OBJECT(cq, attr->cq);
	if (attr->comp_mask & IBV_SRQ_INIT_ATTR_TM) {
		INT_OF(&attr->tm_cap, max_num_tags);
		INT_OF(&attr->tm_cap, max_ops);
	}
}

void vb_trace_srq_init_ex(struct vb_trace *call, const struct ibv_srq_init_attr_ex *attr)
{
	STRUCTURE(NULL, attr, srq_init_ex_fields(call, attr));
}

void vb_trace_ece(struct vb_trace *call, const struct ibv_ece *ece)
{
	STRUCTURE(NULL, ece, HEX_OF(ece, vendor_id); HEX_OF(ece, options));
}

void vb_trace_event_type(struct vb_trace *call, enum ibv_event_type type)
{
	ENUM(NULL, vb_trace_events, type);
}

void vb_trace_device_attr(struct vb_trace *call, const struct ibv_device_attr *attr)
{
	INT_OF(attr, phys_port_cnt);
	INT_OF(attr, max_qp);
	INT_OF(attr, max_qp_wr);
	INT_OF(attr, max_sge);
	INT_OF(attr, max_cqe);
	INT_OF(attr, max_qp_rd_atom);
}

/* Only fields that the oldest form of the structure has. */
void vb_trace_port_attr(struct vb_trace *call, const struct ibv_port_attr *attr)
{
	ENUM("state", vb_trace_port_states, attr->state);
	ENUM("link_layer", vb_trace_link_layers, attr->link_layer);
	ENUM("active_mtu", vb_trace_mtus, attr->active_mtu);
	INT_OF(attr, lid);
	INT_OF(attr, gid_tbl_len);
}

void vb_trace_keys(struct vb_trace *call, const struct ibv_mr *mr)
{
	HEX_OF(mr, lkey);
	HEX_OF(mr, rkey);
}
