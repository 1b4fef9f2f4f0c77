#include "providers/soft/cq.h"

#include <errno.h>
#include <stdlib.h>

#include "providers/soft/events.h"
#include "providers/soft/loans.h"
#include "providers/soft/qp.h"

#define CLOCKS (IBV_WC_EX_WITH_COMPLETION_TIMESTAMP | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK)

struct ring {
	struct soft_completion *entries;
	struct soft_stamp *stamps;
	uint32_t mask;
	/* What is to stand in for `entries`, until that has begun. */
	struct soft_loan *loan;
};

/* The memory is left untouched, so only the part that fills is ever committed. */
static int allocate(const struct soft_cq *cq, const char *call, uint32_t wanted, struct ring *ring)
{
	size_t slots, bytes;

	*ring = (struct ring){ 0 };
	if (wanted < 1 || wanted > SOFT_MAX_CQE)
		return vb_fail(EINVAL, "%s: cqe is %d; it must be from 1 to %u", call, (int)wanted,
			       SOFT_MAX_CQE);
	slots = soft_power_of_two(wanted + 1);
	ring->mask = (uint32_t)slots - 1;
	bytes = slots * sizeof(*ring->entries);
	ring->entries = aligned_alloc(VB_CACHE_LINE, VB_ALIGN_UP(bytes, (size_t)VB_CACHE_LINE));
	if (!ring->entries)
		return soft_no_memory(call, bytes);
	if (cq->clocks) {
		ring->stamps = malloc(slots * sizeof(*ring->stamps));
		if (!ring->stamps)
			return soft_no_memory(call, slots * sizeof(*ring->stamps));
	}
	return soft_loan_request(cq->parent, SOFT_RESOURCE_CQ, bytes, call, &ring->loan);
}

static void free_ring(const struct ring *ring)
{
	free(ring->entries);
	free(ring->stamps);
	soft_loan_repay(ring->loan);
}

static struct ring ring_of(const struct soft_cq *cq)
{
	return (struct ring){ cq->entries, cq->stamps, cq->mask, NULL };
}

static void adopt(struct soft_cq *cq, const struct ring *ring)
{
	cq->entries = ring->entries;
	cq->stamps = ring->stamps;
	cq->mask = ring->mask;
	cq->first = 0;
	cq->ibv.cqe = (int)ring->mask;
	soft_loan_start(ring->loan, &cq->object, &cq->entries, cq->count * sizeof(*cq->entries));
}

/* Copies the CQ's completion that is `age` from its oldest. */
static void copy_entry(const struct ring *to, uint32_t place, const struct soft_cq *cq,
		       uint32_t age)
{
	uint32_t from = (cq->first + age) & cq->mask;

	to->entries[place & to->mask] = cq->entries[from];
	if (cq->stamped)
		to->stamps[place & to->mask] = cq->stamps[from];
}

static void count_uses(struct soft_cq *cq, int change)
{
	if (cq->channel)
		cq->channel->object.users += change;
	if (cq->parent)
		cq->parent->object.users += change;
}

static void detach(struct soft_cq *cq)
{
	if (cq->channel)
		soft_channel_withdraw(cq);
	count_uses(cq, -1);
	soft_object_remove(&cq->object);
}

static void release(struct soft_cq *cq)
{
	const struct ring ring = ring_of(cq);

	free_ring(&ring);
	free(cq);
}

static void discard(struct soft_object *object)
{
	struct soft_cq *cq = vb_container_of(object, struct soft_cq, object);

	detach(cq);
	release(cq);
}

static int check_request(const char *call, const char *device,
			 const struct ibv_cq_init_attr_ex *attr)
{
	uint32_t others = (uint32_t)attr->wc_flags & ~(uint32_t)(IBV_WC_STANDARD_FLAGS | CLOCKS);

	if (others)
		return vb_fail(EOPNOTSUPP,
			       "%s: wc_flags has 0x%x, but %s has no VLANs, flow tags or tag "
			       "matching",
			       call, others, device);
	if (attr->parent_domain && !soft_pd_of(attr->parent_domain)->inner)
		return vb_fail(EINVAL,
			       "%s: parent_domain is PD %u, not one from ibv_alloc_parent_domain",
			       call, attr->parent_domain->handle);
	return 0;
}

int soft_cq_create(struct ibv_context *ibv, const struct ibv_cq_init_attr_ex *attr, bool extended,
		   struct ibv_cq **created)
{
	const char *call = extended ? "ibv_create_cq_ex" : "ibv_create_cq";
	struct soft_context *context = soft_context_of(ibv);
	int error = check_request(call, ibv->device->name, attr);
	struct soft_cq *cq;
	struct ring ring;

	if (error)
		return error;
	cq = calloc(1, sizeof(*cq));
	if (!cq)
		return soft_no_memory(call, sizeof(*cq));
	cq->engine = context->engine;
	cq->device = context->device;
	cq->link = context->device->link;
	cq->channel = attr->channel ? soft_channel_of(attr->channel) : NULL;
	cq->parent = attr->parent_domain ? soft_pd_of(attr->parent_domain) : NULL;
	cq->clocks = attr->wc_flags & CLOCKS;
	cq->stamped = cq->clocks;
	/* SINGLE_THREADED needs nothing: a thread that is alone takes both locks for free. */
	cq->ignores_overrun = attr->flags & IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN;
	vb_list_init(&cq->ready);
	soft_cursor_install(&cq->ex);

	error = allocate(cq, call, attr->cqe, &ring);
	if (!error) {
		soft_enter(cq->engine);
		error = soft_object_add(&cq->object, context, SOFT_CQ, discard, call);
		if (!error) {
			adopt(cq, &ring);
			count_uses(cq, 1);
		}
		soft_leave(cq->engine);
	}
	if (error) {
		free_ring(&ring);
		free(cq);
		return error;
	}
	cq->ibv.handle = cq->object.handle;
	*created = &cq->ibv;
	return 0;
}

/* On success, `ring` becomes the CQ's old one. */
static int exchange(struct soft_cq *cq, struct ring *ring, int entries)
{
	struct ring old;

	soft_catch_up(cq->device, false);
	if (cq->count > (uint32_t)entries)
		return vb_fail(EINVAL,
			       "ibv_resize_cq(CQ %u): cqe is %d, but it holds %u completions",
			       cq->ibv.handle, entries, cq->count);
	for (uint32_t i = 0; i < cq->count; i++)
		copy_entry(ring, i, cq, i);
	soft_loans_recall(&cq->object);
	old = ring_of(cq);
	adopt(cq, ring);
	*ring = old;
	return 0;
}

int soft_cq_resize(struct ibv_cq *ibv, int entries)
{
	struct soft_cq *cq = soft_cq_of(ibv);
	struct ring ring;
	int error = allocate(cq, "ibv_resize_cq", (uint32_t)entries, &ring);

	if (!error) {
		soft_enter(cq->engine);
		error = exchange(cq, &ring, entries);
		soft_leave(cq->engine);
	}
	free_ring(&ring);
	return error;
}

int soft_cq_destroy(struct ibv_cq *ibv)
{
	struct soft_cq *cq = soft_cq_of(ibv);
	int error;

	soft_enter(cq->engine);
	error = soft_object_check_unused(&cq->object, "ibv_destroy_cq");
	if (!error)
		detach(cq);
	soft_leave(cq->engine);
	if (error)
		return error;

	vb_cq_await_acks(ibv, cq->notices_read, cq->object.events_read);
	release(cq);
	return 0;
}

static void stamp(struct soft_cq *cq)
{
	struct soft_stamp *stamp = &cq->stamps[(cq->first + cq->count - 1) & cq->mask];
	struct timespec wall = { 0 };

	if (cq->clocks & IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK)
		clock_gettime(CLOCK_REALTIME, &wall);
	stamp->wall_clock = (uint64_t)wall.tv_sec * VB_SECOND + (uint64_t)wall.tv_nsec;
	stamp->cycles = (cq->clocks & IBV_WC_EX_WITH_COMPLETION_TIMESTAMP) ? vb_now() : 0;
}

void soft_cq_announce(struct soft_cq *cq, bool urgent)
{
	if (cq->stamped)
		stamp(cq);
	if (cq->armed == SOFT_ARMED || (cq->armed == SOFT_ARMED_SOLICITED && urgent))
		soft_channel_notify(cq);
	else if (cq->armed == SOFT_ANNOUNCED)
		cq->armed = SOFT_UNARMED;
}

static struct soft_completion *lose_oldest(struct soft_cq *cq)
{
	const struct soft_completion *oldest = &cq->entries[cq->first];

	*oldest->freed += oldest->frees;
	soft_cq_consume(cq, 1);
	return &cq->entries[(cq->first + cq->count) & cq->mask];
}

struct soft_completion *soft_cq_overrun(struct soft_cq *cq, struct soft_qp *qp)
{
	if (cq->ignores_overrun)
		return lose_oldest(cq);
	if (!cq->overrun) {
		cq->overrun = true;
		soft_events_raise(&cq->object, &cq->ibv, IBV_EVENT_CQ_ERR);
		/* A sleeper must learn of it too. */
		if (cq->armed >= SOFT_ARMED_SOLICITED)
			soft_channel_notify(cq);
	}
	if (qp->state == IBV_QPS_ERR)
		return NULL;
	soft_because(
		cq->engine,
		"CQ %u overran: it holds only %u completions; create it larger or poll it sooner",
		cq->ibv.handle, cq->mask);
	soft_qp_abort(qp, IBV_EVENT_QP_FATAL);
	return NULL;
}

static void purge(struct soft_cq *cq, uint32_t qp_num, const uint32_t *freed)
{
	const struct ring ring = ring_of(cq);
	uint32_t kept = 0;

	for (uint32_t i = 0; i < cq->count; i++) {
		const struct soft_completion *entry = &cq->entries[(cq->first + i) & cq->mask];

		if (freed ? entry->freed == freed : entry->wc.qp_num == qp_num)
			*entry->freed += entry->frees;
		else if (kept++ != i)
			copy_entry(&ring, cq->first + kept - 1, cq, i);
	}
	cq->count = kept;
}

void soft_cq_purge(struct soft_cq *cq, uint32_t qp_num)
{
	purge(cq, qp_num, NULL);
}

void soft_cq_purge_queue(struct soft_cq *cq, const uint32_t *freed)
{
	purge(cq, 0, freed);
}

int soft_cq_report_overrun(const struct soft_cq *cq, const char *call)
{
	return vb_fail(EOVERFLOW,
		       "%s(CQ %u): it overran, as more than %u completions were waiting; create it "
		       "larger or poll it sooner",
		       call, cq->ibv.handle, cq->mask);
}

/* A lone completion was made just now. Loads wider than its stores would wait for them to land. */
VB_INLINE void hand_over_one(struct soft_cq *cq, struct ibv_wc *wc)
{
	const volatile struct soft_completion *entry = &cq->entries[cq->first];

	wc->wr_id = entry->wc.wr_id;
	wc->status = entry->wc.status;
	wc->opcode = entry->wc.opcode;
	wc->vendor_err = entry->wc.vendor_err;
	wc->byte_len = entry->wc.byte_len;
	wc->imm_data = entry->wc.imm_data;
	wc->qp_num = entry->wc.qp_num;
	wc->src_qp = entry->wc.src_qp;
	wc->wc_flags = entry->wc.wc_flags;
	wc->pkey_index = entry->wc.pkey_index;
	wc->slid = entry->wc.slid;
	wc->sl = entry->wc.sl;
	wc->dlid_path_bits = entry->wc.dlid_path_bits;
	*entry->freed += entry->frees;
	soft_cq_consume(cq, 1);
}

VB_INLINE void hand_over(struct soft_cq *cq, struct ibv_wc *wc, uint32_t count)
{
	const struct soft_completion *entries = cq->entries;
	uint32_t at = cq->first, mask = cq->mask;
	uint32_t *freed = entries[at].freed;
	uint32_t frees = 0;

	soft_cq_consume(cq, count);
	do {
		const struct soft_completion *entry = &entries[at++ & mask];

		*wc++ = entry->wc;
		if (vb_unlikely(entry->freed != freed)) {
			*freed += frees;
			freed = entry->freed;
			frees = 0;
		}
		frees += entry->frees;
	} while (--count);
	*freed += frees;
}

int soft_cq_poll(struct ibv_cq *ibv, int wanted, struct ibv_wc *wc)
{
	struct soft_cq *cq = soft_cq_of(ibv);
	struct soft_engine *engine = cq->engine;
	uint32_t taken;
	int result;

	if (vb_unlikely(wanted < 0))
		return -vb_fail(EINVAL, "ibv_poll_cq(CQ %u): num_entries is %d, below 0",
				ibv->handle, wanted);

	soft_lock(engine);
	if (cq->count < (uint32_t)wanted)
		cq->link->poll(engine, cq, (uint32_t)wanted);

	taken = vb_min(cq->count, (uint32_t)wanted);
	result = (int)taken;
	if (taken == 1)
		hand_over_one(cq, wc);
	else if (taken)
		hand_over(cq, wc, taken);
	else if (vb_unlikely(cq->overrun) && !cq->count)
		result = -soft_cq_report_overrun(cq, "ibv_poll_cq");
	soft_unlock(engine);
	return result;
}

int soft_cq_arm(struct ibv_cq *ibv, int solicited_only)
{
	struct soft_cq *cq = soft_cq_of(ibv);
	struct soft_engine *engine = cq->engine;

	if (!cq->channel)
		return 0;

	soft_lock(engine);
	/*
	 * A program may count on an event for whatever it has not yet been shown: what the helper
	 * has added since its last poll, and what the link is about to add.
	 */
	if (!solicited_only && cq->count && cq->armed != SOFT_ANNOUNCED && cq->armed != SOFT_ARMED)
		soft_channel_notify(cq);
	else if (cq->armed != SOFT_ARMED)
		cq->armed = solicited_only ? SOFT_ARMED_SOLICITED : SOFT_ARMED;
	cq->link->expect_sleep(cq->device);
	soft_unlock(engine);
	return 0;
}
