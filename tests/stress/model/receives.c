/* An end's receives, its own or the SRQ's: which completions the model allows. */
#include <endian.h>
#include <inttypes.h>

#include "end.h"

bool receives_post(struct end *end)
{
	struct queue_state *queue = &end->now.receives;
	const struct flow *in = inbound(end);
	struct ibv_sge list[MAX_PIECES];
	const struct place *place;
	enum trouble mistake;
	unsigned index;

	if (terms_of(end)->shares_receives || queue->posted == in->message_count ||
	    queue->posted - queue->retired == terms_of(end)->depth)
		return false;
	index = in->messages[queue->posted];
	place = &in->steps[index].receive;
	mistake = mistake_at(&end->script, !end->side, index);
	place_list(&end->local, place,
		   end_key_for(end, place, is_receive_mistake(mistake) ? mistake : NO_TROUBLE,
			       &queue->keys[queue->posted]),
		   list);
	expect_ok(try_post_receive_list(end->receiver, RECEIVE_ID | queue->posted++, list,
					place->count));
	return true;
}

/* The first step whose message its sender is sure of, and that has not come; or NO_STEP. */
static unsigned first_missing(const struct end *end)
{
	const struct flow *in = inbound(end);

	for (unsigned i = 0; i < in->message_count; i++) {
		unsigned index = in->messages[i];

		if (index < end->theirs->confirmed && in->steps[index].fate == ARRIVES &&
		    !end->now.landed[index])
			return index;
	}
	return NO_STEP;
}

bool receives_are_awaited(const struct end *end)
{
	const struct queue_state *queue = &end->now.receives;

	if (queue->retired == inbound(end)->message_count)
		return false;
	if (is_reliable(&end->script))
		return !(terms_of(end)->shares_receives && end->mine->gone);
	if (!end->script.trouble && !inbound(end)->leaky)
		return true;
	/* The rest are flushed when the round ends. */
	return !end->theirs->sent_all || first_missing(end) != NO_STEP ||
	       is_receive_mistake(peer_trouble(end));
}

void receives_check(const struct end *end)
{
	if (first_missing(end) != NO_STEP)
		end_fail(end, "step %u succeeded, but its message never came", first_missing(end));
}

static struct flaw check_buffer(const struct end *end, const struct zone *zone,
				const struct place *place, unsigned index, enum arrival arrival)
{
	const struct step *step = &inbound(end)->steps[index];
	/* A UC message that breaks off leaves its bytes in the receive that the next one gets. */
	bool reused = inbound(end)->leaky && end->script.type == IBV_QPT_UC;
	struct place payload;

	if (inbound(end)->leaky && arrival == ANY_PART)
		return (struct flaw){ 0 };
	if (!is_send(step->opcode) || index > script_reach(&end->script, !end->side) ||
	    mistake_at(&end->script, !end->side, index) == STALE_RECEIVE)
		arrival = NOTHING;
	payload = place_part(place, header_of(&end->script),
			     !reused		  ? UINT32_MAX
			     : arrival == NOTHING ? 0
						  : step->size);
	return place_check(zone, &payload, step->data, step->size, arrival);
}

static bool describes(const struct end *end, const struct ibv_wc *wc, const struct step *step)
{
	bool global = device()->global || hears_a_group(&end->script, end->side);
	unsigned flags = header_of(&end->script) && global ? IBV_WC_GRH : 0;

	if (has_immediate(step->opcode)) {
		flags |= IBV_WC_WITH_IMM;
		if (be32toh(wc->imm_data) != step->immediate)
			return false;
	} else if (step->opcode == IBV_WR_SEND_WITH_INV) {
		flags |= IBV_WC_WITH_INV;
		if (wc->invalidated_rkey != end->mine->window.rkey)
			return false;
	}
	return wc->opcode == (is_send(step->opcode) ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM) &&
	       wc->byte_len == header_of(&end->script) + step->size && wc->wc_flags == flags &&
	       (!header_of(&end->script) || wc->src_qp == end->theirs->sender.qp_num);
}

/*
 * Which step of a leaky flow has come: the first that fits, with none passed over that must come.
 */
static unsigned identify(const struct end *end, const struct ibv_wc *wc, const struct zone *zone,
			 const struct place *place)
{
	const struct flow *in = inbound(end);

	for (unsigned i = 0; i < in->message_count; i++) {
		unsigned index = in->messages[i];
		const struct step *step = &in->steps[index];

		if (end->now.landed[index] || index < end->now.witnessed ||
		    step->fate > MAY_BE_LOST)
			continue;
		if (step->fate == ARRIVES ||
		    (describes(end, wc, step) &&
		     !check_buffer(end, zone, place, index, EVERYTHING).found))
			return index;
	}
	end_fail(end, "a message of opcode %d, %u bytes and immediate 0x%x is none that may come",
		 wc->opcode, wc->byte_len, be32toh(wc->imm_data));
}

static void check_success(struct end *end, const struct ibv_wc *wc, unsigned index)
{
	const struct step *step = &inbound(end)->steps[index];
	uint64_t *tally = end->worker->tally;

	if (end->now.receives.failed || index >= script_reach(&end->script, !end->side) ||
	    index >= end->theirs->posted)
		end_fail(end, "the message of step %u came, though it cannot", index);
	if (!describes(end, wc, step))
		end_fail(
			end,
			"step %u, of opcode %d, %u bytes and immediate 0x%x, came as opcode %d, %u "
			"bytes, flags 0x%x and immediate 0x%x, from QP 0x%x",
			index, step->opcode, step->size, step->immediate, wc->opcode, wc->byte_len,
			wc->wc_flags, be32toh(wc->imm_data), wc->src_qp);
	end->now.landed[index] = true;
	target_witness(end, index);
	tally[UC_MESSAGES] += end->script.type == IBV_QPT_UC;
	tally[UD_MESSAGES] += end->script.type == IBV_QPT_UD;
	tally[CROSSINGS] += !is_reliable(&end->script) && end->script.lossy;
	tally[MULTICASTS] += hears_a_group(&end->script, end->side);
	tally[INVALIDATIONS] += step->opcode == IBV_WR_SEND_WITH_INV;
}

static bool may_fail(const struct end *end, unsigned index, enum ibv_wc_status status)
{
	enum trouble mistake = mistake_at(&end->script, !end->side, index);

	if (end->now.receives.failed)
		return status == IBV_WC_WR_FLUSH_ERR;
	if (is_receive_mistake(mistake) && status == trouble_receive_status(mistake))
		return true;
	if (status == IBV_WC_LOC_PROT_ERR)
		return own_trouble(end) == DEREGISTER_LOCAL && end->now.interrupted;
	if (!is_reliable(&end->script))
		return status == IBV_WC_WR_FLUSH_ERR && end->now.stopped;
	if (status != IBV_WC_WR_FLUSH_ERR || !end->script.trouble)
		return false;
	/* Nothing stops the messages ahead of a refusal, or the one that is refused. */
	return !is_refused(peer_trouble(end)) || end->theirs->impatient ||
	       index >= end->script.moment + is_receive_mistake(peer_trouble(end));
}

void receives_complete(struct end *end, const struct ibv_wc *wc)
{
	struct queue_state *queue = &end->now.receives;
	const struct flow *in = inbound(end);
	bool shared = terms_of(end)->shares_receives;
	const struct zone *zone = shared ? &shared_queue_of(end)->zone : &end->local;
	uint64_t number = wc->wr_id - RECEIVE_ID;
	unsigned message = queue->retired, index;
	struct place place;

	if (message == (shared ? in->message_count : queue->posted) ||
	    (!shared && number != message))
		end_fail(end, "receive %" PRIu64 " completed out of turn, with \"%s\"", number,
			 ibv_wc_status_str(wc->status));
	index = in->messages[message];
	place = shared ? shared_queue_take(end, number) : in->steps[index].receive;
	if (!wc->status && in->leaky)
		index = identify(end, wc, zone, &place);
	if (!wc->status)
		check_success(end, wc, index);
	else if (!may_fail(end, index, wc->status))
		end_fail(end, "the receive for step %u completed with \"%s\". %s", index,
			 ibv_wc_status_str(wc->status), completion_explanation(wc));

	end_judge(end,
		  check_buffer(end, zone, &place, index,
			       !wc->status     ? EVERYTHING
			       : queue->failed ? NOTHING
					       : ANY_PART),
		  wc->status ? "a failed receive" : "a receive", in, index);
	place_fill(zone, &place, BLANK);
	release_key(&queue->keys[queue->retired++]);
	if (wc->status) {
		queue->failed = true;
		control_note_failure(end);
	}
}

void receives_abandon(struct end *end)
{
	struct queue_state *queue = &end->now.receives;
	const struct flow *in = inbound(end);
	bool whole_so_far = !queue->failed;

	for (; queue->retired < in->message_count; queue->retired++) {
		unsigned message = queue->retired, index = in->messages[message];
		const struct place *place = &in->steps[index].receive;
		bool in_turn = whole_so_far && message < queue->posted;

		whole_so_far = in->leaky ||
			       (in_turn &&
				!check_buffer(end, &end->local, place, index, EVERYTHING).found);
		/* A write's receive shows nothing, so this is only for receives_check(). */
		if (is_reliable(&end->script))
			end->now.landed[index] = whole_so_far;
		end_judge(
			end,
			check_buffer(end, &end->local, place, index, in_turn ? ANY_PART : NOTHING),
			"an abandoned receive", in, index);
		place_fill(&end->local, place, BLANK);
		release_key(&queue->keys[message]);
	}
	queue->posted = queue->retired;
}
