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
	expect_ok(try_post_receive_list(end->endpoint, RECEIVE_ID | queue->posted++, list,
					place->count));
	return true;
}

static struct flaw check_buffer(const struct end *end, const struct zone *zone,
				const struct place *place, unsigned message, enum arrival arrival)
{
	unsigned index = inbound(end)->messages[message];
	const struct step *step = &inbound(end)->steps[index];

	if (!is_send(step->opcode) || index > script_reach(&end->script, !end->side) ||
	    mistake_at(&end->script, !end->side, index) == STALE_RECEIVE)
		arrival = NOTHING;
	return place_check(zone, place, step->data, step->size, arrival);
}

/* A message shows that all before it has been done. */
static void witness(struct end *end, unsigned last)
{
	const struct flow *in = inbound(end);

	for (; end->now.witnessed <= last; end->now.witnessed++) {
		const struct step *step = &in->steps[end->now.witnessed];

		if (step->lasts)
			end_judge(end,
				  bytes_check(end->target.view + step->at, step->data, step->size),
				  "a write ahead of a message", in, end->now.witnessed);
	}
}

static void check_success(struct end *end, const struct ibv_wc *wc, unsigned index)
{
	const struct step *step = &inbound(end)->steps[index];
	bool immediate = has_immediate(step->opcode);

	if (end->now.receives.failed || index >= script_reach(&end->script, !end->side) ||
	    index >= end->theirs->posted)
		end_fail(end, "the message of step %u came, though it cannot", index);
	if (wc->opcode != (is_send(step->opcode) ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM) ||
	    wc->byte_len != step->size || wc->wc_flags != (immediate ? IBV_WC_WITH_IMM : 0U) ||
	    (immediate && be32toh(wc->imm_data) != step->immediate))
		end_fail(
			end,
			"step %u, of opcode %d, %u bytes and immediate 0x%x, came as opcode %d, %u "
			"bytes, flags 0x%x and immediate 0x%x",
			index, step->opcode, step->size, step->immediate, wc->opcode, wc->byte_len,
			wc->wc_flags, be32toh(wc->imm_data));
	witness(end, index);
	end->now.landed++;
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
	const struct zone *zone = shared ? &end->worker->shared.zone : &end->local;
	uint64_t number = wc->wr_id - RECEIVE_ID;
	unsigned message = queue->retired, index;
	struct place place;

	if (message == (shared ? in->message_count : queue->posted) ||
	    (!shared && number != message))
		end_fail(end, "receive %" PRIu64 " completed out of turn, with \"%s\"", number,
			 ibv_wc_status_str(wc->status));
	index = in->messages[message];
	place = shared ? shared_queue_take(end, number) : in->steps[index].receive;
	if (!wc->status)
		check_success(end, wc, index);
	else if (!may_fail(end, index, wc->status))
		end_fail(end, "the receive for step %u completed with \"%s\". %s", index,
			 ibv_wc_status_str(wc->status), completion_explanation(wc));

	end_judge(end,
		  check_buffer(end, zone, &place, message,
			       !wc->status     ? EVERYTHING
			       : queue->failed ? NOTHING
					       : ANY_PART),
		  wc->status ? "a failed receive" : "a receive", in, index);
	place_fill(zone, &place, BLANK);
	release_key(&queue->keys[queue->retired++]);
	if (wc->status) {
		queue->failed = true;
		end->mine->gone = true;
	}
}

void receives_abandon(struct end *end)
{
	struct queue_state *queue = &end->now.receives;
	const struct flow *in = inbound(end);

	for (; queue->retired < in->message_count; queue->retired++) {
		unsigned message = queue->retired, index = in->messages[message];
		const struct place *place = &in->steps[index].receive;
		bool in_turn = end->now.landed == message && message < queue->posted;

		if (in_turn && !check_buffer(end, &end->local, place, message, EVERYTHING).found)
			end->now.landed++;
		end_judge(end,
			  check_buffer(end, &end->local, place, message,
				       in_turn ? ANY_PART : NOTHING),
			  "an abandoned receive", in, index);
		place_fill(&end->local, place, BLANK);
		release_key(&queue->keys[message]);
	}
	queue->posted = queue->retired;
}
