#include "providers/soft/comp_cntr.h"

#include <errno.h>
#include <stdlib.h>

struct soft_comp_cntr {
	struct ibv_comp_cntr ibv;
	struct soft_tally tally;
	/* Its users are the entries of QPs' `tallies` that point here. */
	struct soft_object object;
};

static struct soft_comp_cntr *counter_of(struct ibv_comp_cntr *counter)
{
	return vb_container_of(counter, struct soft_comp_cntr, ibv);
}

static struct soft_engine *engine_of(struct ibv_comp_cntr *counter)
{
	return counter_of(counter)->object.context->engine;
}

static uint64_t *count_of(struct ibv_comp_cntr *counter, enum vb_count which)
{
	struct soft_tally *tally = &counter_of(counter)->tally;

	return which == VB_COUNT_ERRORS ? &tally->failed : &tally->done;
}

int soft_comp_cntr_query_caps(struct ibv_context *context VB_UNUSED,
			      struct ibv_comp_cntr_caps *caps)
{
	caps->max_value = UINT64_MAX;
	caps->max_counters = SOFT_MAX_COMP_CNTR;
	caps->supported_qp_attach_ops = (1U << SOFT_TALLIES) - 1;
	return 0;
}

static void discard(struct soft_object *object)
{
	soft_object_remove(object);
	free(vb_container_of(object, struct soft_comp_cntr, object));
}

int soft_comp_cntr_create(struct ibv_context *ibv, enum ibv_comp_cntr_type type,
			  struct ibv_comp_cntr **created)
{
	static const char call[] = "ibv_create_comp_cntr";
	struct soft_context *context = soft_context_of(ibv);
	struct soft_comp_cntr *counter = calloc(1, sizeof(*counter));
	int error;

	if (!counter)
		return soft_no_memory(call, sizeof(*counter));
	counter->tally.in_bytes = type == IBV_COMP_CNTR_TYPE_BYTES;

	soft_enter(context->engine);
	error = soft_object_add(&counter->object, context, SOFT_COMP_CNTR, discard, call);
	soft_leave(context->engine);
	if (error) {
		free(counter);
		return error;
	}
	counter->ibv.handle = counter->object.handle;
	*created = &counter->ibv;
	return 0;
}

int soft_comp_cntr_destroy(struct ibv_comp_cntr *ibv)
{
	return soft_object_destroy(&counter_of(ibv)->object, "ibv_destroy_comp_cntr");
}

int soft_comp_cntr_read(struct ibv_comp_cntr *ibv, enum vb_count which, uint64_t *value)
{
	/* Programs spin on a counter, so reading one is a poll of a CQ that stays empty. */
	static struct soft_cq empty;
	struct soft_engine *engine = engine_of(ibv);

	soft_lock(engine);
	empty.device = soft_device_of(ibv->context);
	empty.device->link->poll(engine, &empty, 1);
	*value = *count_of(ibv, which);
	soft_unlock(engine);
	return 0;
}

int soft_comp_cntr_set(struct ibv_comp_cntr *ibv, enum vb_count which, uint64_t value)
{
	struct soft_engine *engine = engine_of(ibv);

	soft_enter(engine);
	/* What a peer has already seen succeed belongs to the old value. */
	soft_catch_up(soft_device_of(ibv->context), false);
	*count_of(ibv, which) = value;
	soft_leave(engine);
	return 0;
}

int soft_comp_cntr_add(struct ibv_comp_cntr *ibv, enum vb_count which, uint64_t amount)
{
	struct soft_engine *engine = engine_of(ibv);

	soft_lock(engine);
	*count_of(ibv, which) += amount;
	soft_unlock(engine);
	return 0;
}

static struct soft_comp_cntr *attached(const struct soft_qp *qp, int operation)
{
	struct soft_tally *tally = qp->tallies[operation];

	return tally ? vb_container_of(tally, struct soft_comp_cntr, tally) : NULL;
}

/* These states also mean that no peer has been told that it may copy unseen. */
static int check_attachment(const struct soft_qp *qp, uint32_t operations)
{
	static const char call[] = "ibv_qp_attach_comp_cntr";

	if (qp->type == IBV_QPT_XRC_RECV)
		return vb_fail(EOPNOTSUPP,
			       "%s(QP 0x%x): an XRC_RECV QP works in many processes, so none can "
			       "count for it",
			       call, qp->ibv.qp_num);
	if (qp->state != IBV_QPS_RESET && qp->state != IBV_QPS_INIT)
		return vb_fail(EINVAL, "%s(QP 0x%x): it is in %s; it must be in RESET or INIT",
			       call, qp->ibv.qp_num, vb_qp_state_name(qp->state));
	for (int i = 0; i < SOFT_TALLIES; i++) {
		if ((operations >> i & 1) && attached(qp, i))
			return vb_fail(EBUSY,
				       "%s(QP 0x%x): op_mask has 0x%x, which counter %u already "
				       "counts",
				       call, qp->ibv.qp_num, 1U << i, attached(qp, i)->ibv.handle);
	}
	return 0;
}

int soft_comp_cntr_attach(struct ibv_qp *ibv_qp, struct ibv_comp_cntr *ibv, uint32_t operations)
{
	struct soft_comp_cntr *counter = counter_of(ibv);
	struct soft_qp *qp = soft_qp_of(ibv_qp);
	int error;

	soft_enter(qp->engine);
	error = check_attachment(qp, operations);
	for (int i = 0; !error && i < SOFT_TALLIES; i++) {
		if (operations >> i & 1) {
			qp->tallies[i] = &counter->tally;
			qp->tallied = true;
			counter->object.users++;
		}
	}
	soft_leave(qp->engine);
	return error;
}

void soft_comp_cntr_detach(struct soft_qp *qp)
{
	for (int i = 0; i < SOFT_TALLIES; i++) {
		if (attached(qp, i))
			attached(qp, i)->object.users--;
		qp->tallies[i] = NULL;
	}
}
