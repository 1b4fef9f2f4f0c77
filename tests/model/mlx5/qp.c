/* A QP's driver data, with the checks of hw/mlx5/qp.c. */
#include "adapter.h"

/* Signatures, DC streams and the Ethernet offloads are not modelled. */
#define KNOWN_FLAGS                                                                                \
	(MLX5_QP_FLAG_SCATTER_CQE | MLX5_QP_FLAG_ALLOW_SCATTER_CQE | MLX5_QP_FLAG_BFREG_INDEX |    \
	 MLX5_QP_FLAG_UAR_PAGE_INDEX | MLX5_QP_FLAG_TYPE_DCT | MLX5_QP_FLAG_TYPE_DCI)
#define NO_REGISTER (1u << 31)

static bool is_ring_size(uint32_t count)
{
	return count <= MAX_QUEUE && !(count & (count - 1));
}

static int size_rings(struct qp *qp, struct adapter_qp *own,
		      const struct mlx5_ib_create_qp *request)
{
	struct receive_queue *receive = &own->receive;
	uint64_t receive_size, send_size = request->sq_wqe_count * BLOCK_SIZE;
	bool apart = qp->type == IBV_QPT_RAW_PACKET;
	int error;

	if (qp->attr.cap.max_recv_wr > MAX_QUEUE || !is_ring_size(request->sq_wqe_count))
		return EINVAL;
	if (qp->type == IBV_QPT_XRC_SEND || qp->srq || !qp->attr.cap.max_recv_wr) {
		if (request->rq_wqe_count || request->rq_wqe_shift)
			return EINVAL;
	} else {
		if (!request->rq_wqe_count || !is_ring_size(request->rq_wqe_count) ||
		    request->rq_wqe_shift < 4 || request->rq_wqe_shift > 9)
			return EINVAL;
		receive->count = request->rq_wqe_count;
		receive->stride = 1u << request->rq_wqe_shift;
	}
	receive_size = receive->count * receive->stride;
	own->send.ring = apart ? request->sq_buf_addr : request->buf_addr + receive_size;
	if (send_size && !apart && receive_size % BLOCK_SIZE)
		malformed("mlx5: a receive ring of %u bytes misaligns the send ring",
			  (unsigned)receive_size);

	error = receive_size
			? check_memory(qp->context, request->buf_addr, receive_size, BLOCK_SIZE)
			: 0;
	if (!error && send_size)
		error = check_memory(qp->context, own->send.ring, send_size, BLOCK_SIZE);
	if (error)
		return error;
	receive->ring = request->buf_addr;
	receive->record = request->db_addr + RECORD_RECEIVE;
	own->send.record = request->db_addr + RECORD_SEND;
	own->send.blocks = request->sq_wqe_count;
	return check_memory(qp->context, request->db_addr, 8, 4);
}

static struct uar *choose_uar(struct qp *qp, struct adapter_qp *own,
			      const struct mlx5_ib_create_qp *request)
{
	struct adapter_context *context = qp->context->own;
	uint32_t index = request->bfreg_index;

	switch (request->flags & (MLX5_QP_FLAG_UAR_PAGE_INDEX | MLX5_QP_FLAG_BFREG_INDEX)) {
	case MLX5_QP_FLAG_UAR_PAGE_INDEX:
		return adapter_is("static-uars") ? NULL : uar_find(qp->context, index);
	case MLX5_QP_FLAG_BFREG_INDEX:
		if (context->uar_objects || index >= DYNAMIC_REGISTERS)
			return NULL;
		return context->pages[(context->static_registers + index) / REGISTERS_PER_UAR];
	case 0:
		if (context->uar_objects)
			return NULL;
		own->static_register = uar_take_register(context);
		return context->pages[own->static_register / REGISTERS_PER_UAR];
	default:
		return NULL;
	}
}

/* DC scatters only to entries of 128 bytes. */
static bool wide(const struct cq *cq)
{
	return ((const struct adapter_cq *)cq->own)->stride == sizeof(struct wide_cqe);
}

static int set_up(struct qp *qp, struct adapter_qp *own, struct udata *udata)
{
	struct mlx5_ib_create_qp request;
	bool scatters;
	int error;

	if (udata->in_size < offsetof(struct mlx5_ib_create_qp, ece_options) ||
	    !udata_take(udata, &request, sizeof(request)) || request.reserved ||
	    request.flags & ~KNOWN_FLAGS)
		return EINVAL;
	if (qp->type == IBV_QPT_RAW_PACKET &&
	    !((struct adapter_context *)qp->context->own)->cqe_version)
		return EINVAL;
	if (request.ece_options)
		return EOPNOTSUPP;
	error = dc_choose_type(qp, &request)
			?: take_user_index(qp->context, request.uidx, &own->user_index);
	if (error || qp->type == IBV_QPT_XRC_RECV)
		return error;
	scatters = request.flags & MLX5_QP_FLAG_SCATTER_CQE;
	if (qp->type == MODEL_QPT_DCT) {
		own->scatters_receives = scatters && wide(qp->recv_cq);
		return 0;
	}
	error = size_rings(qp, own, &request);
	if (error)
		return error;
	own->send.uar = choose_uar(qp, own, &request);
	if (!own->send.uar)
		return EINVAL;

	own->scatters_receives = scatters && (qp->type == IBV_QPT_RC || qp->type == IBV_QPT_UC);
	own->scatters_responses =
		scatters &&
		(qp->type == IBV_QPT_RC || (qp->type == MODEL_QPT_DCI && wide(qp->send_cq))) &&
		(qp->signal_all || request.flags & MLX5_QP_FLAG_ALLOW_SCATTER_CQE);
	return 0;
}

int mlx5_create_qp(struct qp *qp, struct udata *udata)
{
	struct mlx5_ib_create_qp_resp response = { 0 };
	struct adapter_qp *own = allocate(sizeof(*own));
	int error;

	own->static_register = -1;
	own->send.qp = qp;
	vb_list_init(&own->send.node);
	vb_list_init(&own->send.wqes);
	error = set_up(qp, own, udata);
	if (error) {
		free(own);
		return error;
	}
	if (own->send.blocks)
		vb_list_append(&own->send.uar->send_queues, &own->send.node);
	qp->own = own;
	qp->attr.cap.max_recv_wr = own->receive.count;
	qp->attr.cap.max_recv_sge = own->receive.stride / SEGMENT_SIZE;

	/* The program's numbering also counts each page's two fast-path registers. */
	if (own->static_register >= 0)
		response.bfreg_index = own->static_register / REGISTERS_PER_UAR * 4 +
				       own->static_register % REGISTERS_PER_UAR;
	else if (own->send.uar)
		response.bfreg_index = NO_REGISTER;
	udata_give(udata, &response, sizeof(response));
	return 0;
}

int mlx5_modify_qp(struct qp *qp, enum ibv_qp_state before, int mask, struct udata *udata)
{
	struct adapter_qp *own = qp->own;
	struct mlx5_ib_modify_qp request;
	int error;

	if (udata->in_size && udata->in_size < offsetof(struct mlx5_ib_modify_qp, ece_options) + 4)
		return EINVAL;
	if (!udata_take(udata, &request, sizeof(request)) || request.comp_mask ||
	    request.burst_info.reserved)
		return EOPNOTSUPP;
	error = is_dc(qp) ? dc_modify(qp, before, mask, udata) : 0;
	if (error)
		return error;
	if (qp->attr.qp_state == IBV_QPS_RESET) {
		send_queue_reset(&own->send);
		own->receive.posted = own->receive.taken = 0;
	}
	return 0;
}

void mlx5_destroy_qp(struct qp *qp)
{
	struct adapter_qp *own = qp->own;

	send_queue_reset(&own->send);
	vb_list_remove(&own->send.node);
	if (own->static_register >= 0)
		((struct adapter_context *)qp->context->own)
			->register_users[own->static_register]--;
	free(own);
}
