/* The life of a QP. Its two rings share one buffer, the one with the wider slots first. */
#include <rdma/mlx4-abi.h>
#include <stdlib.h>

#include "providers/mlx/mlx4/mlx4.h"

#define CALL "ibv_create_qp"
#define MAX_REQUEST (MLX4_MAX_UNITS * MLX4_UNIT)

#define UD_OPCODES (MAPPED_OPCODE(SEND) | MAPPED_OPCODE(SEND_WITH_IMM))
#define UC_OPCODES                                                                                 \
	(UD_OPCODES | MAPPED_OPCODE(RDMA_WRITE) | MAPPED_OPCODE(RDMA_WRITE_WITH_IMM) |             \
	 MAPPED_OPCODE(BIND_MW) | MAPPED_OPCODE(LOCAL_INV) | MAPPED_OPCODE(SEND_WITH_INV))
#define RC_OPCODES                                                                                 \
	(UC_OPCODES | MAPPED_OPCODE(RDMA_READ) | MAPPED_OPCODE(ATOMIC_CMP_AND_SWP) |               \
	 MAPPED_OPCODE(ATOMIC_FETCH_AND_ADD))

#define WRITE_HEADER (sizeof(struct mlx4_control) + sizeof(struct mlx4_remote))
#define ATOMIC_HEADER (WRITE_HEADER + sizeof(struct mlx4_atomic))
#define DATAGRAM_HEADER (sizeof(struct mlx4_control) + sizeof(struct mlx4_datagram))

static const struct transport {
	uint32_t opcodes;
	/* The most bytes that come before a request's pointers, and before its inline data. */
	uint32_t before_pointers, before_inline;
} transports[] = {
	[IBV_QPT_RC] = { RC_OPCODES, ATOMIC_HEADER, WRITE_HEADER },
	[IBV_QPT_UC] = { UC_OPCODES, WRITE_HEADER, WRITE_HEADER },
	[IBV_QPT_UD] = { UD_OPCODES, DATAGRAM_HEADER, DATAGRAM_HEADER },
	[IBV_QPT_XRC_SEND] = { RC_OPCODES, ATOMIC_HEADER, WRITE_HEADER },
};

struct plan {
	struct ibv_qp_cap cap;
	uint32_t send_slots, send_stride, headroom;
	uint32_t receive_slots, receive_stride;
};

static bool has_receive_ring(const struct ibv_qp_init_attr_ex *attr)
{
	return !attr->srq && attr->qp_type != IBV_QPT_XRC_SEND;
}

static int check(struct ibv_context *ibv, const struct ibv_qp_init_attr_ex *attr)
{
	const struct ibv_device_attr *most = &mlx4_context_of(ibv)->limits;
	const struct ibv_qp_cap *cap = &attr->cap;
	int error;

	if (attr->qp_type >= VB_ARRAY_SIZE(transports) || !transports[attr->qp_type].opcodes)
		return vb_fail(EOPNOTSUPP, CALL ": the provider for %s has no QP of type %s",
			       ibv->device->name, vb_qp_type_name(attr->qp_type));
	if (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
		return vb_fail(EOPNOTSUPP,
			       CALL "_ex: %s takes no send_ops_flags; use ibv_post_send",
			       ibv->device->name);
	error = mlx4_check_limit(CALL, "cap.max_send_wr", cap->max_send_wr, "max_qp_wr",
				 most->max_qp_wr);
	error = error
			?: mlx4_check_limit(CALL, "cap.max_send_sge", cap->max_send_sge, "max_sge",
					    most->max_sge);
	if (error || !has_receive_ring(attr))
		return error;
	error = mlx4_check_limit(CALL, "cap.max_recv_wr", cap->max_recv_wr, "max_qp_wr",
				 most->max_qp_wr);
	return error
		       ?: mlx4_check_limit(CALL, "cap.max_recv_sge", cap->max_recv_sge, "max_sge",
					   most->max_sge);
}

/* Inline data needs a length word in each block that it touches. */
static uint32_t inline_room(uint32_t start, uint32_t end)
{
	uint32_t blocks = VB_ALIGN_UP(end, MLX4_BLOCK) / MLX4_BLOCK - start / MLX4_BLOCK;

	return end - start - blocks * (uint32_t)sizeof(__be32);
}

/* Takes the narrowest slot that is enough, and offers all that it holds. */
static int plan_sends(const struct ibv_device_attr *most, const struct ibv_qp_init_attr_ex *attr,
		      struct plan *plan)
{
	const struct transport *transport = &transports[attr->qp_type];
	struct ibv_qp_cap *cap = &plan->cap;

	for (plan->send_stride = MLX4_BLOCK;; plan->send_stride *= 2) {
		uint32_t size = vb_min(plan->send_stride, MAX_REQUEST);

		cap->max_send_sge = vb_min((size - transport->before_pointers) / MLX4_UNIT,
					   (uint32_t)most->max_sge);
		cap->max_inline_data = inline_room(transport->before_inline, size);
		if (cap->max_send_sge >= vb_max(attr->cap.max_send_sge, 1U) &&
		    cap->max_inline_data >= attr->cap.max_inline_data)
			break;
		if (size == MAX_REQUEST)
			return vb_fail(EINVAL,
				       CALL
				       ": cap.max_inline_data is %u and cap.max_send_sge %u; a "
				       "%s request holds %u bytes or %u entries",
				       attr->cap.max_inline_data, attr->cap.max_send_sge,
				       vb_qp_type_name(attr->qp_type), cap->max_inline_data,
				       cap->max_send_sge);
	}
	plan->headroom = MLX4_PREFETCH / plan->send_stride + 1;
	plan->send_slots = mlx4_round_up(attr->cap.max_send_wr + plan->headroom);
	cap->max_send_wr = vb_min(plan->send_slots - plan->headroom, (uint32_t)most->max_qp_wr);
	return 0;
}

/* The kernel rounds the capacities up to the same shape, and takes no empty queue. */
static void plan_receives(const struct ibv_device_attr *most, const struct ibv_qp_cap *asked,
			  struct plan *plan)
{
	uint32_t pointers = mlx4_round_up(asked->max_recv_sge);

	plan->receive_slots = mlx4_round_up(asked->max_recv_wr);
	plan->receive_stride = pointers * MLX4_UNIT;
	plan->cap.max_recv_wr = vb_min(plan->receive_slots, (uint32_t)most->max_qp_wr);
	plan->cap.max_recv_sge = vb_min(pointers, (uint32_t)most->max_sge);
}

static size_t send_bytes(const struct plan *plan)
{
	return (size_t)plan->send_slots * plan->send_stride;
}

static size_t receive_bytes(const struct plan *plan)
{
	return (size_t)plan->receive_slots * plan->receive_stride;
}

/* For a QP in RESET, whose queues the adapter leaves alone. */
static void empty_queues(struct mlx4_qp *qp)
{
	struct mapped_ring *sends = &qp->mapped.sq.ring, *receives = &qp->mapped.rq.ring;

	vb_spin_lock(&sends->lock);
	for (uint32_t i = 0; i <= sends->mask; i++) {
		char *slot = mapped_ring_slot(sends, i);

		*(struct mlx4_control *)slot =
			(struct mlx4_control){ .operation = htobe32(MLX4_CONTROL_OWNER) };
		for (uint32_t at = MLX4_BLOCK; at < sends->stride; at += MLX4_BLOCK)
			*(__be32 *)(slot + at) = htobe32(MLX4_STAMP);
	}
	qp->sends.posted = 0;
	qp->sends.completed = 0;
	vb_spin_unlock(&sends->lock);

	vb_spin_lock(&receives->lock);
	qp->receives.posted = 0;
	qp->receives.completed = 0;
	*qp->memory.record = 0;
	vb_spin_unlock(&receives->lock);
}

static void note_state(struct mlx4_qp *qp, enum ibv_qp_state state)
{
	bool receives = qp->mapped.rq.depth && state != IBV_QPS_RESET;

	qp->mapped.obstacles = (state < IBV_QPS_RTS ? MAPPED_CANNOT_SEND : 0) |
			       (receives ? 0 : MAPPED_CANNOT_RECEIVE);
}

static void lay_out(struct mlx4_qp *qp, const struct plan *plan)
{
	struct mapped_send_queue *sq = &qp->mapped.sq;
	struct mapped_receive_queue *rq = &qp->mapped.rq;
	bool receives_first = plan->receive_stride > plan->send_stride;
	char *start = qp->memory.buffer.start;

	sq->ring.slots = start + (receives_first ? receive_bytes(plan) : 0);
	sq->ring.mask = plan->send_slots - 1;
	sq->ring.stride = plan->send_stride;
	sq->depth = plan->cap.max_send_wr;
	sq->max_sge = plan->cap.max_send_sge;
	sq->max_inline = plan->cap.max_inline_data;
	qp->headroom = plan->headroom;
	qp->sends.ids = qp->ids;

	if (!plan->receive_slots)
		return;
	rq->ring.slots = start + (receives_first ? 0 : send_bytes(plan));
	rq->ring.mask = plan->receive_slots - 1;
	rq->ring.stride = plan->receive_stride;
	rq->depth = plan->cap.max_recv_wr;
	rq->max_sge = plan->cap.max_recv_sge;
	qp->receives.ids = qp->ids + plan->send_slots;
}

static void prepare_requests(struct mlx4_qp *qp, bool signal_all)
{
	for (uint32_t i = 0; i < VB_ARRAY_SIZE(qp->control_flags); i++) {
		uint32_t flags = i * IBV_SEND_SIGNALED | (signal_all ? IBV_SEND_SIGNALED : 0);

		qp->control_flags[i] =
			htobe32((flags & IBV_SEND_SIGNALED ? MLX4_CONTROL_SIGNALLED : 0) |
				(flags & IBV_SEND_SOLICITED ? MLX4_CONTROL_SOLICITED : 0));
	}
	qp->doorbell = htobe32(qp->mapped.uverbs.ibv.qp_num << 8);
}

static void clean_cqs(struct mlx4_qp *qp)
{
	const struct ibv_qp *ibv = &qp->mapped.uverbs.ibv;

	mlx4_cq_clean(mlx4_cq_of(ibv->send_cq), qp, qp->srq);
	if (ibv->recv_cq && ibv->recv_cq != ibv->send_cq)
		mlx4_cq_clean(mlx4_cq_of(ibv->recv_cq), qp, qp->srq);
}

static int enlist(struct mlx4_qp *qp)
{
	struct mlx4_context *context = qp->context;
	uint32_t number = qp->mapped.uverbs.ibv.qp_num;
	struct mlx4_qp *former;
	int error;

	pthread_mutex_lock(&context->mutex);
	/* The number's last owner may still be in ibv_destroy_qp(), waiting for acknowledgements.
	 */
	former = mlx_table_find(&context->qps, number);
	if (former)
		clean_cqs(former);
	error = mlx_table_add(CALL, &context->qps, number, qp);
	pthread_mutex_unlock(&context->mutex);
	return error;
}

static int ask_kernel(struct ibv_context *ibv, struct ibv_qp_init_attr_ex attr,
		      const struct plan *plan, const struct mlx4_memory *memory,
		      struct mapped_qp **created)
{
	const struct mlx4_ib_create_qp request = {
		.buf_addr = (uintptr_t)memory->buffer.start,
		.db_addr = plan->receive_slots ? (uintptr_t)memory->record : 0,
		.log_sq_bb_count = (uint8_t)__builtin_ctz(plan->send_slots),
		.log_sq_stride = (uint8_t)__builtin_ctz(plan->send_stride),
	};
	size_t ids = (size_t)plan->send_slots + plan->receive_slots;

	attr.cap = plan->cap;
	return mapped_qp_create(ibv, &attr, transports[attr.qp_type].opcodes, VB_UDATA_IN(request),
				sizeof(struct mlx4_qp) + ids * sizeof(uint64_t), created);
}

static int create_with_rings(struct ibv_context *ibv, struct ibv_qp_init_attr_ex *attr,
			     struct ibv_qp **created)
{
	struct mlx4_context *context = mlx4_context_of(ibv);
	struct mlx4_memory memory;
	struct plan plan = { 0 };
	struct mapped_qp *mapped;
	struct mlx4_qp *qp;
	int error = check(ibv, attr) ?: plan_sends(&context->limits, attr, &plan);

	if (error)
		return error;
	if (has_receive_ring(attr))
		plan_receives(&context->limits, &attr->cap, &plan);
	error = mlx4_memory_alloc(CALL, context, send_bytes(&plan) + receive_bytes(&plan), &memory);
	if (error)
		return error;
	error = ask_kernel(ibv, *attr, &plan, &memory, &mapped);
	if (error)
		goto free_memory;
	qp = vb_container_of(mapped, struct mlx4_qp, mapped);
	qp->context = context;
	qp->memory = memory;
	qp->srq = attr->srq ? mlx4_srq_of(attr->srq) : NULL;
	lay_out(qp, &plan);
	prepare_requests(qp, attr->sq_sig_all);
	qp->addressed = attr->qp_type == IBV_QPT_UD || attr->qp_type == IBV_QPT_XRC_SEND;
	empty_queues(qp);
	note_state(qp, IBV_QPS_RESET);
	error = enlist(qp);
	if (error)
		goto destroy_qp;
	attr->cap = plan.cap;
	*created = &mapped->uverbs.ibv;
	return 0;

destroy_qp:
	vb_uverbs_destroy_qp(&mapped->uverbs);
	free(qp);
free_memory:
	mlx4_memory_free(context, &memory);
	return error;
}

static struct ibv_qp *start_target(struct ibv_context *ibv, struct mlx4_qp *qp)
{
	qp->context = mlx4_context_of(ibv);
	note_state(qp, IBV_QPS_RESET);
	return &qp->mapped.uverbs.ibv;
}

int mlx4_qp_create(struct ibv_context *ibv, struct ibv_qp_init_attr_ex *attr,
		   struct ibv_qp **created)
{
	struct ibv_qp_init_attr_ex target = *attr;
	struct mapped_qp *mapped;
	int error;

	if (attr->qp_type != IBV_QPT_XRC_RECV)
		return create_with_rings(ibv, attr, created);
	target.comp_mask &= ~IBV_QP_INIT_ATTR_XRCD;
	target.cap = (struct ibv_qp_cap){ 0 };
	error = mapped_qp_create(ibv, &target, 0, NULL, sizeof(struct mlx4_qp), &mapped);
	if (error)
		return error;
	attr->cap = target.cap;
	*created = start_target(ibv, mlx4_qp_of(&mapped->uverbs.ibv));
	return 0;
}

int mlx4_qp_open(struct ibv_xrcd *xrcd, uint32_t qp_num, struct ibv_qp **opened)
{
	struct mlx4_qp *qp;
	int error = mapped_allocate("ibv_open_qp", sizeof(*qp), (void **)&qp);

	error = error ?: vb_uverbs_open_qp(xrcd, qp_num, &qp->mapped.uverbs);
	if (error) {
		free(qp);
		return error;
	}
	*opened = start_target(xrcd->context, qp);
	return 0;
}

int mlx4_qp_modify(struct ibv_qp *ibv, const struct ibv_qp_attr *attr, int mask)
{
	struct mlx4_qp *qp = mlx4_qp_of(ibv);
	struct mlx4_port port = { 0 };
	int error = 0;

	if (mask & IBV_QP_PORT)
		error = mlx4_find_port("ibv_modify_qp", qp->context, attr->port_num, &port);
	error = error ?: vb_uverbs_modify_qp(&qp->mapped.uverbs, attr, mask, NULL);
	if (error)
		return error;
	if (mask & IBV_QP_PORT)
		qp->on_ethernet = port.ethernet;
	if (!(mask & IBV_QP_STATE))
		return 0;
	note_state(qp, attr->qp_state);
	if (attr->qp_state == IBV_QPS_RESET && qp->memory.record) {
		clean_cqs(qp);
		empty_queues(qp);
	}
	return 0;
}

int mlx4_qp_destroy(struct ibv_qp *ibv)
{
	struct mlx4_qp *qp = mlx4_qp_of(ibv);
	struct mlx4_context *context = qp->context;
	int error = vb_uverbs_destroy_qp(&qp->mapped.uverbs);

	if (error)
		return error;
	if (qp->memory.record) {
		clean_cqs(qp);
		mlx4_unlist(context, &context->qps, ibv->qp_num, qp);
	}
	mlx4_memory_free(context, &qp->memory);
	free(qp);
	return 0;
}
