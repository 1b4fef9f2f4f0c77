/*
 * The cursor of an extended CQ. Each step takes one completion out of the CQ, as ibv_poll_cq()
 * would, and the readers see that copy. So between start and end the engine is unlocked and the CQ
 * is free to change: the program may post, poll, resize, destroy QPs and fork.
 */
#include "providers/soft/cursor.h"

#include <errno.h>

#include "providers/soft/cq.h"

/* A program that asks for a second completion is likely to want more. */
#define BATCH 16U

VB_INLINE struct soft_cq *cq_of(struct ibv_cq_ex *ex)
{
	return vb_container_of(ex, struct soft_cq, ex);
}

VB_INLINE int advance(struct soft_cq *cq)
{
	const struct soft_completion *entry = &cq->entries[cq->first];

	if (!cq->count)
		return vb_unlikely(cq->overrun) ? soft_cq_report_overrun(cq, "ibv_start_poll")
						: ENOENT;
	cq->cursor.wc = entry->wc;
	cq->ex.wr_id = entry->wc.wr_id;
	cq->ex.status = entry->wc.status;
	if (cq->stamped)
		cq->cursor.stamp = cq->stamps[cq->first];
	*entry->freed += entry->frees;
	soft_cq_consume(cq, 1);
	return 0;
}

VB_INLINE bool is_open(struct soft_cursor *cursor)
{
	/* Pairs with the release in end_poll(): the last owner has done reading. */
	return atomic_load_explicit(&cursor->open, memory_order_acquire);
}

/* Drops the engine's lock while another thread has the cursor. */
static VB_COLD int await_turn(struct soft_cq *cq)
{
	struct soft_cursor *cursor = &cq->cursor;

	while (is_open(cursor)) {
		if (cursor->owner == soft_thread())
			return vb_fail(EDEADLK,
				       "ibv_start_poll(CQ %u): this thread has not called "
				       "ibv_end_poll since it last started",
				       cq->ibv.handle);
		atomic_fetch_add(&cursor->sleepers, 1);
		soft_unlock(cq->engine);
		soft_lock_sleep(&cursor->open);
		soft_lock(cq->engine);
		atomic_fetch_sub(&cursor->sleepers, 1);
	}
	return 0;
}

static int start_poll(struct ibv_cq_ex *ex, struct ibv_poll_cq_attr *attr)
{
	struct soft_cq *cq = cq_of(ex);
	struct soft_engine *engine = cq->engine;
	int error = 0;

	if (vb_unlikely(attr && attr->comp_mask))
		return vb_fail(EINVAL, "ibv_start_poll(CQ %u): comp_mask is 0x%x; it must be 0",
			       ex->handle, attr->comp_mask);

	soft_lock(engine);
	/* This may drop the lock, so it comes before the look at the cursor. */
	if (!cq->count)
		cq->link->poll(engine, cq, 1);
	if (vb_unlikely(is_open(&cq->cursor)))
		error = await_turn(cq);
	error = error ?: advance(cq);
	if (!error) {
		cq->cursor.owner = soft_thread();
		atomic_store_explicit(&cq->cursor.open, 1, memory_order_relaxed);
	}
	soft_unlock(engine);
	return error;
}

static int next_poll(struct ibv_cq_ex *ex)
{
	struct soft_cq *cq = cq_of(ex);
	struct soft_engine *engine = cq->engine;
	int error;

	soft_lock(engine);
	if (!cq->count)
		cq->link->poll(engine, cq, vb_min(BATCH, cq->mask));
	/* The next start reports an overrun. */
	error = cq->count ? advance(cq) : ENOENT;
	soft_unlock(engine);
	return error;
}

static void end_poll(struct ibv_cq_ex *ex)
{
	struct soft_cursor *cursor = &cq_of(ex)->cursor;

	atomic_store_explicit(&cursor->open, 0, memory_order_release);
	/* As in soft_lock_drop(), a sleeper that is missed wakes by itself. */
	if (vb_unlikely(atomic_load_explicit(&cursor->sleepers, memory_order_relaxed)))
		soft_lock_wake(&cursor->open);
}

#define READER(type, name, field)                                                                  \
	static type read_##name(struct ibv_cq_ex *ex)                                              \
	{                                                                                          \
		return cq_of(ex)->cursor.field;                                                    \
	}

READER(enum ibv_wc_opcode, opcode, wc.opcode)
READER(uint32_t, vendor_err, wc.vendor_err)
READER(uint32_t, byte_len, wc.byte_len)
READER(__be32, imm_data, wc.imm_data)
READER(uint32_t, qp_num, wc.qp_num)
READER(uint32_t, src_qp, wc.src_qp)
READER(unsigned int, wc_flags, wc.wc_flags)
READER(uint32_t, slid, wc.slid)
READER(uint8_t, sl, wc.sl)
READER(uint8_t, dlid_path_bits, wc.dlid_path_bits)
READER(uint64_t, completion_ts, stamp.cycles)
READER(uint64_t, completion_wallclock_ns, stamp.wall_clock)

void soft_cursor_install(struct ibv_cq_ex *ex)
{
	ex->start_poll = start_poll;
	ex->next_poll = next_poll;
	ex->end_poll = end_poll;
	ex->read_opcode = read_opcode;
	ex->read_vendor_err = read_vendor_err;
	ex->read_byte_len = read_byte_len;
	ex->read_imm_data = read_imm_data;
	ex->read_qp_num = read_qp_num;
	ex->read_src_qp = read_src_qp;
	ex->read_wc_flags = read_wc_flags;
	ex->read_slid = read_slid;
	ex->read_sl = read_sl;
	ex->read_dlid_path_bits = read_dlid_path_bits;
	ex->read_completion_ts = read_completion_ts;
	ex->read_completion_wallclock_ns = read_completion_wallclock_ns;
}

void soft_cursor_forked(struct soft_cursor *cursor)
{
	atomic_store(&cursor->sleepers, 0);
	if (cursor->owner != soft_thread())
		atomic_store(&cursor->open, 0);
}
