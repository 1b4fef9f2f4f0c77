#include "script.h"

#include <string.h>

#include "tests/behaviour/support/xrc.h"

static enum ibv_qp_type type_in_turn(unsigned turn)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_UC, IBV_QPT_RC,	IBV_QPT_UD,
						  IBV_QPT_RC, IBV_QPT_XRC_SEND, IBV_QPT_RC };
	enum ibv_qp_type type = types[turn % 6];

	if (device_is_iwarp() || (type == IBV_QPT_XRC_SEND && !device_has_xrc()))
		return IBV_QPT_RC;
	return type;
}

void script_init(struct script *script, bool lossy, unsigned turn)
{
	script->iwarp = device_is_iwarp();
	script->has_multicast = device()->attr.max_mcast_grp;
	script->lossy = lossy;
	script->next_type = type_in_turn(turn);
	script->scratch = new_pages(TARGET_BYTES);
	for (int side = 0; side < 2; side++) {
		script->flows[side].answers = new_pages(BUDGET + 4 * KIB);
		script->renews[side] = true;
	}
}

void script_apply(const struct step *step, uint8_t *target, uint8_t *answer)
{
	uint8_t *bytes = target + step->at;

	if (answer)
		memcpy(answer, bytes, step->size);
	if (is_write(step->opcode))
		memcpy(bytes, step->data, step->size);
	if (step->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		store_word(bytes, load_word(bytes) + step->compare_add);
	if (step->opcode == IBV_WR_ATOMIC_CMP_AND_SWP && load_word(bytes) == step->compare_add)
		store_word(bytes, step->swap);
}

unsigned script_reach(const struct script *script, int side)
{
	enum trouble trouble = trouble_of(script, side);
	const struct flow *flow = &script->flows[side];

	if (!is_mistake(trouble) || (!is_reliable(script) && !is_receive_mistake(trouble)))
		return flow->count;
	/*
	 * A result's buffer may be judged only when the answer comes, after later steps have left.
	 */
	if (is_local_mistake(trouble) && fetches(flow->steps[script->moment].opcode))
		return flow->count;
	return script->moment;
}

static struct terms draw_terms(const struct script *script, struct random *random)
{
	static const uint32_t depths[] = { MAX_STEPS, 64, 16, 4, 2 };
	/* Without retries, a queue must hold all of a round's receives. */
	struct terms terms = { .depth = depths[random_below(random, is_reliable(script) ? 5 : 3)] };

	terms.shares_receives = ONE_IN(3);
	terms.signals_all = ONE_IN(4);
	terms.builds = ONE_IN(3);
	terms.send_cq = random_below(random, 2);
	terms.recv_cq = random_below(random, 2);
	terms.local_from_device = ONE_IN(3);
	terms.target_from_device = ONE_IN(3);
	if (is_xrc(script)) {
		terms.shares_receives = true;
		terms.recv_cq = 0;
	}
	return terms;
}

static bool is_possible(const struct script *script)
{
	if (!trouble_befalls(script->trouble, script->type))
		return false;
	/*
	 * An SRQ's buffers are all sound, and after a loss another message would meet the receive.
	 */
	if (is_receive_mistake(script->trouble))
		return !script->terms[!script->culprit].shares_receives &&
		       (is_reliable(script) || !script->lossy);
	/* Except on XRC, only ERR accounts for the buffers that a QP has taken from an SRQ. */
	return (script->trouble != MOVE_TO_RESET && script->trouble != DESTROY_QP) ||
	       !script->terms[script->culprit].shares_receives || is_xrc(script);
}

static void draw_trouble(struct script *script, struct random *random)
{
	bool mistaken = ONE_IN(4), interrupted = ONE_IN(3);

	script->trouble = NO_TROUBLE;
	script->resumption = NO_STEP;
	do {
		script->culprit = random_below(random, 2);
		if (mistaken)
			script->trouble = STALE_LKEY + random_below(random, STALE_RECEIVE);
		else if (interrupted)
			script->trouble =
				MOVE_TO_ERR + random_below(random, TROUBLES - MOVE_TO_ERR);
	} while (!is_possible(script));
}

static struct window draw_window(const struct script *script, struct random *random, int side)
{
	struct window window = { .rights = REMOTE_ACCESS,
				 .zero_based = ONE_IN(3),
				 .bound_at = NO_STEP,
				 .closed_at = NO_STEP,
				 .invalidated_at = NO_STEP };
	enum trouble trouble = trouble_of(script, side), peers = trouble_of(script, !side);
	bool wanted = trouble == CLOSE_WINDOW || ONE_IN(is_target_mistake(peers) ? 2 : 3);
	/* A UC QP in SQE flushes its bind, and yet goes on receiving. */
	bool may_not_bind =
		!is_reliable(script) && (is_local_mistake(trouble) || trouble == DEREGISTER_LOCAL);

	if (script->type == IBV_QPT_UD || may_not_bind || !wanted)
		return window;
	/* Type 2 is for the peer of the QP that binds it. */
	window.type = is_xrc(script) || ONE_IN(3) ? IBV_MW_TYPE_1 : IBV_MW_TYPE_2;
	if (peers == POWERLESS_RKEY)
		window.rights &= ~IBV_ACCESS_REMOTE_WRITE;
	if (trouble != CLOSE_WINDOW && ONE_IN(3))
		window.rights &= ~(IBV_ACCESS_REMOTE_WRITE << random_below(random, 3));
	return window;
}

static void draw_sequel(struct script *script, struct random *random)
{
	/* What is still on its way would pass for the next round's, unless a QP number changes. */
	bool strays = !is_reliable(script) && (script->trouble || script->lossy);

	if (ONE_IN(4))
		script->next_type = type_in_turn(random_below(random, 6));
	script->disconnects = script->trouble || strays || script->next_type != script->type;
	for (int side = 0; side < 2; side++)
		script->renews[side] = script->next_type != script->type ||
				       trouble_of(script, side) == DESTROY_QP ||
				       (script->disconnects && ONE_IN(2));
	if (strays)
		script->renews[random_below(random, 2)] = true;
	if (strays && script->type == IBV_QPT_UD)
		script->renews[0] = script->renews[1] = true;
}

void script_draw(struct script *script, struct random *random)
{
	unsigned counted = 0;

	script->type = script->next_type;
	for (int side = 0; side < 2; side++) {
		if (script->renews[side])
			script->terms[side] = draw_terms(script, random);
		script->extent[side] = 0;
	}
	draw_trouble(script, random);
	for (int side = 0; side < 2; side++)
		script->windows[side] = draw_window(script, random, side);
	for (int side = 0; side < 2; side++) {
		flow_draw(script, random, side);
		/* The step that closes a window waits for the moment, so only the peer's count. */
		if (trouble_of(script, side) != CLOSE_WINDOW)
			counted += script->flows[side].count;
	}
	if (!is_mistake(script->trouble))
		script->moment = random_below(random, counted + 1);
	draw_sequel(script, random);
}
