#include "providers/soft/buffers.h"

#include "providers/soft/paging.h"

/* The null MR's memory, committed as it is used. Nothing writes the one or reads the other. */
static char zeros[SOFT_MOST_MAPPED], sink[SOFT_MOST_MAPPED];

/* Finds an entry's bytes from `offset`, as many as `part` says. */
static bool map_entry(struct soft_engine *engine, uint32_t pd, const struct ibv_sge *sge,
		      uint64_t offset, uint32_t access, struct iovec *part)
{
	const struct soft_key *key = soft_keys_find(&engine->keys, sge->lkey);

	if (key && (key->region.access & SOFT_KEY_WINDOW)) {
		soft_because(engine, "lkey 0x%x is a window's key, which only a peer can use",
			     sge->lkey);
		return false;
	}
	if (key && (key->region.access & SOFT_KEY_NULL) && key->region.pd == pd) {
		part->iov_base = access ? sink : zeros;
		return true;
	}
	if (!key || !soft_region_grants(&key->region, pd, sge->addr, sge->length, access)) {
		soft_keys_explain(engine, "lkey", sge->lkey, pd, sge->addr, sge->length, access);
		return false;
	}
	part->iov_base = soft_region_at(&key->region, sge->addr + offset);
	return (key->region.access & SOFT_KEY_PLAIN) ||
	       soft_paging_fault_in(engine, key, part->iov_base, part->iov_len, access);
}

bool soft_buffers_map_list(struct soft_engine *engine, struct soft_buffers *buffers, uint32_t pd,
			   const struct ibv_sge *sge, uint64_t offset, uint32_t length,
			   uint32_t access)
{
	buffers->count = 0;
	for (unsigned int i = 0; length; i++) {
		struct iovec *part;

		if (offset >= sge[i].length) {
			offset -= sge[i].length;
			continue;
		}
		part = &buffers->parts[buffers->count++];
		part->iov_len = vb_min(sge[i].length - offset, (uint64_t)length);
		if (!map_entry(engine, pd, &sge[i], offset, access, part)) {
			soft_because(engine, "sg_list[%u]: %s", i, engine->cause);
			return false;
		}
		length -= part->iov_len;
		offset = 0;
	}
	return true;
}

static void split_last(struct soft_buffers *buffers, size_t length)
{
	struct iovec *last = &buffers->parts[buffers->count++ - 1];

	last->iov_len -= length;
	last[1] = (struct iovec){ (char *)last->iov_base + last->iov_len, length };
}

/*
 * Linux copies with `rep movsb`, which on Intel's Ice Lake stores a word twice, and so can undo the
 * answer of a program that overwrites its flag at once. Only a single byte is stored once. So a
 * word lands whole if it is a counter, whose top byte is 0; otherwise the flag is its last byte.
 */
static bool ends_in_marker(struct iovec source, size_t tail)
{
	const uint8_t *end = (const uint8_t *)source.iov_base + source.iov_len;
	uint64_t word = 0;

	if (!SOFT_PARTS_LAND_IN_ORDER || tail == 1)
		return false;
	if (source.iov_len < tail)
		return true;
	memcpy(&word, end - tail, tail);
	return end[-1] || !word;
}

void soft_buffers_split_tail(struct soft_buffers *buffers, uintptr_t end, struct iovec source)
{
	size_t tail = soft_tail_length(end);

	if (buffers->parts[buffers->count - 1].iov_len <= tail)
		return;
	split_last(buffers, tail);
	if (ends_in_marker(source, tail))
		split_last(buffers, 1);
}

/* memcpy(), which the race detector would watch even here. */
SOFT_UNWATCHED static void move(char *to, const char *from, size_t length)
{
#ifdef __SANITIZE_THREAD__
	for (volatile char *out = to; length; length--)
		*out++ = *from++;
#else
	vb_copy(to, from, length);
#endif
}

SOFT_UNWATCHED static void store_word(char *to, const char *from, size_t size)
{
	union {
		uint64_t u64;
		uint32_t u32;
		uint16_t u16;
	} word;

	if (size == 8) {
		memcpy(&word, from, 8);
		__atomic_store_n((uint64_t *)to, word.u64, __ATOMIC_RELEASE);
	} else if (size == 4) {
		memcpy(&word, from, 4);
		__atomic_store_n((uint32_t *)to, word.u32, __ATOMIC_RELEASE);
	} else if (size == 2) {
		memcpy(&word, from, 2);
		__atomic_store_n((uint16_t *)to, word.u16, __ATOMIC_RELEASE);
	} else {
		__atomic_store_n(to, *from, __ATOMIC_RELEASE);
	}
}

SOFT_UNWATCHED void soft_store_tail_last(char *to, const struct iovec *parts, size_t length)
{
	size_t tail = soft_tail_length((uintptr_t)to + length), body;
	char word[8];

	while (tail > length)
		tail /= 2;
	body = length - tail;
	for (size_t at = 0; at < length; at += parts++->iov_len) {
		size_t early = at < body ? vb_min(parts->iov_len, body - at) : 0;

		move(to + at, parts->iov_base, early);
		if (early < parts->iov_len)
			move(word + (at + early - body), (char *)parts->iov_base + early,
			     parts->iov_len - early);
	}
	store_word(to + body, word, tail);
}

void soft_load(const struct iovec *parts, int count, const char *from)
{
	for (int i = 0; i < count; from += parts[i++].iov_len)
		move(parts[i].iov_base, from, parts[i].iov_len);
}
