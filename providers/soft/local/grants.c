#include "providers/soft/local/grants.h"

#include "providers/soft/local/progress.h"
#include "providers/soft/local/qp.h"

#define DIRECT (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)
/* In epochs. A credit holds only 16 bits of one, so a void credit must go before they recur. */
#define OLDEST_CREDIT (1U << 15)

static struct local_grant *grant_of(const struct soft_key *key)
{
	if (!local_node.segment || !local_node.may_copy || !(key->region.access & DIRECT) ||
	    (key->region.access & SOFT_KEY_WINDOW))
		return NULL;
	return &local_node.segment->grants[soft_key_index(key->value)];
}

void local_grants_publish(struct soft_engine *engine VB_UNUSED, const struct soft_key *key)
{
	struct local_grant *grant = grant_of(key);

	if (!grant)
		return;
	grant->region = key->region;
	/* Pairs with the acquire in direct.c. */
	atomic_store_explicit(&grant->key, key->value, memory_order_release);
}

void local_grants_publish_all(void)
{
	struct soft_engine *engine = &local_node.engine;

	for (uint32_t i = 1; i < engine->keys.used; i++) {
		if (engine->keys.entries[i].value)
			local_grants_publish(engine, &engine->keys.entries[i]);
	}
}

/* Is the copy under rights that `qp` no longer gives or, without a QP, under `key`? */
static bool is_revoked(uint64_t mark, uint32_t key, const struct local_qp *qp)
{
	uint32_t qp_num = mark & SOFT_24_BITS;
	uint8_t generation;

	if (!qp)
		return mark >> 32 == key;
	if (qp_num != qp->soft.ibv.qp_num)
		return false;
	if (qp->soft.state == IBV_QPS_RESET || qp->soft.state == IBV_QPS_ERR)
		return true;
	/* A copier that knows the present rights may never stop. */
	generation = (uint8_t)atomic_load(&local_node.segment->generations[qp->gate]);
	return (uint32_t)mark != local_copying(0, qp_num, generation);
}

static struct local_peer *find_copier(uint32_t key, const struct local_qp *qp)
{
	for (uint32_t i = 0; i < local_node.attached_count; i++) {
		struct local_peer *peer = local_node.attached[i];

		if (is_revoked(atomic_load(&peer->in.ring->copying), key, qp))
			return peer;
	}
	return NULL;
}

/* A copy is at most a fraction of a millisecond, unless its process is stopped. */
static void await_copiers(struct soft_engine *engine, uint32_t key, const struct local_qp *qp)
{
	uint64_t delay = 10 * VB_MICROSECOND;
	struct local_peer *peer;

	/* Pairs with the fence in direct.c: we see its mark, or it sees what we revoked. */
	vb_fence();
	while ((peer = find_copier(key, qp))) {
		local_peer_check_life(peer);
		soft_pause(engine, delay);
		delay = vb_min(2 * delay, 10 * VB_MILLISECOND);
	}
}

void local_grants_revoke(struct soft_engine *engine, const struct soft_key *key)
{
	struct local_grant *grant = grant_of(key);

	if (grant) {
		atomic_store(&grant->key, 0);
		await_copiers(engine, key->value, NULL);
	}
	if (key->promised && local_node.segment) {
		/* Voids all credits. Sends that have used one land while the key still holds. */
		uint32_t epoch = atomic_fetch_add(&local_node.segment->epoch, 1) + 1;

		local_progress(true);
		if (epoch % OLDEST_CREDIT == 0)
			local_qps_renew_credits();
	}
}

void local_grants_quiesce(struct soft_qp *qp)
{
	if (qp->type != IBV_QPT_UD && !qp->inherited)
		await_copiers(qp->engine, 0, local_qp_of(qp));
}
