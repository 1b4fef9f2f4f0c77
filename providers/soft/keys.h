/*
 * Memory keys. A key is a table index between two bit fields that change whenever the index is
 * reused, and indexes are reused oldest first, so a stale key stays invalid for millions of
 * registrations, or for thousands of windows.
 *
 * On a network device the whole key is random instead, index and all, since strangers may guess.
 */
#ifndef VB_SOFT_KEYS_H
#define VB_SOFT_KEYS_H

#include <infiniband/verbs.h>
#include <stdbool.h>

#include "common/compiler.h"
#include "providers/soft/capacity.h"

/* The part of a window's key that a bind sets. */
#define SOFT_KEY_TAG 0xffU

/* Bits of a region's `access` that enum ibv_access_flags leaves free. */
enum soft_key_kind {
	/* Memory that an lkey may simply touch: neither of the others, nor on demand. */
	SOFT_KEY_PLAIN = 1 << 16,
	SOFT_KEY_WINDOW = 1 << 17,
	SOFT_KEY_NULL = 1 << 18,
	/* Plain memory that the link gave, which peers map, and which cannot be missing. */
	SOFT_KEY_SHARED = 1 << 19,
};

/* What a key grants. Requests name bytes from `iova`; they are at `address` in the process. */
struct soft_region {
	uint64_t iova;
	uint64_t length;
	uint64_t address;
	uint32_t pd;
	uint32_t access;
};

struct soft_key {
	struct soft_region region;
	struct soft_object *owner;
	/* 0 while the entry is free. */
	uint32_t value;
	uint32_t next_free;
	/* For a bound window of type 2, the number of the QP that it is for; or 0. */
	uint32_t tied_to;
	uint16_t turn;
	/* A link has vouched for a receive in this region. */
	bool promised;
	/* It is being deregistered: it still works, but nothing more may be promised of it. */
	bool dying;
};

struct soft_keys {
	/* Moves when the table grows. Entry 0 is never used. */
	struct soft_key *entries;
	/* Entries below `used` can be read. Those below `ordered` are used or on the free list. */
	uint32_t used;
	uint32_t ordered;
	uint32_t capacity;
	uint32_t first_free, last_free, free_count;
};

struct soft_engine;

/* A failure is explained in the name of `call`. */
int soft_keys_add(struct soft_keys *keys, const struct soft_region *region,
		  struct soft_object *owner, uint32_t *value, const char *call);
void soft_keys_remove(struct soft_keys *keys, uint32_t value);

/* Sets the engine's cause to why soft_keys_check() refused. `what` is "lkey" or "rkey". */
void soft_keys_explain(struct soft_engine *engine, const char *what, uint32_t value, uint32_t pd,
		       uint64_t iova, uint64_t length, uint32_t access) VB_COLD;

/* The name of the lowest of these access flags. */
const char *soft_access_name(uint32_t access);

static inline uint32_t soft_key_index(uint32_t value)
{
	return (value >> 8) & SOFT_MAX_MR;
}

VB_INLINE bool soft_region_holds(const struct soft_region *region, uint64_t iova, uint64_t length)
{
	uint64_t offset = iova - region->iova;

	return offset <= region->length && length <= region->length - offset;
}

VB_INLINE bool soft_region_grants(const struct soft_region *region, uint32_t pd, uint64_t iova,
				  uint64_t length, uint32_t access)
{
	return region->pd == pd && (region->access & access) == access &&
	       soft_region_holds(region, iova, length);
}

VB_INLINE void *soft_region_at(const struct soft_region *region, uint64_t iova)
{
	return (void *)(uintptr_t)(region->address + (iova - region->iova));
}

VB_INLINE struct soft_key *soft_keys_find(const struct soft_keys *keys, uint32_t value)
{
	uint32_t index = soft_key_index(value);

	if (vb_unlikely(!index || index >= keys->used || keys->entries[index].value != value))
		return NULL;
	return &keys->entries[index];
}

/* The entry that grants this access, or NULL. */
VB_INLINE struct soft_key *soft_keys_check(const struct soft_keys *keys, uint32_t value,
					   uint32_t pd, uint64_t iova, uint64_t length,
					   uint32_t access)
{
	struct soft_key *key = soft_keys_find(keys, value);

	if (vb_unlikely(!key || !soft_region_grants(&key->region, pd, iova, length, access)))
		return NULL;
	return key;
}

/* Enough of a check for a key that has just passed one for the same PD and access. */
VB_INLINE bool soft_key_holds(const struct soft_key *key, const struct ibv_sge *sge)
{
	return key->value == sge->lkey && soft_region_holds(&key->region, sge->addr, sge->length);
}

#endif
