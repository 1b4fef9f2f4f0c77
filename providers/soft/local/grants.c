#include "providers/soft/local/grants.h"

#include "providers/soft/local/fence.h"
#include "providers/soft/local/halves.h"
#include "providers/soft/local/progress.h"
#include "providers/soft/local/pull.h"
#include "providers/soft/local/qp.h"

/* In epochs. A credit holds only 16 bits of one, so a void credit must go before they recur. */
#define OLDEST_CREDIT (1U << 15)

static struct local_heap_block *block_of(const struct soft_key *key)
{
	return local_heap_find(key->region.address, key->region.length);
}

/* Even a region without remote rights has one, for the sends that are pulled from it. */
static struct local_grant *grant_of(const struct soft_key *key)
{
	if (!local_node.segment || (key->region.access & (SOFT_KEY_WINDOW | SOFT_KEY_NULL)) ||
	    !(local_node.may_copy || (key->region.access & SOFT_KEY_SHARED)))
		return NULL;
	return &local_node.segment->grants[soft_key_index(key->value)];
}

static void grant(const struct soft_key *key)
{
	struct local_grant *grant = grant_of(key);

	if (!grant)
		return;
	grant->region = key->region;
	if (key->region.access & SOFT_KEY_SHARED) {
		const struct local_heap_block *block = block_of(key);

		grant->heap_offset =
			block->offset + (key->region.address - (uintptr_t)block->start);
	}
	/* Pairs with the acquire in direct.h. */
	atomic_store_explicit(&grant->key, key->value, memory_order_release);
}

void local_grants_publish(struct soft_engine *engine VB_UNUSED, struct soft_key *key)
{
	struct local_heap_block *block =
		(key->region.access & SOFT_KEY_PLAIN) ? block_of(key) : NULL;

	/* A region that is registered again may have left the heap. */
	key->region.access &= ~(uint32_t)SOFT_KEY_SHARED;
	if (block) {
		key->region.access |= SOFT_KEY_SHARED;
		block->keys++;
	}
	grant(key);
}

void local_grants_publish_all(void)
{
	struct soft_engine *engine = &local_node.engine;

	for (uint32_t i = 1; i < engine->keys.used; i++) {
		if (engine->keys.entries[i].value)
			grant(&engine->keys.entries[i]);
	}
}

/* Is the copy under rights that `qp` no longer gives? */
static bool is_revoked(uint64_t mark, const struct local_qp *qp)
{
	uint32_t qp_num = mark & SOFT_24_BITS;
	uint8_t generation;

	if (qp_num != qp->soft.ibv.qp_num)
		return false;
	if (qp->soft.state == IBV_QPS_RESET || qp->soft.state == IBV_QPS_ERR)
		return true;
	/* A copier that knows the present rights may never stop. */
	generation = (uint8_t)atomic_load(&local_node.segment->generations[qp->gate]);
	return (uint32_t)mark != local_copying(0, qp_num, generation);
}

static bool overlaps(const struct iovec *memory, const struct soft_region *region)
{
	uint64_t start = (uintptr_t)memory->iov_base;

	return start < region->address + region->length &&
	       region->address < start + memory->iov_len;
}

/* Is the peer copying under the key or, without a key, for the QP? */
static bool is_copier(struct local_peer *peer, const struct soft_key *key,
		      const struct local_qp *qp)
{
	uint64_t mark = atomic_load(&peer->in.ring->copying);
	const struct local_lending *lending = &peer->lending;

	local_halves_settle(peer, false);
	local_pull_settle(peer, false);
	if (key)
		return mark >> 32 == key->value ||
		       (lending->qp && overlaps(&lending->memory, &key->region));
	return is_revoked(mark, qp) || lending->qp == qp || peer->pulled_qp == qp;
}

/* A copy is at most a fraction of a millisecond, unless its process is stopped. */
static void await_copiers(struct soft_engine *engine, const struct soft_key *key,
			  const struct local_qp *qp)
{
	uint64_t delay = 10 * VB_MICROSECOND;
	uint32_t at = 0;

	/* Pairs with the fence in direct.h: we see its mark, or it sees what we revoked. */
	vb_fence();
	while (at < local_node.attached_count) {
		struct local_peer *peer = local_node.attached[at++];

		if (!is_copier(peer, key, qp))
			continue;
		local_peer_check_life(peer);
		soft_pause(engine, delay);
		delay = vb_min(2 * delay, 10 * VB_MILLISECOND);
		/* Peers may have come and gone. */
		at = 0;
	}
}

/* `key` is a copy, since the table may move while this waits. */
static void withdraw(struct soft_engine *engine, const struct soft_key *key)
{
	struct local_grant *grant = grant_of(key);
	struct local_heap_block *block = NULL;

	if (grant)
		atomic_store(&grant->key, 0);
	if (key->region.access & SOFT_KEY_SHARED) {
		soft_keys_find(&engine->keys, key->value)->region.access &=
			~(uint32_t)SOFT_KEY_SHARED;
		block = block_of(key);
		block->keys--;
		block->withdrawals++;
	}
	if (grant)
		await_copiers(engine, key, NULL);
	if (block)
		block->withdrawals--;
}

void local_grants_revoke(struct soft_engine *engine, const struct soft_key *key)
{
	withdraw(engine, key);
	if (key->promised && local_node.segment) {
		/* Voids all credits. Sends that have used one land while the key still holds. */
		uint32_t epoch = atomic_fetch_add(&local_node.segment->epoch, 1) + 1;

		local_fence_senders();
		local_progress(true);
		if (epoch % OLDEST_CREDIT == 0)
			local_qps_renew_credits();
	}
}

void local_grants_quiesce(struct soft_qp *qp)
{
	if (qp->type != IBV_QPT_UD && !qp->inherited)
		await_copiers(qp->engine, NULL, local_qp_of(qp));
}

/* Regions that the program has left registered become like any whose memory is unmapped. */
static void withdraw_all(struct soft_engine *engine, const struct local_heap_block *block)
{
	for (uint32_t i = 1; block->keys && i < engine->keys.used; i++) {
		const struct soft_key key = engine->keys.entries[i];

		if (key.value && (key.region.access & SOFT_KEY_SHARED) && block_of(&key) == block)
			withdraw(engine, &key);
	}
}

/* No peer's copy may reach the next owner. Each wait lets other threads register it again. */
static void vacate(struct soft_engine *engine, const struct local_heap_block *block)
{
	withdraw_all(engine, block);
	while (block->keys || block->withdrawals) {
		soft_pause(engine, VB_MILLISECOND);
		withdraw_all(engine, block);
	}
}

void local_grants_unshare(struct soft_engine *engine, void *start)
{
	struct local_heap_block *block = local_heap_find((uintptr_t)start, 1);

	if (block) {
		vacate(engine, block);
		local_heap_give_back(block);
	}
	if (vb_list_empty(&engine->contexts) && !local_node.segment)
		local_heap_close();
}

void local_grants_forked(void)
{
	struct soft_keys *keys = &local_node.engine.keys;

	for (uint32_t i = 1; !local_heap_empty() && i < keys->used; i++) {
		if (keys->entries[i].region.access & SOFT_KEY_SHARED)
			keys->entries[i].region.access &= ~(uint32_t)SOFT_KEY_SHARED;
	}
	local_heap_forked();
}
