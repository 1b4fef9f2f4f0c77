#include "providers/soft/responder.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/barrier.h"
#include "providers/soft/arrival.h"
#include "providers/soft/window.h"

#define GRH_BYTES ((uint32_t)sizeof(struct ibv_grh))

/* The receive for a message's first part: one left over from a broken message, or the next. */
VB_INLINE const struct soft_recv *take(struct soft_qp *qp)
{
	struct soft_recv_queue *queue = qp->rq;
	const struct soft_recv *recv;

	if (vb_unlikely(qp->landing_held))
		return qp->landing;
	if (vb_unlikely(queue->taken == queue->posted)) {
		if (vb_list_empty(&qp->starved))
			vb_list_append(&queue->starved, &qp->starved);
		return NULL;
	}
	recv = soft_recv_at(queue, queue->taken++);
	if (qp->srq)
		soft_srq_check_limit(qp->srq);
	return recv;
}

/* Keeps it for the message's next part. An SRQ's entry can be posted over meanwhile. */
VB_INLINE void hold(struct soft_qp *qp, const struct soft_recv *recv)
{
	if (!qp->landing_held)
		memcpy(qp->landing, recv, sizeof(*recv) + recv->sge_count * sizeof(recv->sge[0]));
	qp->landing_held = true;
}

/* The caller commits the completion. */
VB_INLINE struct ibv_wc *start_completion(struct soft_qp *qp, const struct soft_recv *recv)
{
	struct soft_completion *entry = soft_cq_reserve(qp->recv_cq, qp);

	qp->landing_held = false;
	if (vb_likely(entry))
		return soft_arrival_begin_entry(entry, qp, recv->wr_id);
	qp->rq->freed++;
	return NULL;
}

VB_INLINE enum soft_verdict complete(struct soft_qp *qp, const struct soft_recv *recv,
				     const struct soft_part *part, uint32_t length, bool has_data)
{
	struct ibv_wc *wc = start_completion(qp, recv);
	uint32_t received = has_data ? part->offset + part->length : 0;

	if (vb_unlikely(!wc))
		return SOFT_OPERATION_ERROR;
	soft_amount_add(&qp->traffic->receives, received);
	if (vb_unlikely(qp->tallied) && qp->tallies[SOFT_TALLY_RECEIVE]) {
		soft_tally_add(qp->tallies[SOFT_TALLY_RECEIVE], true, received);
		/* A counter stands in for the CQ, so the entry is freed without being polled. */
		vb_container_of(wc, struct soft_completion, wc)->frees = 0;
		qp->rq->freed++;
	}
	soft_arrival_describe(wc, qp, part, length);
	soft_cq_commit(qp->recv_cq, part->solicited);
	return SOFT_ACCEPTED;
}

static void complete_in_error(struct soft_qp *qp, const struct soft_recv *recv,
			      enum ibv_wc_status status)
{
	struct ibv_wc *wc = start_completion(qp, recv);

	soft_traffic_fail(qp->traffic, status);
	soft_tally_add(qp->tallies[SOFT_TALLY_RECEIVE], false, 0);
	if (!wc)
		return;
	wc->status = status;
	if (status != IBV_WC_WR_FLUSH_ERR)
		vb_explain_wc(wc, qp->engine->cause);
	soft_cq_commit(qp->recv_cq, true);
}

static VB_COLD enum soft_verdict fail_receive(struct soft_qp *qp, const struct soft_recv *recv,
					      enum ibv_wc_status status)
{
	complete_in_error(qp, recv, status);
	soft_qp_fail(qp);
	if (status == IBV_WC_LOC_ACCESS_ERR)
		return SOFT_ACCESS_ERROR;
	return status == IBV_WC_LOC_LEN_ERR ? SOFT_INVALID_REQUEST : SOFT_OPERATION_ERROR;
}

static VB_COLD enum soft_verdict too_long(struct soft_qp *qp, const struct soft_recv *recv,
					  const struct soft_part *part)
{
	soft_because(qp->engine, "a message of %s%" PRIu64 " bytes came to a receive of only %u%s",
		     part->last ? "" : "more than ", (uint64_t)part->offset + part->length,
		     recv->capacity,
		     qp->type == IBV_QPT_UD ? ", the first 40 of which UD keeps for the GRH" : "");
	return fail_receive(qp, recv, IBV_WC_LOC_LEN_ERR);
}

VB_INLINE bool place(struct soft_qp *qp, const struct soft_recv *recv, uint32_t offset,
		     const void *data, uint32_t length)
{
	struct soft_buffers buffers;

	if (vb_unlikely(!soft_buffers_map(qp->engine, &buffers, qp->rq->pd, recv->sge, offset,
					  length, IBV_ACCESS_LOCAL_WRITE)))
		return false;
	soft_buffers_scatter(&buffers, data);
	return true;
}

static VB_COLD enum soft_verdict no_message_in_progress(struct soft_qp *qp)
{
	soft_because(qp->engine, "the middle of a message came without its beginning");
	if (qp->type == IBV_QPT_RC)
		soft_qp_abort(qp, IBV_EVENT_QP_REQ_ERR);
	return SOFT_INVALID_REQUEST;
}

enum soft_verdict soft_responder_receive(struct soft_qp *qp, const struct soft_part *part)
{
	uint64_t at = part->offset + (uint64_t)(qp->type == IBV_QPT_UD ? GRH_BYTES : 0);
	const struct soft_recv *recv;

	if (vb_unlikely(part->offset && !qp->landing_held))
		return no_message_in_progress(qp);
	recv = take(qp);
	if (vb_unlikely(!recv))
		return SOFT_NO_RECEIVE;
	if (vb_unlikely(at + part->length > recv->capacity))
		return too_long(qp, recv, part);
	if (vb_unlikely(!place(qp, recv, (uint32_t)at, part->data, part->length)) ||
	    (vb_unlikely(part->grh) && !place(qp, recv, 0, part->grh, GRH_BYTES)))
		return fail_receive(qp, recv, IBV_WC_LOC_PROT_ERR);

	if (vb_likely(part->last)) {
		if (vb_unlikely(part->actions & SOFT_INVALIDATES) &&
		    !soft_window_invalidate(qp, qp->pd_number, part->invalidate_key, true))
			return fail_receive(qp, recv, IBV_WC_LOC_ACCESS_ERR);
		return complete(qp, recv, part, (uint32_t)at + part->length, true);
	}
	hold(qp, recv);
	return SOFT_ACCEPTED;
}

enum soft_verdict soft_responder_locate(struct soft_qp *qp, const struct soft_part *part,
					uint32_t at, uint32_t length, struct soft_buffers *buffers)
{
	const struct soft_recv *recv = take(qp);

	if (!recv)
		return SOFT_NO_RECEIVE;
	if ((uint64_t)part->offset + part->length > recv->capacity)
		return too_long(qp, recv, part);
	if (!soft_buffers_map(qp->engine, buffers, qp->rq->pd, recv->sge, part->offset + at, length,
			      IBV_ACCESS_LOCAL_WRITE))
		return fail_receive(qp, recv, IBV_WC_LOC_PROT_ERR);
	hold(qp, recv);
	return SOFT_ACCEPTED;
}

enum soft_verdict soft_responder_lose_receive(struct soft_qp *qp)
{
	return fail_receive(qp, qp->landing, IBV_WC_LOC_PROT_ERR);
}

enum soft_verdict soft_responder_announce(struct soft_qp *qp, const struct soft_part *part)
{
	const struct soft_recv *recv = take(qp);

	if (!recv)
		return SOFT_NO_RECEIVE;
	return complete(qp, recv, part, part->offset + part->length, false);
}

void soft_responder_tally(struct soft_qp *qp, bool write, enum soft_verdict verdict,
			  uint32_t length)
{
	/* A request that found no receive comes again, or was never there. */
	if (verdict != SOFT_NO_RECEIVE)
		soft_tally_add(
			qp->tallies[write ? SOFT_TALLY_REMOTE_WRITE : SOFT_TALLY_REMOTE_READ],
			verdict == SOFT_ACCEPTED, length);
}

/*
 * IBA 9.9.3: RC fails and tells the program; UC drops the request and goes on. The event does not
 * follow from the verdict: it is QP_REQ_ERR only when the opcode is at fault (IBA 11.6.3.2).
 */
static VB_COLD enum soft_verdict refuse(struct soft_qp *qp, enum soft_verdict verdict,
					enum ibv_event_type event)
{
	if (qp->type == IBV_QPT_RC)
		soft_qp_abort(qp, event);
	return verdict;
}

static VB_COLD enum soft_verdict refuse_operation(struct soft_qp *qp, uint32_t access)
{
	if (qp->attr.qp_access_flags & access) {
		soft_because(qp->engine,
			     "max_dest_rd_atomic is 0, which forbids reads, atomics and flushes");
		return refuse(qp, SOFT_INVALID_REQUEST, IBV_EVENT_QP_ACCESS_ERR);
	}
	soft_because(qp->engine, "qp_access_flags lacks %s%s", soft_access_name(access),
		     access == IBV_ACCESS_REMOTE_WRITE
			     ? ""
			     : "; rdma_cm sets it if responder_resources is above 0");
	return refuse(qp, SOFT_INVALID_REQUEST, IBV_EVENT_QP_REQ_ERR);
}

enum soft_verdict soft_responder_wrong_mtu(struct soft_qp *qp, enum ibv_mtu theirs)
{
	soft_because(qp->engine, "path_mtu is %u bytes, but the sender's is %u; they must be equal",
		     soft_mtu_bytes(qp->attr.path_mtu), soft_mtu_bytes(theirs));
	return refuse(qp, SOFT_INVALID_REQUEST, IBV_EVENT_QP_ACCESS_ERR);
}

static uint32_t rights_of(const struct soft_qp *qp)
{
	uint32_t rights = qp->attr.qp_access_flags;

	return qp->attr.max_dest_rd_atomic ? rights : rights & IBV_ACCESS_REMOTE_WRITE;
}

uint32_t soft_responder_unseen_rights(const struct soft_qp *qp)
{
	return rights_of(qp) &
	       ~((qp->tallies[SOFT_TALLY_REMOTE_WRITE] ? IBV_ACCESS_REMOTE_WRITE : 0U) |
		 (qp->tallies[SOFT_TALLY_REMOTE_READ] ? IBV_ACCESS_REMOTE_READ : 0U));
}

/* The region that grants the access. After a refusal it is NULL. */
static enum soft_verdict find_region(struct soft_qp *qp, uint32_t access, uint32_t key,
				     uint64_t iova, uint64_t length,
				     const struct soft_region **region)
{
	struct soft_engine *engine = qp->engine;
	const struct soft_key *found =
		soft_keys_check(&engine->keys, key, qp->pd_number, iova, length, access);

	*region = NULL;
	if (vb_unlikely(!found)) {
		soft_keys_explain(engine, "rkey", key, qp->pd_number, iova, length, access);
	} else if (vb_unlikely(found->tied_to) && found->tied_to != qp->ibv.qp_num) {
		soft_because(engine, "rkey 0x%x is a window of type 2 that was bound for QP 0x%x",
			     key, found->tied_to);
	} else {
		*region = &found->region;
		return SOFT_ACCEPTED;
	}
	return refuse(qp, SOFT_ACCESS_ERROR, IBV_EVENT_QP_ACCESS_ERR);
}

enum soft_verdict soft_responder_resolve(struct soft_qp *qp, uint32_t access, uint32_t key,
					 uint64_t iova, uint32_t length, char **address)
{
	const struct soft_region *region;
	enum soft_verdict verdict;

	*address = NULL;
	if (vb_unlikely(!(rights_of(qp) & access)))
		return refuse_operation(qp, access);
	/* IBA C9-88: an empty transfer needs no valid key. */
	if (!length)
		return SOFT_ACCEPTED;
	verdict = find_region(qp, access, key, iova, length, &region);
	if (vb_likely(region))
		*address = soft_region_at(region, iova);
	return verdict;
}

/* Earlier writes are in memory already. What outlasts the process is a mapped file's. */
static bool persist(char *address, uint64_t length, bool whole_region)
{
	uintptr_t offset = (uintptr_t)address & ((uintptr_t)sysconf(_SC_PAGESIZE) - 1);

	/* The kernel rounds the length up, and would take the whole address space for nothing. */
	length = vb_min(length, (uint64_t)INTPTR_MAX);
	/* An on-demand region may have holes, which the call reports after it has done the rest. */
	return !syscall(SYS_msync, address - offset, (size_t)length + offset, MS_SYNC) ||
	       (errno == ENOMEM && whole_region);
}

enum soft_verdict soft_responder_place(struct soft_qp *qp, uint32_t key, uint64_t iova,
				       uint64_t length, uint8_t placement, bool whole_region)
{
	uint32_t access = ((placement & IBV_FLUSH_GLOBAL) ? IBV_ACCESS_FLUSH_GLOBAL : 0) |
			  ((placement & IBV_FLUSH_PERSISTENT) ? IBV_ACCESS_FLUSH_PERSISTENT : 0);
	const struct soft_key *named = soft_keys_find(&qp->engine->keys, key);
	const struct soft_region *region;
	enum soft_verdict verdict;

	if (access & ~rights_of(qp))
		return refuse_operation(qp, access & ~rights_of(qp));
	if (whole_region && named) {
		iova = named->region.iova;
		length = named->region.length;
	}
	verdict = find_region(qp, access, key, iova, length, &region);
	if (!region)
		return verdict;

	vb_fence();
	if (!(placement & IBV_FLUSH_PERSISTENT) ||
	    persist(soft_region_at(region, iova), length, whole_region))
		return SOFT_ACCEPTED;
	if (errno == ENOMEM)
		soft_because(qp->engine, "part of the range to flush in rkey 0x%x is not mapped",
			     key);
	else
		soft_because(qp->engine, "msync failed in the region of rkey 0x%x: %m", key);
	return refuse(qp, errno == ENOMEM ? SOFT_ACCESS_ERROR : SOFT_OPERATION_ERROR,
		      IBV_EVENT_QP_ACCESS_ERR);
}

enum soft_verdict soft_responder_fault(struct soft_qp *qp, uint32_t key, const void *address,
				       uint32_t length)
{
	const struct soft_key *named = soft_keys_find(&qp->engine->keys, key);

	soft_because(qp->engine, "the %u bytes at %p, in the region of rkey 0x%x, %s%s", length,
		     address, key,
		     named && !(named->region.access & SOFT_KEY_PLAIN)
			     ? "are not mapped, or are protected"
			     : "were unmapped or protected after it was registered",
		     errno == ENOMEM ? "; or the kernel had no memory for the copy" : "");
	return refuse(qp, SOFT_ACCESS_ERROR, IBV_EVENT_QP_ACCESS_ERR);
}

/* Has the kernel add 0 to the word, atomically: a test for writing that cannot fault. */
static bool writable(void *word)
{
	uint32_t nobody = 0;

	return syscall(SYS_futex, &nobody, FUTEX_WAKE_OP_PRIVATE, 0, NULL, word,
		       FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_LT, 0)) >= 0;
}

/* An adapter's access, whose ordering with the program's own a race detector cannot see. */
__attribute__((no_sanitize("thread"))) static uint64_t apply(uint64_t *word, uint16_t actions,
							     uint64_t value, uint64_t swap)
{
	if (actions & SOFT_STORES) {
		__atomic_store_n(word, value, __ATOMIC_SEQ_CST);
		return 0;
	}
	if (actions & SOFT_ADDS)
		return __atomic_fetch_add(word, value, __ATOMIC_SEQ_CST);
	__atomic_compare_exchange_n(word, &value, swap, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
	return value;
}

enum soft_verdict soft_responder_atomic(struct soft_qp *qp, uint16_t actions, uint32_t key,
					uint64_t iova, uint64_t *value, uint64_t swap)
{
	uint32_t access =
		(actions & SOFT_STORES) ? IBV_ACCESS_REMOTE_WRITE : IBV_ACCESS_REMOTE_ATOMIC;
	char *address = NULL;
	enum soft_verdict verdict = SOFT_ACCEPTED;

	/* An atomic write has a write's rights, but takes a responder resource. */
	if (vb_unlikely(!qp->attr.max_dest_rd_atomic) && (actions & SOFT_STORES))
		return refuse_operation(qp, access);
	if (!(iova % sizeof(*value)))
		verdict = soft_responder_resolve(qp, access, key, iova, sizeof(*value), &address);
	if (verdict)
		return verdict;
	if (iova % sizeof(*value) || (uintptr_t)address % sizeof(*value)) {
		soft_because(qp->engine,
			     "the atomic's target 0x%" PRIx64 " is not aligned to 8 bytes", iova);
		return refuse(qp, SOFT_INVALID_REQUEST, IBV_EVENT_QP_ACCESS_ERR);
	}
	if (!address || !writable(address))
		return soft_responder_fault(qp, key, address, sizeof(*value));
	*value = apply((uint64_t *)address, actions, *value, swap);
	return SOFT_ACCEPTED;
}

void soft_responder_first_contact(struct soft_qp *qp)
{
	qp->contacted = true;
	if (qp->state == IBV_QPS_RTR)
		soft_qp_raise(qp, IBV_EVENT_COMM_EST);
}

void soft_responder_flush(struct soft_qp *qp)
{
	struct soft_recv_queue *queue = &qp->own_rq;

	if (qp->pinned)
		return;
	if (qp->landing_held)
		complete_in_error(qp, qp->landing, IBV_WC_WR_FLUSH_ERR);
	while (queue->taken != queue->posted)
		complete_in_error(qp, soft_recv_at(queue, queue->taken++), IBV_WC_WR_FLUSH_ERR);
}
