/* What becomes of a request: the transport's own rules, played out over tries that are drawn. */
#include <inttypes.h>
#include <stdarg.h>

#include "common/random.h"
#include "providers/soft/fault/state.h"
#include "providers/soft/requester.h"

/* An adapter's own time-outs can run to minutes, which no test should have to sit through. */
#define LONGEST_RETRY VB_MILLISECOND
#define LONGEST_GIVING_UP (50 * VB_MILLISECOND)
/* A QP that never gives up is stuck once so many tries in a row have failed. */
#define MOST_TRIES 65536
#define RNR_FOR_EVER 7

bool fault_by_chance(const struct vb_fault_spec *spec, enum vb_fault_kind kind, uint64_t stream,
		     uint64_t number, uint32_t attempt)
{
	const uint64_t inputs[] = { spec->seed, kind, stream, number, attempt };
	uint64_t bits = 0;

	if (spec->faults[kind].chance <= 0)
		return false;
	for (size_t i = 0; i < VB_ARRAY_SIZE(inputs); i++)
		bits = vb_mix(bits + inputs[i] + 1);
	return (double)(bits >> 11) * 0x1p-53 < spec->faults[kind].chance;
}

static bool befalls(const struct fault_qp *qp, const struct fault_ticket *ticket,
		    enum vb_fault_kind kind, uint32_t attempt)
{
	/* A counted RNR lasts for as many tries as any finite rnr_retry allows. */
	uint32_t marked_tries = kind == VB_FAULT_RNR ? RNR_FOR_EVER : 1;

	return ((ticket->marks & FAULT_BIT(kind)) && attempt < marked_tries) ||
	       fault_by_chance(&qp->device->spec, kind, qp->ordinal, ticket->number, attempt);
}

/* How many tries in a row the fault spoils. */
static uint32_t spoiled_tries(const struct fault_qp *qp, const struct fault_ticket *ticket,
			      enum vb_fault_kind kind)
{
	uint32_t tries = 0;

	while (tries < MOST_TRIES && befalls(qp, ticket, kind, tries))
		tries++;
	return tries;
}

static struct fault_fate fate_of(enum fault_outcome outcome, enum vb_fault_kind kind, uint64_t due)
{
	return (struct fault_fate){ .outcome = outcome, .kind = kind, .due = due };
}

static struct fault_fate unanswered(const struct soft_qp *qp, enum vb_fault_kind kind, uint64_t now)
{
	uint64_t patience = soft_requester_patience(qp);

	return fate_of(FAULT_FAILS, kind,
		       patience == VB_NEVER ? VB_NEVER : now + vb_min(patience, LONGEST_GIVING_UP));
}

static struct fault_fate meet_receiver(const struct fault_qp *qp, const struct fault_ticket *ticket,
				       uint64_t due)
{
	const struct ibv_qp_attr *attr = &qp->soft->attr;
	uint32_t naks = spoiled_tries(qp, ticket, VB_FAULT_RNR);
	/* The peer's timer is not known here. Most programs give both ends the same. */
	uint64_t pause = soft_rnr_delay(attr->min_rnr_timer);

	if (attr->rnr_retry != RNR_FOR_EVER && naks > attr->rnr_retry)
		return fate_of(FAULT_FAILS, VB_FAULT_RNR,
			       due + vb_min(attr->rnr_retry * pause, LONGEST_GIVING_UP));
	return fate_of(FAULT_PASSES, VB_FAULT_RNR,
		       naks == MOST_TRIES ? VB_NEVER : due + naks * vb_min(pause, LONGEST_RETRY));
}

static struct fault_fate judge_reliable(const struct fault_qp *qp, const struct soft_send *send,
					const struct fault_ticket *ticket, uint64_t now)
{
	const struct fault_device *device = qp->device;
	const struct soft_qp *soft = qp->soft;
	uint64_t patience = soft_requester_patience(soft);
	uint64_t due = vb_max(now, ticket->posted_at + device->spec.delay);
	uint32_t losses = spoiled_tries(qp, ticket, VB_FAULT_LOSS);
	uint32_t disorders = befalls(qp, ticket, VB_FAULT_REORDER, 0);
	/* IBA 9.7.6.1.1: a NAK for a sequence error uses up a retry. TCP only sorts segments. */
	uint32_t retries = losses + (soft->device->protocol == SOFT_IWARP ? 0 : disorders);
	struct fault_fate fate;

	if (qp->peer_lost)
		return unanswered(soft, VB_FAULT_PEER_LOSS, now);
	if (device->down) {
		if (!soft_timer_running(&device->outage) ||
		    vb_max(device->outage.deadline, now) - now > patience)
			return unanswered(soft, VB_FAULT_PORT_DOWN, now);
		due = vb_max(due, device->outage.deadline);
	}
	if (device->spec.delay > patience) {
		fate = unanswered(soft, VB_FAULT_LOSS, now);
		fate.too_slow = true;
		return fate;
	}
	if (losses == MOST_TRIES || (patience != VB_NEVER && retries > soft->attr.retry_cnt))
		return unanswered(soft, losses ? VB_FAULT_LOSS : VB_FAULT_REORDER, now);
	due += (losses + disorders) * vb_min(patience / (soft->attr.retry_cnt + 1U), LONGEST_RETRY);
	if (send->actions & SOFT_TAKES_RECEIVE)
		return meet_receiver(qp, ticket, due);
	return fate_of(FAULT_PASSES, VB_FAULT_LOSS, due);
}

static struct fault_fate judge_unreliable(const struct fault_qp *qp, const struct soft_send *send,
					  const struct fault_ticket *ticket)
{
	const struct soft_qp *soft = qp->soft;
	uint64_t due = ticket->posted_at + qp->device->spec.delay;

	if (qp->peer_lost)
		return fate_of(FAULT_VANISHES, VB_FAULT_PEER_LOSS, due);
	if (qp->device->down)
		return fate_of(FAULT_VANISHES, VB_FAULT_PORT_DOWN, due);
	if (befalls(qp, ticket, VB_FAULT_LOSS, 0))
		return fate_of(FAULT_VANISHES, VB_FAULT_LOSS, due);
	if (!befalls(qp, ticket, VB_FAULT_REORDER, 0))
		return fate_of(FAULT_PASSES, VB_FAULT_LOSS, due);
	/* IBA 9.8.2.2: UC takes any first packet, and drops a message whose others are astray. */
	if (soft->type == IBV_QPT_UC && send->length > soft_mtu_bytes(soft->attr.path_mtu))
		return fate_of(FAULT_VANISHES, VB_FAULT_REORDER, due);
	return fate_of(FAULT_LAGS, VB_FAULT_REORDER, due);
}

struct fault_fate fault_judge(const struct fault_qp *qp, uint32_t counter, uint64_t now)
{
	const struct soft_send *send = soft_send_at(&qp->soft->sq, counter);
	const struct fault_ticket *ticket = fault_ticket_at(qp, counter);

	if (send->actions & SOFT_LOCAL)
		return fate_of(FAULT_PASSES, VB_FAULT_LOSS, 0);
	if (qp->soft->type == IBV_QPT_RC)
		return judge_reliable(qp, send, ticket, now);
	return judge_unreliable(qp, send, ticket);
}

void fault_because(const struct fault_device *device, const char *name, const char *format, ...)
{
	char text[VB_SENTENCE_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	soft_because(device->soft->engine, "injected fault (%s, seed %" PRIu64 "): %s", name,
		     device->spec.seed, text);
}

void fault_explain(const struct fault_qp *qp)
{
	static const char *const stories[VB_FAULT_KINDS] = {
		[VB_FAULT_LOSS] = "was lost",
		[VB_FAULT_REORDER] = "had its packets reordered",
		[VB_FAULT_RNR] = "found the receiver not ready",
		[VB_FAULT_PEER_LOSS] = "found the peer gone",
		[VB_FAULT_PORT_DOWN] = "found the port down",
	};
	const struct ibv_qp_attr *attr = &qp->soft->attr;
	enum vb_fault_kind kind = qp->fate.kind;
	bool slow = qp->fate.too_slow;
	char limit[80] = "";

	if (kind == VB_FAULT_RNR)
		snprintf(limit, sizeof(limit), ", and rnr_retry %u ran out", attr->rnr_retry);
	else if (qp->fate.outcome == FAULT_FAILS)
		snprintf(limit, sizeof(limit), ", and retry_cnt %u ran out, with timeout %u",
			 attr->retry_cnt, attr->timeout);
	fault_because(qp->device, slow ? "delay" : vb_fault_name(kind),
		      "the QP's request %" PRIu64 " %s%s",
		      fault_ticket_at(qp, qp->next)->number + 1,
		      slow ? "was held up" : stories[kind], limit);
}
