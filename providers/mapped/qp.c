/* The life of a QP. */
#include <stdlib.h>

#include "common/clock.h"
#include "providers/mapped/objects.h"

/* A kernel may write the error completion first, and change the QP's state this much later. */
#define STATE_LAG (100 * VB_MILLISECOND)

#define INLINE_OPCODES (MAPPED_SENDS | MAPPED_WRITES | MAPPED_OPCODE(SEND_WITH_INV))

#define HONOURED_MASK                                                                              \
	(IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)

#define OPERATION(name)                                                                            \
	{                                                                                          \
		IBV_QP_EX_WITH_##name, MAPPED_OPCODE(name), "IBV_QP_EX_WITH_" #name                \
	}

static const struct operation {
	uint32_t flag, opcode;
	const char *name;
} operations[] = {
	OPERATION(RDMA_WRITE),
	OPERATION(RDMA_WRITE_WITH_IMM),
	OPERATION(SEND),
	OPERATION(SEND_WITH_IMM),
	OPERATION(RDMA_READ),
	OPERATION(ATOMIC_CMP_AND_SWP),
	OPERATION(ATOMIC_FETCH_AND_ADD),
	OPERATION(LOCAL_INV),
	OPERATION(BIND_MW),
	OPERATION(SEND_WITH_INV),
	OPERATION(TSO),
	OPERATION(FLUSH),
	OPERATION(ATOMIC_WRITE),
};

static int check_features(struct ibv_context *context, const struct ibv_qp_init_attr_ex *attr,
			  uint32_t opcodes)
{
	if (attr->comp_mask & ~HONOURED_MASK)
		return vb_fail(EOPNOTSUPP,
			       "ibv_create_qp_ex: comp_mask has 0x%x; %s has no XRC, TSO or RSS",
			       attr->comp_mask & ~HONOURED_MASK, context->device->name);
	for (size_t i = 0; i < VB_ARRAY_SIZE(operations); i++)
		if ((attr->send_ops_flags & operations[i].flag) &&
		    !(opcodes & operations[i].opcode))
			return vb_fail(EOPNOTSUPP,
				       "ibv_create_qp_ex: send_ops_flags has %s, which a %s QP of "
				       "%s cannot do",
				       operations[i].name, vb_qp_type_name(attr->qp_type),
				       context->device->name);
	return 0;
}

int mapped_qp_create(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
		     uint32_t opcodes, const struct vb_udata *udata, size_t size,
		     struct mapped_qp **created)
{
	struct mapped_qp *qp;
	int error = check_features(context, attr, opcodes);

	error = error ?: mapped_allocate("ibv_create_qp", size, (void **)&qp);
	if (error)
		return error;
	qp->uverbs.ibv.context = context;
	error = vb_uverbs_create_qp(context, attr, &qp->uverbs, udata);
	if (error) {
		free(qp);
		return error;
	}
	qp->sq.opcodes = opcodes;
	qp->sq.inline_opcodes = opcodes & INLINE_OPCODES;
	qp->sq.addressing = attr->qp_type == IBV_QPT_UD ? MAPPED_UNADDRESSED : 0;
	*created = qp;
	return 0;
}

int mapped_qp_start(struct mapped_qp *qp, const struct ibv_qp_cap *cap)
{
	qp->sq.depth = cap->max_send_wr;
	qp->sq.max_sge = cap->max_send_sge;
	qp->sq.max_inline = cap->max_inline_data;
	qp->rq.depth = cap->max_recv_wr;
	qp->rq.max_sge = cap->max_recv_sge;
	return mapped_context_add(qp);
}

void mapped_qp_note_state(struct mapped_qp *qp, enum ibv_qp_state state)
{
	uint32_t obstacles = 0;

	if (state < IBV_QPS_RTS)
		obstacles |= MAPPED_CANNOT_SEND;
	if (state == IBV_QPS_RESET || !qp->rq.ring.slots)
		obstacles |= MAPPED_CANNOT_RECEIVE;
	if (state == IBV_QPS_ERR)
		obstacles |= MAPPED_MAY_HAVE_FAILED;
	atomic_store(&qp->obstacles, obstacles);
}

int mapped_qp_destroy(struct ibv_qp *ibv)
{
	struct mapped_qp *qp = mapped_qp_of(ibv);
	int error;

	/* First, since the kernel may at once give its number and handle to another. */
	mapped_context_remove(qp);
	error = vb_uverbs_destroy_qp(&qp->uverbs);
	if (error) {
		mapped_context_add(qp);
		return error;
	}
	mapped_ring_unmap(&qp->sq.ring);
	mapped_ring_unmap(&qp->rq.ring);
	free(qp);
	return 0;
}

bool mapped_qp_has_reached(struct mapped_qp *qp, enum ibv_qp_state state)
{
	struct ibv_qp_init_attr init_attr = { 0 };
	struct ibv_qp_attr attr = { 0 };

	/* Cleared first, so that an error polled meanwhile is not forgotten. */
	if (vb_now() - qp->error_time > STATE_LAG)
		atomic_fetch_and(&qp->obstacles, ~(uint32_t)MAPPED_MAY_HAVE_FAILED);
	if (vb_uverbs_query_qp(&qp->uverbs.ibv, &attr, IBV_QP_STATE, &init_attr) ||
	    attr.qp_state < state)
		return false;
	atomic_fetch_or(&qp->obstacles, MAPPED_MAY_HAVE_FAILED);
	return true;
}

int mapped_qp_fail(struct mapped_qp *qp)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };

	return vb_uverbs_modify_qp(&qp->uverbs, &attr, IBV_QP_STATE, NULL);
}

int mapped_qp_query(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask,
		    struct ibv_qp_init_attr *init_attr)
{
	const struct mapped_qp *qp = mapped_qp_of(ibv);
	int error = vb_uverbs_query_qp(ibv, attr, mask, init_attr);

	attr->cap = init_attr->cap = (struct ibv_qp_cap){
		.max_send_wr = qp->sq.depth,
		.max_recv_wr = qp->rq.depth,
		.max_send_sge = qp->sq.max_sge,
		.max_recv_sge = qp->rq.max_sge,
		.max_inline_data = qp->sq.max_inline,
	};
	return error;
}
