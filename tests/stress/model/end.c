#include "end.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void end_describe(const struct end *end)
{
	static const char *const types[] = { [IBV_QPT_RC] = "RC",
					     [IBV_QPT_UC] = "UC",
					     [IBV_QPT_UD] = "UD",
					     [IBV_QPT_XRC_SEND] = "XRC" };
	const struct script *script = &end->script;

	fprintf(stderr,
		"seed %" PRIu64 ", crew %d, round %u, connection %d, side %d, %s to rank %d: %s of "
		"side %d at %u; requests %u/%u/%u, receives %u/%u/%u%s%s%s%s%s%s\n",
		options.seed, end->worker->crew, end->worker->round, end->connection, end->side,
		types[script->type], end->peer_rank, trouble_name(script->trouble), script->culprit,
		script->moment, end->now.sends.retired, end->now.sends.posted, outbound(end)->count,
		end->now.receives.retired, end->now.receives.posted, inbound(end)->message_count,
		terms_of(end)->shares_receives ? ", SRQ" : "",
		window_of(end)->type ? ", window" : "", end->now.paused ? ", in SQD" : "",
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
	*mr = expect_created(ibv_reg_mr(device()->pd, start,
					place->end - place->start - (mistake == SHORT_LKEY),
					mistake == UNWRITABLE_LKEY ? 0 : IBV_ACCESS_LOCAL_WRITE));
	lkey = (*mr)->lkey;
	if (mistake == STALE_LKEY || mistake == STALE_RECEIVE)
		release_key(mr);
	return lkey;
}

static void check_leftovers(const struct end *end)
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

static void open_end(struct end *end)
{
	zone_open(&end->local, LOCAL_BYTES, terms_of(end)->local_from_device);
	if (is_xrc(&end->script))
		zone_open_in(&end->target, TARGET_BYTES, end->common);
	else
		zone_open(&end->target, TARGET_BYTES, terms_of(end)->target_from_device);
	qps_make(end);
}

void end_close(struct end *end)
{
	qps_destroy(end);
	qps_forget(end);
	check_leftovers(end);
	zone_close(&end->local);
	zone_close(&end->target);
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
	end->now.local_mr = expect_created(
		ibv_reg_mr(device()->pd, zone->bytes, zone->used, IBV_ACCESS_LOCAL_WRITE));
	end->now.lkey = end->now.local_mr->lkey;
}

void end_prepare(struct end *end)
{
	bool renews = end->script.renews[end->side];

	if (!renews)
		check_leftovers(end);
	else if (end->sender)
		end_close(end);
	script_draw(&end->script, &end->scripts);
	memset(&end->now, 0, sizeof(end->now));
	memset(end->mine, 0, sizeof(*end->mine));
	end->now.hopeless = MAX_STEPS;
	if (renews)
		open_end(end);
	end->mine->sender = end->sender->self;
	end->mine->receiver = end->receiver->self;
	prepare_local(end);
	target_prepare(end);
}

void end_conclude(struct end *end)
{
	struct flaw flaw = bytes_check_blank(end->local.view, end->local.used);

	if (flaw.found)
		end_fail(end, "byte %zu of the local zone is 0x%02x, outside every posted buffer",
			 flaw.at, flaw.is);
	zone_seal(&end->target);
	target_check(end);
	receives_check(end);
	control_check_events(end);
	release_key(&end->now.local_mr);
	target_revoke(end);
	if (end->script.disconnects)
		qps_disconnect(end);
}
