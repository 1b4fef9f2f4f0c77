#include "providers/soft/keys.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/random.h"
#include "providers/soft/context.h"

/* No index is reused until this many are free. */
#define QUARANTINE 256

static uint32_t reuse_index(struct soft_keys *keys)
{
	uint32_t index = keys->first_free;

	keys->first_free = keys->entries[index].next_free;
	keys->free_count--;
	return index;
}

static bool grow(struct soft_keys *keys, uint32_t capacity)
{
	struct soft_key *entries = calloc(capacity, sizeof(*entries));

	if (!entries)
		return false;
	if (keys->used)
		memcpy(entries, keys->entries, keys->used * sizeof(*entries));
	free(keys->entries);
	keys->entries = entries;
	keys->capacity = capacity;
	return true;
}

/* The next index that has not had its turn, or one past the last. */
static uint32_t next_in_order(struct soft_keys *keys)
{
	keys->ordered = vb_max(keys->ordered, 1U);
	while (keys->ordered < keys->used && keys->entries[keys->ordered].value)
		keys->ordered++;
	return keys->ordered;
}

static uint32_t new_index(struct soft_keys *keys)
{
	uint32_t index = keys->ordered;

	if (index >= keys->capacity && !grow(keys, vb_max(2 * keys->capacity, 64U)))
		return 0;
	keys->entries[index] = (struct soft_key){ .turn = (uint16_t)vb_random() };
	keys->ordered++;
	keys->used = vb_max(keys->used, keys->ordered);
	return index;
}

/* 0 if the table is all but full. Only the pages of it that are used are ever committed. */
static uint32_t random_index(struct soft_keys *keys)
{
	for (int tries = 0; tries < 32 && keys->ordered <= SOFT_MAX_MR; tries++) {
		uint32_t index =
			keys->ordered + (uint32_t)(vb_random() % (SOFT_MAX_MR + 1 - keys->ordered));

		if (!keys->entries[index].value) {
			keys->used = vb_max(keys->used, index + 1);
			return index;
		}
	}
	return 0;
}

int soft_keys_add(struct soft_keys *keys, const struct soft_region *region,
		  struct soft_object *owner, uint32_t *value, const char *call)
{
	bool secret = owner->context->device->protocol != SOFT_INFINIBAND;
	bool reuse = next_in_order(keys) > SOFT_MAX_MR || keys->free_count > QUARANTINE;
	struct soft_key *key;
	uint32_t index;

	if (reuse && !keys->free_count)
		return vb_fail(ENOMEM,
			       "%s: this process already has %u MRs and MWs, the most allowed",
			       call, SOFT_MAX_MR);
	if (secret && keys->capacity <= SOFT_MAX_MR && !grow(keys, SOFT_MAX_MR + 1))
		return soft_no_memory(call, sizeof(*key) * (SOFT_MAX_MR + 1));
	index = secret ? random_index(keys) : 0;
	if (!index)
		index = reuse ? reuse_index(keys) : new_index(keys);
	if (!index)
		return soft_no_memory(call, 2 * sizeof(*key) * keys->capacity);
	key = &keys->entries[index];
	if (secret)
		key->turn = (uint16_t)vb_random();
	/* The program chooses a window's tags, so it shares the rest with neither neighbour. */
	else if ((key->region.access | region->access) & SOFT_KEY_WINDOW)
		key->turn |= SOFT_KEY_TAG;
	*key = (struct soft_key){ .region = *region, .owner = owner, .turn = key->turn + 1 };
	key->value = (uint32_t)(key->turn >> 8) << 26 | index << 8 | (key->turn & SOFT_KEY_TAG);
	*value = key->value;
	return 0;
}

void soft_keys_remove(struct soft_keys *keys, uint32_t value)
{
	uint32_t index = soft_key_index(value);

	keys->entries[index].value = 0;
	keys->entries[index].next_free = 0;
	if (index >= keys->ordered)
		return;
	if (keys->free_count++)
		keys->entries[keys->last_free].next_free = index;
	else
		keys->first_free = index;
	keys->last_free = index;
}

void soft_keys_explain(struct soft_engine *engine, const char *what, uint32_t value, uint32_t pd,
		       uint64_t iova, uint64_t length, uint32_t access)
{
	const struct soft_key *key = soft_keys_find(&engine->keys, value);
	bool window = key && (key->region.access & SOFT_KEY_WINDOW);
	const char *noun = window ? "window" : "region";

	if (!key)
		soft_because(engine, "%s 0x%x names no memory region: it is wrong or deregistered",
			     what, value);
	else if (key->region.pd != pd)
		soft_because(engine, "%s 0x%x belongs to PD %u, but the queue to PD %u", what,
			     value, key->region.pd, pd);
	else if (window && !key->region.length)
		soft_because(engine, "%s 0x%x names a window that is not bound", what, value);
	else if ((key->region.access & access) != access)
		soft_because(engine, "the %s of %s 0x%x was %s without %s", noun, what, value,
			     window ? "bound" : "registered",
			     soft_access_name(access & ~key->region.access));
	else
		soft_because(engine,
			     "%" PRIu64 " bytes at 0x%" PRIx64 " are outside the %s of %s 0x%x, "
			     "which is %" PRIu64 " bytes at 0x%" PRIx64,
			     length, iova, noun, what, value, key->region.length, key->region.iova);
}

const char *soft_access_name(uint32_t access)
{
#define NAME(flag)                                                                                 \
	case flag:                                                                                 \
		return #flag
	switch (access & -access) {
		NAME(IBV_ACCESS_REMOTE_WRITE);
		NAME(IBV_ACCESS_REMOTE_READ);
		NAME(IBV_ACCESS_REMOTE_ATOMIC);
		NAME(IBV_ACCESS_MW_BIND);
		NAME(IBV_ACCESS_ON_DEMAND);
		NAME(IBV_ACCESS_FLUSH_GLOBAL);
		NAME(IBV_ACCESS_FLUSH_PERSISTENT);
	default:
		return "IBV_ACCESS_LOCAL_WRITE";
	}
#undef NAME
}
