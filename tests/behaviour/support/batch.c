#define PEER_HELPER
#include "batch.h"

#include <endian.h>

uint64_t usual_send_ops(enum ibv_qp_type type)
{
	bool reliable = type == IBV_QPT_RC || type == IBV_QPT_XRC_SEND;
	uint64_t ops = IBV_QP_EX_WITH_SEND;

	if (!device_differs(NO_SEND_WITH_IMMEDIATE))
		ops |= IBV_QP_EX_WITH_SEND_WITH_IMM;
	if (type != IBV_QPT_UD)
		ops |= IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM;
	if (reliable)
		ops |= IBV_QP_EX_WITH_RDMA_READ;
	if (reliable && device()->attr.atomic_cap != IBV_ATOMIC_NONE)
		ops |= IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP | IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD;
	return ops;
}

struct ibv_qp_ex *start_batch(const struct endpoint *endpoint)
{
	ibv_wr_start(endpoint->builder);
	return endpoint->builder;
}

static void call_builder(struct ibv_qp_ex *qp, const struct work *work)
{
	uint64_t address = work->remote.address;
	uint32_t rkey = work->remote.rkey;

	switch (work->opcode) {
	case IBV_WR_SEND:
		ibv_wr_send(qp);
		break;
	case IBV_WR_SEND_WITH_IMM:
		ibv_wr_send_imm(qp, htobe32(work->immediate));
		break;
	case IBV_WR_SEND_WITH_INV:
		ibv_wr_send_inv(qp, work->key);
		break;
	case IBV_WR_RDMA_WRITE:
		ibv_wr_rdma_write(qp, rkey, address);
		break;
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		ibv_wr_rdma_write_imm(qp, rkey, address, htobe32(work->immediate));
		break;
	case IBV_WR_RDMA_READ:
		ibv_wr_rdma_read(qp, rkey, address);
		break;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
		ibv_wr_atomic_cmp_swp(qp, rkey, address, work->compare_add, work->swap);
		break;
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		ibv_wr_atomic_fetch_add(qp, rkey, address, work->compare_add);
		break;
	case IBV_WR_BIND_MW:
		ibv_wr_bind_mw(qp, work->window, work->key, &work->range);
		break;
	case IBV_WR_LOCAL_INV:
		ibv_wr_local_inv(qp, work->key);
		break;
	default:
		peer_fail("the test must call the builder of opcode %d itself", work->opcode);
	}
}

void build_header(const struct endpoint *endpoint, const struct work *work)
{
	struct ibv_qp_ex *qp = endpoint->builder;

	qp->wr_id = work->id;
	qp->wr_flags =
		(work->flags & ~IBV_SEND_INLINE) | (work->unsignalled ? 0 : IBV_SEND_SIGNALED);
	call_builder(qp, work);
	if (endpoint->settings.type == IBV_QPT_UD)
		ibv_wr_set_ud_addr(qp, endpoint->ah, endpoint->peer.qp_num, work->qkey ?: QKEY);
	if (endpoint->settings.type == IBV_QPT_XRC_SEND)
		ibv_wr_set_xrc_srqn(qp, work->srq_num);
}

void build(const struct endpoint *endpoint, const struct work *work)
{
	struct ibv_qp_ex *qp = endpoint->builder;
	const struct ibv_sge *local = &work->local;

	build_header(endpoint, work);
	if (work->opcode == IBV_WR_BIND_MW || work->opcode == IBV_WR_LOCAL_INV)
		return;
	if (work->list)
		ibv_wr_set_sge_list(qp, work->list_length, work->list);
	else if (work->flags & IBV_SEND_INLINE)
		ibv_wr_set_inline_data(qp, (void *)(uintptr_t)local->addr, local->length);
	else
		ibv_wr_set_sge(qp, local->lkey, local->addr, local->length);
}

int try_batch(const struct endpoint *endpoint, const struct work *works, size_t count)
{
	struct ibv_qp_ex *qp = start_batch(endpoint);

	for (size_t i = 0; i < count; i++)
		build(endpoint, &works[i]);
	return ibv_wr_complete(qp);
}
