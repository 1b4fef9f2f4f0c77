#include "end.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tests/behaviour/support/batch.h"
#include "tests/behaviour/support/manager.h"

void end_describe(const struct end *end)
{
	const struct script *script = &end->script;

	fprintf(stderr,
		"seed %" PRIu64 ", crew %d, round %u, connection %d, side %d, to rank %d: %s of "
		"side %d at %u; requests %u/%u/%u, receives %u/%u/%u%s%s%s%s%s\n",
		options.seed, end->worker->crew, end->worker->round, end->connection, end->side,
		end->peer_rank, trouble_name(script->trouble), script->culprit, script->moment,
		end->now.sends.retired, end->now.sends.posted, outbound(end)->count,
		end->now.receives.retired, end->now.receives.posted, inbound(end)->message_count,
		terms_of(end)->shares_receives ? ", SRQ" : "", end->now.paused ? ", in SQD" : "",
		end->now.stopped ? ", stopped" : "", end->mine->gone ? ", gone" : "",
		end->theirs->gone ? ", peer gone" : "");
}

void end_fail(const struct end *end, const char *format, ...)
{
	char text[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	end_describe(end);
	peer_fail("%s", text);
}

void end_judge(const struct end *end, struct flaw flaw, const char *what, const struct flow *flow,
	       unsigned index)
{
	const struct step *step = &flow->steps[index];

	if (flaw.found)
		end_fail(end,
			 "byte %zu of %s is 0x%02x, not 0x%02x: step %u, opcode %d, flags 0x%x, %u "
			 "bytes at %u",
			 flaw.at, what, flaw.is, flaw.should_be, index, step->opcode, step->flags,
			 step->size, step->at);
}

static struct ibv_mr *register_at(struct ibv_pd *pd, void *bytes, size_t size, uint64_t iova,
				  int access)
{
	return expect_created(ibv_reg_mr_iova(pd, bytes, size, iova, access));
}

void release_key(struct ibv_mr **mr)
{
	if (*mr)
		expect_ok(ibv_dereg_mr(*mr));
	*mr = NULL;
}

uint32_t end_key_for(struct end *end, const struct place *place, enum trouble mistake,
		     struct ibv_mr **mr)
{
	uint8_t *start = end->local.bytes + place->start;
	uint32_t lkey;

	if (!place->own_key)
		return end->now.lkey;
	*mr = register_at(device()->pd, start, place->end - place->start - (mistake == SHORT_LKEY),
			  (uintptr_t)start,
			  mistake == UNWRITABLE_LKEY ? 0 : IBV_ACCESS_LOCAL_WRITE);
	lkey = (*mr)->lkey;
	if (mistake == STALE_LKEY || mistake == STALE_RECEIVE)
		release_key(mr);
	return lkey;
}

static void renew(struct end *end)
{
	const struct terms *terms = terms_of(end);
	struct worker *worker = end->worker;

	if (end->endpoint) {
		zone_close(&end->local);
		zone_close(&end->target);
		destroy(end->endpoint);
	}
	zone_open(&end->local, LOCAL_BYTES, terms->local_from_device);
	zone_open(&end->target, TARGET_BYTES, terms->target_from_device);
	/* No time-out is to run out, however slow the machine. */
	end->endpoint = new_endpoint(RC(.depth = terms->depth, .sges = MAX_PIECES,
					.max_inline = MAX_INLINE, .signal_all = terms->signals_all,
					.send_ops = terms->builds ? usual_send_ops(IBV_QPT_RC) : 0,
					.send_cq = worker->cqs[terms->send_cq],
					.recv_cq = worker->cqs[terms->recv_cq],
					.srq = terms->shares_receives ? worker->shared.srq : NULL,
					.timeout = 21, .min_rnr_timer = 1 + whim(end, 12)));
	end->endpoint->qp->qp_context = end;
}

static void prepare_local(struct end *end)
{
	const struct flow *out = outbound(end), *in = inbound(end);
	struct zone *zone = &end->local;

	zone_use(zone, end->script.extent[end->side] + 1);
	for (const struct step *step = out->steps; step < out->steps + out->count; step++) {
		if (fetches(step->opcode))
			place_fill(zone, &step->local, UNSET);
		else if (!step->borrows)
			place_store(zone, &step->local, step->data);
	}
	for (unsigned i = 0; i < in->message_count; i++)
		place_fill(zone, &in->steps[in->messages[i]].receive, UNSET);
	end->now.local_mr = register_at(device()->pd, zone->bytes, zone->used,
					(uintptr_t)zone->bytes, IBV_ACCESS_LOCAL_WRITE);
	end->now.lkey = end->now.local_mr->lkey;
}

static int right_for(enum ibv_wr_opcode opcode)
{
	return is_write(opcode)	   ? IBV_ACCESS_REMOTE_WRITE
	       : is_atomic(opcode) ? IBV_ACCESS_REMOTE_ATOMIC
				   : IBV_ACCESS_REMOTE_READ;
}

static void prepare_target(struct end *end)
{
	enum trouble trouble = peer_trouble(end);
	const struct flow *in = inbound(end);
	uint8_t *bytes = end->target.bytes;
	uint64_t iova = whim(end, 3) ? (uintptr_t)bytes : whim(end, 2) << 40;
	int access = FULL_ACCESS;

	zone_use(&end->target, in->span);
	bytes_copy(bytes, in->initial, in->span);
	end->now.target_mr = register_at(device()->pd, bytes, in->span, iova, access);
	end->mine->target = (struct remote){ iova, end->now.target_mr->rkey };
	end->mine->bad_rkey = end->now.target_mr->rkey;
	if (trouble != STALE_RKEY && trouble != FOREIGN_RKEY && trouble != POWERLESS_RKEY)
		return;

	if (trouble == POWERLESS_RKEY)
		access &= ~right_for(in->steps[end->script.moment].opcode);
	end->now.bad_mr =
		register_at(trouble == FOREIGN_RKEY ? end->worker->other_pd : device()->pd, bytes,
			    in->span, iova, access);
	end->mine->bad_rkey = end->now.bad_mr->rkey;
	if (trouble == STALE_RKEY)
		release_key(&end->now.bad_mr);
}

void end_check_leftovers(const struct end *end)
{
	const struct zone *zones[] = { &end->local, &end->target };

	for (int i = 0; i < 2; i++) {
		struct flaw flaw = zone_check_blank(zones[i]);

		if (flaw.found)
			end_fail(end,
				 "a guard, or memory that was the program's again, was written: "
				 "byte %zu of the %s zone is 0x%02x",
				 flaw.at, i ? "target" : "local", flaw.is);
	}
}

void end_prepare(struct end *end)
{
	bool renews = end->script.renews[end->side];

	if (end->endpoint)
		end_check_leftovers(end);
	script_draw(&end->script, &end->scripts);
	memset(&end->now, 0, sizeof(end->now));
	memset(end->mine, 0, sizeof(*end->mine));
	end->now.hopeless = MAX_STEPS;
	if (renews)
		renew(end);
	end->mine->address = end->endpoint->self;
	prepare_local(end);
	prepare_target(end);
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
	end->worker->tally.torn +=
		!flaw.found && bytes_check(bytes + next->at, next->data, to - next->at).found;
	return flaw;
}

static void check_target(struct end *end)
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

static void check_messages(const struct end *end)
{
	const struct flow *in = inbound(end);
	unsigned landed = end->now.landed;

	if (landed < in->message_count && in->messages[landed] < end->theirs->confirmed)
		end_fail(end, "step %u succeeded, but its message never came",
			 in->messages[landed]);
}

static void disconnect(struct end *end)
{
	struct endpoint *endpoint = end->endpoint;

	if (!end->script.renews[end->side]) {
		move_to(endpoint, IBV_QPS_RESET);
		/* Backwards, so that nothing still on its way can pass for a duplicate. */
		endpoint->self.psn = (endpoint->self.psn - 0x312345) & 0xffffff;
	} else if (endpoint->qp) {
		destroy(endpoint->qp);
	}
	manager_release(endpoint);
	end->connected = false;
}

void end_conclude(struct end *end)
{
	struct flaw flaw = bytes_check_blank(end->local.view, end->local.used);

	if (flaw.found)
		end_fail(end, "byte %zu of the local zone is 0x%02x, outside every posted buffer",
			 flaw.at, flaw.is);
	zone_seal(&end->target);
	check_target(end);
	check_messages(end);
	control_check_events(end);
	release_key(&end->now.local_mr);
	release_key(&end->now.target_mr);
	release_key(&end->now.bad_mr);
	if (end->script.trouble)
		disconnect(end);
}
