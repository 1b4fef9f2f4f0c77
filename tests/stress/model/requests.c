/* An end's send queue: what it posts, and which completions the model allows. */
#include <inttypes.h>

#include "end.h"
#include "tests/behaviour/support/batch.h"

#define LONGEST_LIST 32

static struct work work_for(struct end *end, unsigned index, struct ibv_sge *list)
{
	enum trouble mistake = mistake_at(&end->script, end->side, index);
	const struct step *step = &outbound(end)->steps[index];
	struct work work = { .opcode = step->opcode,
			     .id = index,
			     .remote = remote_at(end->theirs->target, step->at),
			     .flags = step->flags & ~IBV_SEND_SIGNALED,
			     .unsignalled = !(step->flags & IBV_SEND_SIGNALED),
			     .immediate = step->immediate,
			     .compare_add = step->compare_add,
			     .swap = step->swap };
	uint32_t lkey = 0;

	if (!(step->flags & IBV_SEND_INLINE))
		lkey = end_key_for(end, &step->local, is_local_mistake(mistake) ? mistake : 0,
				   &end->now.sends.keys[index]);
	place_list(&end->local, &step->local, lkey, list);
	if (step->local.count == 1) {
		work.local = list[0];
	} else {
		work.list = list;
		work.list_length = step->local.count;
	}
	if (is_target_mistake(mistake))
		work.remote.rkey = end->theirs->bad_rkey;
	return work;
}

bool requests_post(struct end *end)
{
	struct queue_state *queue = &end->now.sends;
	const struct flow *out = outbound(end);
	unsigned first = queue->posted,
		 count = 1 + random_size(&end->worker->whims, 5) % LONGEST_LIST;
	unsigned room = terms_of(end)->depth - (first - queue->retired);
	struct ibv_sge lists[LONGEST_LIST][MAX_PIECES];
	struct work works[LONGEST_LIST];

	count = count < room ? count : room;
	count = count < out->count - first ? count : out->count - first;
	if (!count)
		return false;
	if (first < end->now.hopeless &&
	    (end->mine->gone || (end->theirs->gone && !end->script.iwarp)))
		end->now.hopeless = first;
	for (unsigned i = 0; i < count; i++)
		works[i] = work_for(end, first + i, lists[i]);
	end->mine->posted = queue->posted += count;
	if (terms_of(end)->builds)
		expect_ok(try_batch(end->endpoint, works, count));
	else
		post_chain(end->endpoint, works, count);

	for (const struct step *step = out->steps + first; count--; step++) {
		if (step->flags & IBV_SEND_INLINE)
			place_fill(&end->local, &step->local, BLANK);
	}
	return true;
}

/* Checks the oldest request's buffer, and takes it back. */
static void retire(struct end *end, enum arrival arrival)
{
	unsigned index = end->now.sends.retired++;
	const struct step *step = &outbound(end)->steps[index];
	enum trouble mistake = mistake_at(&end->script, end->side, index);
	bool fetched = fetches(step->opcode);

	if (index >= end->now.sends.posted || index > script_reach(&end->script, end->side) ||
	    (mistake && mistake != SHORT_LKEY && mistake != OVERRUN))
		arrival = NOTHING;
	if (fetched || !(step->borrows || (step->flags & IBV_SEND_INLINE)))
		end_judge(end,
			  place_check(&end->local, &step->local, step->data, step->size,
				      fetched ? arrival : EVERYTHING),
			  fetched ? "a result" : "a source", outbound(end), index);
	if (!step->lends)
		place_fill(&end->local, &step->local, BLANK);
	release_key(&end->now.sends.keys[index]);
}

static bool may_succeed(const struct end *end, unsigned index)
{
	enum trouble trouble = own_trouble(end);

	if (end->now.sends.failed || index >= end->now.hopeless)
		return false;
	if (!is_mistake(trouble) || index < end->script.moment)
		return true;
	/* On iWARP, a send or write completes once TCP has it. */
	return end->script.iwarp && is_refused(trouble) &&
	       !fetches(outbound(end)->steps[index].opcode);
}

static void succeed(struct end *end)
{
	unsigned index = end->now.sends.retired;
	const struct step *step = &outbound(end)->steps[index];

	if (!may_succeed(end, index))
		end_fail(end, "step %u, of opcode %d, succeeded though it cannot", index,
			 step->opcode);
	/* An iWARP QP that leaves of its own accord still delivers what has completed. */
	if (!end->script.iwarp || fetches(step->opcode) || stops_qp(own_trouble(end)))
		end->mine->confirmed = index + 1;
	end->worker->tally.requests++;
	end->worker->tally.bytes += step->size;
	retire(end, EVERYTHING);
}

/* The status with which this request itself may be found at fault, or 0. */
static enum ibv_wc_status verdict_on(const struct end *end, unsigned index)
{
	const struct step *step = &outbound(end)->steps[index];

	if (!step->size)
		return IBV_WC_SUCCESS;
	if (own_trouble(end) == DEREGISTER_LOCAL && end->now.interrupted)
		return IBV_WC_LOC_PROT_ERR;
	if (peer_trouble(end) == DEREGISTER_LOCAL && is_send(step->opcode))
		return IBV_WC_REM_OP_ERR;
	if (peer_trouble(end) == DEREGISTER_TARGET && !is_send(step->opcode))
		return IBV_WC_REM_ACCESS_ERR;
	return trouble_status(mistake_at(&end->script, end->side, index));
}

static bool may_fail(const struct end *end, unsigned index, enum ibv_wc_status status)
{
	enum trouble own = own_trouble(end), peer = peer_trouble(end);

	/* On iWARP, earlier requests are flushed ahead of the one that is blamed. */
	if (status == verdict_on(end, index))
		return !end->now.sends.failed || end->script.iwarp;
	/* An FPDU whose source is deregistered cannot be finished, so the connection is lost. */
	if (end->script.iwarp && peer == DEREGISTER_LOCAL && status == IBV_WC_RETRY_EXC_ERR)
		return !end->now.sends.failed;
	if (end->now.sends.failed || (end->script.iwarp && end->script.trouble))
		return status == IBV_WC_WR_FLUSH_ERR;
	/* Its QP may fail as a responder. */
	if (status == IBV_WC_WR_FLUSH_ERR)
		return end->now.stopped || is_refused(peer) ||
		       (own >= DEREGISTER_TARGET && end->now.interrupted);
	return status == IBV_WC_RETRY_EXC_ERR &&
	       (stops_qp(peer) || is_local_mistake(peer) || peer == DEREGISTER_LOCAL);
}

static void complete_in_error(struct end *end, const struct ibv_wc *wc)
{
	unsigned index = wc->wr_id;
	const struct step *step = &outbound(end)->steps[index];

	/* First, while a copy that wrongly goes on would still be at work. */
	retire(end, ANY_PART);
	if (!may_fail(end, index, wc->status))
		end_fail(end, "step %u, of opcode %d and %u bytes, completed with \"%s\". %s",
			 index, step->opcode, step->size, ibv_wc_status_str(wc->status),
			 completion_explanation(wc));
	if (!end->now.sends.failed)
		end->mine->first_error = wc->status;
	end->now.sends.failed = true;
	end->mine->gone = true;
	end->worker->tally.flushes += wc->status == IBV_WC_WR_FLUSH_ERR;
	end->worker->tally.refusals += wc->status == verdict_on(end, index);
}

static bool is_signalled(const struct end *end, unsigned index)
{
	return terms_of(end)->signals_all ||
	       (outbound(end)->steps[index].flags & IBV_SEND_SIGNALED);
}

void requests_complete(struct end *end, const struct ibv_wc *wc)
{
	struct queue_state *queue = &end->now.sends;
	const struct step *step;

	if (wc->wr_id < queue->retired || wc->wr_id >= queue->posted)
		end_fail(end, "step %" PRIu64 " completed, but is not outstanding", wc->wr_id);
	while (queue->retired < wc->wr_id) {
		if (is_signalled(end, queue->retired))
			end_fail(end, "step %" PRIu64 " completed out of turn", wc->wr_id);
		succeed(end);
	}
	if (wc->status) {
		complete_in_error(end, wc);
		return;
	}
	step = &outbound(end)->steps[wc->wr_id];
	if (!is_signalled(end, wc->wr_id) || wc->opcode != completion_opcode(step->opcode) ||
	    (fetches(step->opcode) && wc->byte_len != step->size))
		end_fail(end,
			 "step %" PRIu64 ", of opcode %d, flags 0x%x and %u bytes, gave a "
			 "completion of opcode %d and %u bytes",
			 wc->wr_id, step->opcode, step->flags, step->size, wc->opcode,
			 wc->byte_len);
	succeed(end);
}

void requests_abandon(struct end *end)
{
	while (end->now.sends.retired < outbound(end)->count)
		retire(end, ANY_PART);
	end->now.sends.posted = end->now.sends.retired;
}
