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
			     .flags = step->flags & ~IBV_SEND_SIGNALED,
			     .unsignalled = !(step->flags & IBV_SEND_SIGNALED),
			     .immediate = step->immediate,
			     .compare_add = step->compare_add,
			     .swap = step->swap };
	uint32_t lkey = 0;

	if (is_local(step->opcode)) {
		work.window = end->now.window;
		work.key = end->mine->window.rkey;
		work.range = target_window_range(end, index);
		return work;
	}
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
	target_aim(end, index, &work);
	return work;
}

static bool is_held(const struct end *end, unsigned index)
{
	if (index == window_of(end)->closed_at)
		return !end->now.interrupted;
	if (index == end->script.resumption && own_trouble(end))
		return !end->now.resumed;
	return outbound(end)->steps[index].windowed && !end->theirs->bound && !end->theirs->gone &&
	       !end->mine->gone;
}

/* A window of type 1 has a call of its own. */
static bool goes_alone(const struct end *end, unsigned index)
{
	return is_local(outbound(end)->steps[index].opcode) &&
	       window_of(end)->type == IBV_MW_TYPE_1;
}

static unsigned next_list_length(const struct end *end)
{
	const struct queue_state *queue = &end->now.sends;
	unsigned most = 1 + random_size(&end->worker->whims, 5) % LONGEST_LIST, count = 0;

	for (unsigned index = queue->posted; index < outbound(end)->count && count < most;
	     index++, count++) {
		if (index - queue->retired == terms_of(end)->depth || is_held(end, index))
			break;
		if (goes_alone(end, index))
			return count ?: 1;
	}
	return count;
}

static void bind_alone(const struct end *end, const struct work *work)
{
	struct ibv_mw_bind bind = { work->id, work->flags | IBV_SEND_SIGNALED, work->range };

	expect_ok(ibv_bind_mw(end->sender->qp, work->window, &bind));
}

bool requests_post(struct end *end)
{
	struct queue_state *queue = &end->now.sends;
	const struct flow *out = outbound(end);
	unsigned first = queue->posted, count;
	struct ibv_sge lists[LONGEST_LIST][MAX_PIECES];
	struct work works[LONGEST_LIST];

	end->now.held = first < out->count && is_held(end, first);
	count = next_list_length(end);
	if (!count)
		return false;
	if (first < end->now.hopeless &&
	    (end->mine->gone ||
	     (end->theirs->gone && is_reliable(&end->script) && !end->script.iwarp)))
		end->now.hopeless = first;
	for (unsigned i = 0; i < count; i++)
		works[i] = work_for(end, first + i, lists[i]);
	end->mine->posted = queue->posted += count;
	if (goes_alone(end, first))
		bind_alone(end, works);
	else if (terms_of(end)->builds)
		expect_ok(try_batch(end->sender, works, count));
	else
		post_chain(end->sender, works, count);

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
	enum ibv_wr_opcode opcode = outbound(end)->steps[index].opcode;
	enum trouble trouble = own_trouble(end);

	if (end->now.sends.failed || (index >= end->now.hopeless && !is_local(opcode)))
		return false;
	if (!is_reliable(&end->script))
		return !is_local_mistake(mistake_at(&end->script, end->side, index));
	if (!is_mistake(trouble) || index < end->script.moment)
		return true;
	/* On iWARP, a send or write completes once TCP has it. */
	return end->script.iwarp && is_refused(trouble) && !fetches(opcode);
}

/* Does the step's success promise that it has taken effect, or will? */
static bool confirms(const struct end *end, unsigned index)
{
	const struct step *step = &outbound(end)->steps[index];

	/* Shared memory loses no message that has a receive, while the other QP works. */
	if (!is_reliable(&end->script))
		return consumes_receive(step->opcode) && step->fate == ARRIVES &&
		       index < script_reach(&end->script, end->side) &&
		       !stops_qp(peer_trouble(end)) && peer_trouble(end) != DEREGISTER_LOCAL;
	/* An iWARP QP that leaves of its own accord still delivers what has completed. */
	return !end->script.iwarp || fetches(step->opcode) || stops_qp(own_trouble(end));
}

static void add_to_tally(const struct end *end, const struct step *step)
{
	uint64_t *tally = end->worker->tally;

	tally[REQUESTS]++;
	tally[BYTES] += step->size;
	tally[XRC_REQUESTS] += is_xrc(&end->script);
	tally[DETOURS] += !!step->detour;
	tally[WINDOWED] += step->windowed;
}

static void succeed(struct end *end)
{
	unsigned index = end->now.sends.retired;
	const struct step *step = &outbound(end)->steps[index];

	if (!may_succeed(end, index))
		end_fail(end, "step %u, of opcode %d, succeeded though it cannot", index,
			 step->opcode);
	if (index == window_of(end)->closed_at)
		zone_seal(&end->target);
	if (index == window_of(end)->bound_at)
		end->mine->bound = true;
	if (confirms(end, index))
		end->mine->confirmed = index + 1;
	add_to_tally(end, step);
	retire(end, EVERYTHING);
}

/* The status with which this request itself may be found at fault, or 0. */
static enum ibv_wc_status verdict_on(const struct end *end, unsigned index)
{
	enum trouble mistake = mistake_at(&end->script, end->side, index);
	const struct step *step = &outbound(end)->steps[index];

	if (!step->size)
		return IBV_WC_SUCCESS;
	if (own_trouble(end) == DEREGISTER_LOCAL && end->now.interrupted)
		return IBV_WC_LOC_PROT_ERR;
	if (!is_reliable(&end->script) && !is_local_mistake(mistake))
		return IBV_WC_SUCCESS;
	if (peer_trouble(end) == DEREGISTER_LOCAL && is_send(step->opcode))
		return IBV_WC_REM_OP_ERR;
	if (revokes_target(peer_trouble(end)) && !is_send(step->opcode))
		return IBV_WC_REM_ACCESS_ERR;
	return trouble_status(mistake);
}

static bool may_have_failed_as_responder(const struct end *end)
{
	enum trouble own = own_trouble(end), peer = peer_trouble(end);

	if (is_xrc(&end->script))
		return false;
	if (!is_reliable(&end->script))
		return is_receive_mistake(peer) ||
		       (own == DEREGISTER_LOCAL && end->now.interrupted);
	return is_refused(peer) || (revokes_key(own) && end->now.interrupted);
}

static bool may_fail(const struct end *end, unsigned index, enum ibv_wc_status status)
{
	enum trouble peer = peer_trouble(end);

	/* On iWARP, earlier requests are flushed ahead of the one that is blamed. */
	if (status == verdict_on(end, index))
		return !end->now.sends.failed || end->script.iwarp;
	/* An FPDU whose source is deregistered cannot be finished, so the connection is lost. */
	if (end->script.iwarp && peer == DEREGISTER_LOCAL && status == IBV_WC_RETRY_EXC_ERR)
		return !end->now.sends.failed;
	if (end->now.sends.failed || (end->script.iwarp && end->script.trouble))
		return status == IBV_WC_WR_FLUSH_ERR;
	if (status == IBV_WC_WR_FLUSH_ERR)
		return end->now.stopped || may_have_failed_as_responder(end);
	return status == IBV_WC_RETRY_EXC_ERR && is_reliable(&end->script) &&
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
	/* The others enter SQE, and go on receiving. */
	if (is_reliable(&end->script))
		control_note_failure(end);
	end->worker->tally[FLUSHES] += wc->status == IBV_WC_WR_FLUSH_ERR;
	end->worker->tally[REFUSALS] += wc->status == verdict_on(end, index);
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
