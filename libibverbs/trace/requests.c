#include "libibverbs/trace/requests.h"

#include <endian.h>

#include "libibverbs/core.h"

#define SGES_SHOWN 4
/* No device takes more. A request that claims to is junk, and nothing in it is followed. */
#define SGES_MAX 1024
/* A list may be a ring, which a device refuses when its queue is full. */
#define REQUESTS_MAX (1 << 20)

static void show_rest(struct vb_trace *call, size_t count)
{
	if (count)
		vb_trace_item(call, NULL, "%zu more", count);
}

static bool is_junk(int64_t num_sge)
{
	return num_sge < 0 || num_sge > SGES_MAX;
}

void vb_trace_sges(struct vb_trace *call, const struct ibv_sge *list, int64_t num_sge)
{
	int64_t shown = vb_min(num_sge, SGES_SHOWN);

	if (is_junk(num_sge)) {
		INT(num_sge);
		return;
	}
	if (num_sge && !list) {
		vb_trace_item(call, "sg_list", "NULL");
		return;
	}
	vb_trace_open(call, "sg_list", "[");
	for (int i = 0; i < shown; i++)
		vb_trace_item(call, NULL, "%#" PRIx64 "+%" PRIu32 " lkey=%#" PRIx32, list[i].addr,
			      list[i].length, list[i].lkey);
	show_rest(call, num_sge - shown);
	vb_trace_close(call, "]");
}

void vb_trace_binding(struct vb_trace *call, const struct ibv_mw_bind_info *info)
{
	STRUCTURE(NULL, info, OBJECT(mr, info->mr); HEX_OF(info, addr); SIZE_OF(info, length);
		  ACCESS(info->mw_access_flags));
}

static void show_target(struct vb_trace *call, const struct ibv_send_wr *wr)
{
	switch (wr->opcode) {
	case IBV_WR_RDMA_WRITE:
	case IBV_WR_RDMA_WRITE_WITH_IMM:
	case IBV_WR_RDMA_READ:
	case IBV_WR_ATOMIC_WRITE:
	case IBV_WR_FLUSH:
		HEX_OF(&wr->wr.rdma, remote_addr);
		HEX_OF(&wr->wr.rdma, rkey);
		break;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		HEX_OF(&wr->wr.atomic, remote_addr);
		HEX_OF(&wr->wr.atomic, rkey);
		HEX_OF(&wr->wr.atomic, compare_add);
		if (wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP)
			HEX_OF(&wr->wr.atomic, swap);
		break;
	case IBV_WR_LOCAL_INV:
	case IBV_WR_SEND_WITH_INV:
		HEX_OF(wr, invalidate_rkey);
		break;
	case IBV_WR_BIND_MW:
		OBJECT(mw, wr->bind_mw.mw);
		HEX_OF(&wr->bind_mw, rkey);
		vb_trace_binding(call, &wr->bind_mw.bind_info);
		break;
	case IBV_WR_TSO:
		INT_OF(&wr->tso, hdr_sz);
		INT_OF(&wr->tso, mss);
		break;
	default:
		break;
	}
}

void vb_trace_send(struct vb_trace *call, const char *label, enum ibv_qp_type type,
		   const struct ibv_send_wr *wr)
{
	vb_trace_open(call, label, "{");
	HEX_OF(wr, wr_id);
	ENUM(NULL, vb_trace_wr_opcodes, wr->opcode);
	FLAGS("flags", vb_trace_send_flags, wr->send_flags);
	/* These two carry no data, and a device need not look at their lists. */
	if (wr->opcode != IBV_WR_LOCAL_INV && wr->opcode != IBV_WR_BIND_MW)
		vb_trace_sges(call, wr->sg_list, wr->num_sge);
	show_target(call, wr);
	if (wr->opcode == IBV_WR_SEND_WITH_IMM || wr->opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
		HEX_AS("imm", be32toh(wr->imm_data));
	if (type == IBV_QPT_UD) {
		OBJECT(ah, wr->wr.ud.ah);
		HEX_OF(&wr->wr.ud, remote_qpn);
		HEX_OF(&wr->wr.ud, remote_qkey);
	} else if (type == IBV_QPT_XRC_SEND) {
		HEX_OF(&wr->qp_type.xrc, remote_srqn);
	}
	vb_trace_close(call, "}");
}

void vb_trace_sends(struct vb_trace *call, enum ibv_qp_type type, const struct ibv_send_wr *list)
{
	size_t left_out = 0;

	for (const struct ibv_send_wr *wr = list; wr && left_out < REQUESTS_MAX; wr = wr->next) {
		if (vb_trace_has_room(call))
			vb_trace_send(call, NULL, type, wr);
		else
			left_out++;
		if (is_junk(wr->num_sge))
			break;
	}
	show_rest(call, left_out);
}

void vb_trace_receive(struct vb_trace *call, const char *label, const struct ibv_recv_wr *wr)
{
	vb_trace_open(call, label, "{");
	HEX_OF(wr, wr_id);
	vb_trace_sges(call, wr->sg_list, wr->num_sge);
	vb_trace_close(call, "}");
}

void vb_trace_receives(struct vb_trace *call, const struct ibv_recv_wr *list)
{
	size_t left_out = 0;

	for (const struct ibv_recv_wr *wr = list; wr && left_out < REQUESTS_MAX; wr = wr->next) {
		if (vb_trace_has_room(call))
			vb_trace_receive(call, NULL, wr);
		else
			left_out++;
		if (is_junk(wr->num_sge))
			break;
	}
	show_rest(call, left_out);
}

void vb_trace_completion_cause(struct vb_trace *call, const struct ibv_wc *wc)
{
	char cause[VB_SENTENCE_MAX];

	vb_wc_error(wc, cause);
	vb_trace_text(call, "cause", cause);
}

static void show_success(struct vb_trace *call, const struct ibv_wc *wc)
{
	ENUM(NULL, vb_trace_wc_opcodes, wc->opcode);
	if (wc->opcode & IBV_WC_RECV || wc->opcode == IBV_WC_RDMA_READ)
		INT_OF(wc, byte_len);
	if (wc->wc_flags)
		FLAGS("flags", vb_trace_wc_flags, wc->wc_flags);
	if (wc->wc_flags & IBV_WC_WITH_IMM)
		HEX_AS("imm", be32toh(wc->imm_data));
	if (wc->wc_flags & IBV_WC_WITH_INV)
		HEX_OF(wc, invalidated_rkey);
	if (wc->wc_flags & IBV_WC_GRH)
		HEX_OF(wc, src_qp);
}

static void show_completion(struct vb_trace *call, const struct ibv_wc *wc)
{
	vb_trace_open(call, NULL, "{");
	HEX_OF(wc, wr_id);
	HEX_OF(wc, qp_num);
	ENUM(NULL, vb_trace_wc_statuses, wc->status);
	if (wc->status == IBV_WC_SUCCESS) {
		show_success(call, wc);
	} else {
		HEX_OF(wc, vendor_err);
		vb_trace_completion_cause(call, wc);
	}
	vb_trace_close(call, "}");
}

/* However long the batch is, its first error is shown. */
void vb_trace_completions(struct vb_trace *call, const struct ibv_wc *wc, int count)
{
	bool error_shown = false;
	size_t left_out = 0;

	for (int i = 0; i < count; i++) {
		bool failed = wc[i].status != IBV_WC_SUCCESS;

		if (!vb_trace_has_room(call) && (error_shown || !failed)) {
			left_out++;
			continue;
		}
		show_rest(call, left_out);
		left_out = 0;
		show_completion(call, &wc[i]);
		error_shown |= failed;
	}
	show_rest(call, left_out);
}
