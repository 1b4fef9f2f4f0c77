/*
 * The ibv_wr_*() table, made from a few functions that the including file defines. A builder hands
 * build() a struct ibv_send_wr whose opcode is a constant, so the compiler keeps only that case.
 *
 * That structure has no fields for a flush or an atomic write. Both use wr.atomic: `compare_add`
 * has the value to write or the length to flush, and `swap` a flush's placement, with its
 * selectivity in the next byte.
 */
#ifndef VB_PROVIDERS_BUILDERS_H
#define VB_PROVIDERS_BUILDERS_H

#include <infiniband/verbs.h>
#include <string.h>

#include "common/compiler.h"

static void wr_start(struct ibv_qp_ex *ex);
static int wr_complete(struct ibv_qp_ex *ex);
static void wr_abort(struct ibv_qp_ex *ex);
VB_INLINE void build(const char *call, struct ibv_qp_ex *ex, struct ibv_send_wr wr);
/* Fails the batch with EINVAL, unless it has failed already. */
static void spoil(const char *call, struct ibv_qp_ex *ex, const char *why) VB_COLD;
static void wr_set_ud_addr(struct ibv_qp_ex *ex, struct ibv_ah *ah, uint32_t qp_num, uint32_t qkey);
static void wr_set_xrc_srqn(struct ibv_qp_ex *ex, uint32_t srq_num);
VB_INLINE void set_sges(const char *call, struct ibv_qp_ex *ex, const struct ibv_sge *list,
			size_t count);
VB_INLINE void set_pieces(const char *call, struct ibv_qp_ex *ex, const struct ibv_data_buf *list,
			  size_t count);

#define BUILD(call, name, ...)                                                                     \
	build(call, ex, (struct ibv_send_wr){ .opcode = IBV_WR_##name, __VA_ARGS__ })

static void wr_send(struct ibv_qp_ex *ex)
{
	BUILD("ibv_wr_send", SEND);
}

static void wr_send_imm(struct ibv_qp_ex *ex, __be32 immediate)
{
	BUILD("ibv_wr_send_imm", SEND_WITH_IMM, .imm_data = immediate);
}

static void wr_send_inv(struct ibv_qp_ex *ex, uint32_t rkey)
{
	BUILD("ibv_wr_send_inv", SEND_WITH_INV, .invalidate_rkey = rkey);
}

static void wr_send_tso(struct ibv_qp_ex *ex, void *header, uint16_t size, uint16_t mss)
{
	BUILD("ibv_wr_send_tso", TSO, .tso = { header, size, mss });
}

static void wr_rdma_write(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address)
{
	BUILD("ibv_wr_rdma_write", RDMA_WRITE, .wr.rdma = { address, rkey });
}

static void wr_rdma_write_imm(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address,
			      __be32 immediate)
{
	BUILD("ibv_wr_rdma_write_imm", RDMA_WRITE_WITH_IMM, .imm_data = immediate,
	      .wr.rdma = { address, rkey });
}

static void wr_rdma_read(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address)
{
	BUILD("ibv_wr_rdma_read", RDMA_READ, .wr.rdma = { address, rkey });
}

static void wr_atomic_cmp_swp(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address,
			      uint64_t expected, uint64_t desired)
{
	BUILD("ibv_wr_atomic_cmp_swp", ATOMIC_CMP_AND_SWP,
	      .wr.atomic = { address, expected, desired, rkey });
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address,
				uint64_t addend)
{
	BUILD("ibv_wr_atomic_fetch_add", ATOMIC_FETCH_AND_ADD,
	      .wr.atomic = { address, addend, 0, rkey });
}

static void wr_atomic_write(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address, const void *data)
{
	uint64_t value;

	if (vb_unlikely(!data))
		return spoil("ibv_wr_atomic_write", ex, "atomic_wr is NULL");
	memcpy(&value, data, sizeof(value));
	BUILD("ibv_wr_atomic_write", ATOMIC_WRITE, .wr.atomic = { address, value, 0, rkey });
}

static void wr_flush(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address, size_t length,
		     uint8_t placement, uint8_t selectivity)
{
	BUILD("ibv_wr_flush", FLUSH,
	      .wr.atomic = { address, length, placement | selectivity << 8, rkey });
}

static void wr_bind_mw(struct ibv_qp_ex *ex, struct ibv_mw *mw, uint32_t rkey,
		       const struct ibv_mw_bind_info *info)
{
	if (vb_unlikely(!info))
		return spoil("ibv_wr_bind_mw", ex, "bind_info is NULL");
	BUILD("ibv_wr_bind_mw", BIND_MW, .bind_mw = { mw, rkey, *info });
}

static void wr_local_inv(struct ibv_qp_ex *ex, uint32_t rkey)
{
	BUILD("ibv_wr_local_inv", LOCAL_INV, .invalidate_rkey = rkey);
}

static void wr_set_sge(struct ibv_qp_ex *ex, uint32_t lkey, uint64_t address, uint32_t length)
{
	set_sges("ibv_wr_set_sge", ex, &(struct ibv_sge){ address, length, lkey }, 1);
}

static void wr_set_sge_list(struct ibv_qp_ex *ex, size_t count, const struct ibv_sge *list)
{
	set_sges("ibv_wr_set_sge_list", ex, list, count);
}

static void wr_set_inline_data(struct ibv_qp_ex *ex, void *data, size_t length)
{
	set_pieces("ibv_wr_set_inline_data", ex, &(struct ibv_data_buf){ data, length }, 1);
}

static void wr_set_inline_data_list(struct ibv_qp_ex *ex, size_t count,
				    const struct ibv_data_buf *list)
{
	set_pieces("ibv_wr_set_inline_data_list", ex, list, count);
}

/* Sets them all: one that the QP cannot do fails its batch, where a NULL would crash. */
static void vb_offer_builders(struct ibv_qp_ex *ex)
{
	ex->wr_start = wr_start;
	ex->wr_complete = wr_complete;
	ex->wr_abort = wr_abort;
	ex->wr_send = wr_send;
	ex->wr_send_imm = wr_send_imm;
	ex->wr_send_inv = wr_send_inv;
	ex->wr_send_tso = wr_send_tso;
	ex->wr_rdma_write = wr_rdma_write;
	ex->wr_rdma_write_imm = wr_rdma_write_imm;
	ex->wr_rdma_read = wr_rdma_read;
	ex->wr_atomic_cmp_swp = wr_atomic_cmp_swp;
	ex->wr_atomic_fetch_add = wr_atomic_fetch_add;
	ex->wr_atomic_write = wr_atomic_write;
	ex->wr_flush = wr_flush;
	ex->wr_bind_mw = wr_bind_mw;
	ex->wr_local_inv = wr_local_inv;
	ex->wr_set_ud_addr = wr_set_ud_addr;
	ex->wr_set_xrc_srqn = wr_set_xrc_srqn;
	ex->wr_set_sge = wr_set_sge;
	ex->wr_set_sge_list = wr_set_sge_list;
	ex->wr_set_inline_data = wr_set_inline_data;
	ex->wr_set_inline_data_list = wr_set_inline_data_list;
}

#endif
