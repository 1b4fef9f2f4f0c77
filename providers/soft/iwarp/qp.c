#include "providers/soft/iwarp/qp.h"

#include <errno.h>

#include "providers/soft/iwarp/endpoint.h"
#include "providers/soft/local/numbers.h"

#define BUCKETS 1024U
#define DEPTHS (IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_MAX_DEST_RD_ATOMIC)

static struct iwarp_qp *buckets[BUCKETS];

static struct iwarp_qp *iwarp_qp_of(struct soft_qp *soft)
{
	return vb_container_of(soft, struct iwarp_qp, soft);
}

struct iwarp_qp *iwarp_qp_find(const struct soft_device *device, uint32_t number)
{
	struct iwarp_qp *qp = buckets[number % BUCKETS];

	while (qp && (qp->soft.ibv.qp_num != number || qp->soft.inherited))
		qp = qp->next;
	return qp && qp->soft.device == device ? qp : NULL;
}

/* A program need not modify the QP at all. */
static void set_defaults(struct ibv_qp_attr *attr)
{
	attr->port_num = SOFT_PORT;
	attr->timeout = IWARP_DEFAULT_TIMEOUT;
	attr->retry_cnt = IWARP_DEFAULT_RETRIES;
}

int iwarp_qp_create(struct soft_qp *soft)
{
	struct iwarp_qp *qp = iwarp_qp_of(soft);
	int error = local_numbers_take(&soft->ibv.qp_num, "ibv_create_qp");

	if (error)
		return error;
	set_defaults(&soft->attr);
	qp->next = buckets[soft->ibv.qp_num % BUCKETS];
	buckets[soft->ibv.qp_num % BUCKETS] = qp;
	return 0;
}

void iwarp_qp_destroy(struct soft_qp *soft)
{
	struct iwarp_qp *qp = iwarp_qp_of(soft), **link = &buckets[soft->ibv.qp_num % BUCKETS];

	/* One that is still connecting may never have left RESET. */
	if (qp->endpoint)
		iwarp_endpoint_lose_qp(qp->endpoint);
	while (*link != qp)
		link = &(*link)->next;
	*link = qp->next;
	if (!soft->inherited)
		local_numbers_give_back(soft->ibv.qp_num);
}

/* Why the change cannot be made, or NULL. */
static const char *objection(const struct soft_qp *soft, enum ibv_qp_state to, int mask)
{
	if ((mask & IBV_QP_AV) || (to == IBV_QPS_RTS && soft->state < IBV_QPS_RTS))
		return "an iWARP QP connects only through rdma_cm (perftest's -R); a program that "
		       "exchanges QP numbers itself needs `verbena run --roce`";
	if (to > IBV_QPS_ERR || to == IBV_QPS_SQE)
		return "no such transition";
	if (to == IBV_QPS_SQD && soft->state < IBV_QPS_RTS)
		return "SQD closes an iWARP connection, and the QP has none";
	if (soft->state == IBV_QPS_ERR && to >= IBV_QPS_INIT && to <= IBV_QPS_RTS)
		return "no such transition; ERR leads to RESET, ERR";
	return NULL;
}

int iwarp_qp_modify(struct soft_qp *soft, const struct ibv_qp_attr *attr, int mask)
{
	/* For a type with states of its own, the core checks only the values. */
	const struct ibv_qp own_states = { .qp_num = soft->ibv.qp_num, .qp_type = IBV_QPT_DRIVER };
	enum ibv_qp_state from = soft->state, to = (mask & IBV_QP_STATE) ? attr->qp_state : from;
	const char *refusal = objection(soft, to, mask);
	struct ibv_qp_attr change = *attr;
	int error;

	if (!refusal && (mask & IBV_QP_CUR_STATE) && attr->cur_qp_state != from)
		refusal = "cur_qp_state is not the QP's state";
	if (refusal)
		return vb_fail(EINVAL, "ibv_modify_qp(QP 0x%x, %s->%s): %s", soft->ibv.qp_num,
			       vb_qp_state_name(from), vb_qp_state_name(to), refusal);
	error = vb_qp_check_modify(&own_states, from, attr, mask)
			?: soft_qp_check_limits(soft, attr, mask);
	if (error)
		return error;

	if (to == IBV_QPS_SQD)
		change.qp_state = IBV_QPS_ERR;
	/* Programs written for InfiniBand take a QP up again once it has connected. */
	else if (from == IBV_QPS_RTS && to >= IBV_QPS_INIT && to <= IBV_QPS_RTS)
		mask &= ~(IBV_QP_STATE | DEPTHS);
	return soft_qp_change(soft, &change, mask);
}

void iwarp_qp_changed(struct soft_qp *soft, int mask)
{
	struct iwarp_qp *qp = iwarp_qp_of(soft);

	if (soft->state == IBV_QPS_RESET)
		set_defaults(&soft->attr);
	if (!qp->endpoint)
		return;
	if (soft->state == IBV_QPS_ERR)
		iwarp_endpoint_lose_qp(qp->endpoint);
	else if (qp->stream && (mask & (IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT)))
		iwarp_endpoint_tune(qp->endpoint);
}

void iwarp_qp_transmit(struct soft_qp *soft)
{
	struct iwarp_stream *stream = iwarp_qp_of(soft)->stream;

	if (vb_likely(stream))
		iwarp_stream_transmit(stream);
}

void iwarp_qp_resume(struct soft_qp *soft)
{
	struct iwarp_stream *stream = iwarp_qp_of(soft)->stream;

	if (stream)
		iwarp_stream_resume(stream);
}
