/* An end's target: its regions and its window, and what the model allows it to hold. */
#include <string.h>

#include "end.h"

/* The window's region is larger, so that only the window's own bounds stop an overrun. */
#define MARGIN 64

static struct ibv_mr *register_target(const struct end *end, struct ibv_pd *pd, int access)
{
	return expect_created(ibv_reg_mr_iova(pd, end->target.bytes, end->target.used,
					      end->mine->target.address, access));
}

static void prepare_bad_key(struct end *end)
{
	enum trouble trouble = peer_trouble(end);
	int access = FULL_ACCESS;

	end->mine->bad_rkey = end->now.target_mr->rkey;
	if (trouble != STALE_RKEY && trouble != FOREIGN_RKEY && trouble != POWERLESS_RKEY)
		return;
	if (trouble == POWERLESS_RKEY)
		access &= ~right_for(inbound(end)->steps[end->script.moment].opcode);
	end->now.bad_mr = register_target(
		end, trouble == FOREIGN_RKEY ? end->worker->other_pd : device()->pd, access);
	end->mine->bad_rkey = end->now.bad_mr->rkey;
	if (trouble == STALE_RKEY)
		release_key(&end->now.bad_mr);
}

static void prepare_window(struct end *end)
{
	end->now.window_mr = expect_created(
		ibv_reg_mr(device()->pd, end->target.bytes - MARGIN, end->target.used + 2 * MARGIN,
			   IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND));
	end->now.window = expect_created(ibv_alloc_mw(device()->pd, window_of(end)->type));
	end->mine->unbound_rkey = end->now.window->rkey;
	end->mine->window = (struct remote){ window_of(end)->zero_based ? 0 : end->mine->target_at,
					     ibv_inc_rkey(end->now.window->rkey) };
}

void target_prepare(struct end *end)
{
	const struct flow *in = inbound(end);

	zone_use(&end->target, in->span);
	bytes_copy(end->target.bytes, in->initial, in->span);
	end->mine->target_at = (uintptr_t)end->target.bytes;
	end->mine->target.address = whim(end, 3) ? end->mine->target_at : whim(end, 2) << 40;
	end->now.target_mr = register_target(end, device()->pd, FULL_ACCESS);
	end->mine->target.rkey = end->now.target_mr->rkey;
	prepare_bad_key(end);
	if (window_of(end)->type)
		prepare_window(end);
}

struct ibv_mw_bind_info target_window_range(const struct end *end, unsigned index)
{
	const struct window *window = window_of(end);

	return (struct ibv_mw_bind_info){
		.mr = end->now.window_mr,
		.addr = end->mine->target_at,
		.length = index == window->bound_at ? end->target.used : 0,
		.mw_access_flags =
			window->rights | (window->zero_based ? IBV_ACCESS_ZERO_BASED : 0),
	};
}

void target_aim(const struct end *end, unsigned index, struct work *work)
{
	enum trouble mistake = mistake_at(&end->script, end->side, index);
	const struct step *step = &outbound(end)->steps[index];
	const struct entrance *entrance =
		&end->worker->entrances[(end->peer_rank + step->detour) % RANKS];
	const struct notice *theirs = end->theirs;

	if (step->windowed) {
		work->remote = theirs->window;
		work->key = theirs->window.rkey;
		/* After an invalidation, the window's own key is the stale one. */
		if (mistake == STALE_RKEY && index < end->script.windows[!end->side].invalidated_at)
			work->remote.rkey = theirs->unbound_rkey;
	} else if (step->detour) {
		work->remote.address = theirs->target_at;
		work->remote.rkey = mistake == STALE_RKEY ? entrance->stale_rkey : entrance->rkey;
	} else {
		work->remote.address = theirs->target.address;
		work->remote.rkey =
			is_target_mistake(mistake) ? theirs->bad_rkey : theirs->target.rkey;
	}
	work->remote.address += step->at;
	work->srq_num = mistake == STALE_SRQ ? entrance->stale_srq_num : entrance->srq_num;
	work->qkey = mistake == WRONG_QKEY ? QKEY + 1 : QKEY;
}

/* A region cannot go while a window is bound to it, and must be able to afterwards. */
static void release_window(struct end *end)
{
	const struct window *window = window_of(end);

	if (!end->script.trouble && window->invalidated_at == NO_STEP)
		expect_error(ibv_dereg_mr(end->now.window_mr), EBUSY);
	else if (window->invalidated_at < end->now.witnessed)
		release_key(&end->now.window_mr);
	expect_ok(ibv_dealloc_mw(end->now.window));
	end->now.window = NULL;
	release_key(&end->now.window_mr);
}

void target_revoke(struct end *end)
{
	if (end->now.window)
		release_window(end);
	release_key(&end->now.target_mr);
	release_key(&end->now.bad_mr);
}

static bool has_surely_landed(const struct end *end, unsigned index)
{
	return end->now.landed[index] ||
	       (inbound(end)->steps[index].fate == ARRIVES && index < end->now.witnessed);
}

void target_witness(struct end *end, unsigned last)
{
	const struct flow *in = inbound(end);

	/* Packets that are reordered could put an earlier write on top. */
	if (!is_reliable(&end->script) && end->script.lossy)
		return;
	while (end->now.witnessed <= last) {
		unsigned index = end->now.witnessed++;
		const struct step *step = &in->steps[index];

		if (step->lasts && has_surely_landed(end, index))
			end_judge(end,
				  bytes_check(end->target.view + step->at, step->data, step->size),
				  "a write ahead of a message", in, index);
	}
}

/* Whether the step may have changed some of its bytes, though it did not finish. */
static bool may_be_torn(const struct end *end, unsigned index)
{
	enum trouble mistake = mistake_at(&end->script, !end->side, index);

	if (index >= end->theirs->posted || !is_write(inbound(end)->steps[index].opcode))
		return false;
	return !mistake || mistake == SHORT_LKEY || (mistake == OVERRUN && end->script.iwarp);
}

/* Compares the target with the model after `count` steps, and perhaps a part of the next. */
static struct flaw compare_target(const struct end *end, unsigned count)
{
	const uint8_t *bytes = end->target.view, *model = end->script.scratch;
	const struct flow *in = inbound(end);
	const struct step *next = &in->steps[count];
	struct flaw flaw = bytes_check(bytes, model, in->span);
	size_t from = flaw.at, to;

	if (!flaw.found || !may_be_torn(end, count) || from < next->at ||
	    from >= next->at + next->size)
		return flaw;
	to = next->at + next->size < in->span ? next->at + next->size : in->span;
	flaw = bytes_check_either(bytes + from, model + from, next->data + (from - next->at),
				  to - from);
	flaw.at += from;
	if (flaw.found)
		return flaw;
	flaw = bytes_check(bytes + to, model + to, in->span - to);
	flaw.at += to;
	end->worker->tally[TORN] +=
		!flaw.found && bytes_check(bytes + next->at, next->data, to - next->at).found;
	return flaw;
}

static void check_prefix(struct end *end)
{
	const struct flow *in = inbound(end);
	unsigned least = end->theirs->confirmed, most = script_reach(&end->script, !end->side);
	struct flaw first = { 0 };

	if (least < end->now.witnessed)
		least = end->now.witnessed;
	if (most > end->theirs->posted)
		most = end->theirs->posted;
	memcpy(end->script.scratch, in->initial, in->span);
	for (unsigned count = 0; count <= most; count++) {
		if (count >= least) {
			struct flaw flaw = compare_target(end, count);

			if (!flaw.found)
				return;
			if (count == least)
				first = flaw;
		}
		if (count < most)
			script_apply(&in->steps[count], end->script.scratch, NULL);
	}
	end_fail(end,
		 "no prefix of %u to %u steps gives the target; after the shortest, byte %zu of %u "
		 "is 0x%02x, not 0x%02x",
		 least, most, first.at, in->span, first.is, first.should_be);
}

/* Gives the model those bytes of a doubtful write that the target has. */
static void allow_any_part(const struct end *end, const struct step *step)
{
	const uint8_t *bytes = end->target.view + step->at;
	uint8_t *model = end->script.scratch + step->at;

	for (uint32_t at = 0; at < step->size; at++)
		model[at] = bytes[at] == step->data[at] ? bytes[at] : model[at];
}

static bool may_have_written(const struct end *end, unsigned index)
{
	const struct step *step = &inbound(end)->steps[index];

	return is_write(step->opcode) && step->fate != IS_LOST && index < end->theirs->posted &&
	       index < script_reach(&end->script, !end->side);
}

/* Each byte must be from the last write that surely landed on it, or from a doubtful one since. */
static void check_unreliable(const struct end *end)
{
	const struct flow *in = inbound(end);
	struct flaw flaw;

	memcpy(end->script.scratch, in->initial, in->span);
	for (unsigned index = 0; index < in->count; index++) {
		if (has_surely_landed(end, index))
			script_apply(&in->steps[index], end->script.scratch, NULL);
		else if (may_have_written(end, index))
			allow_any_part(end, &in->steps[index]);
	}
	/* A network may put any of them last. */
	for (unsigned index = 0; end->script.lossy && index < in->count; index++) {
		if (may_have_written(end, index))
			allow_any_part(end, &in->steps[index]);
	}
	flaw = bytes_check(end->target.view, end->script.scratch, in->span);
	if (flaw.found)
		end_fail(end,
			 "byte %zu of the target's %u is 0x%02x, not 0x%02x, after %u sure steps",
			 flaw.at, in->span, flaw.is, flaw.should_be, end->now.witnessed);
}

void target_check(struct end *end)
{
	if (is_reliable(&end->script))
		check_prefix(end);
	else
		check_unreliable(end);
}
