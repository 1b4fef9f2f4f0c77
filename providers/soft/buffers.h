/* The local memory of a request: its scatter-gather list, checked and turned into addresses. */
#ifndef VB_SOFT_BUFFERS_H
#define VB_SOFT_BUFFERS_H

#include <sys/uio.h>

#include "common/copy.h"
#include "providers/soft/engine.h"

/* The most that may be mapped at once and then touched. The null MR has no more behind it. */
#define SOFT_MOST_MAPPED (1024U * 1024)

struct soft_buffers {
	int count;
	/* Two spare, for soft_buffers_split_tail(). */
	struct iovec parts[SOFT_MAX_SGE + 2];
};

/* Strings on x86 are stored in order, one after another; elsewhere only a barrier orders them. */
#if defined(__x86_64__) || defined(__i386__)
#define SOFT_PARTS_LAND_IN_ORDER true
#else
#define SOFT_PARTS_LAND_IN_ORDER false
#endif

static inline size_t soft_parts_size(const struct iovec *parts, int count)
{
	size_t length = 0;

	for (int i = 0; i < count; i++)
		length += parts[i].iov_len;
	return length;
}

bool soft_buffers_map_list(struct soft_engine *engine, struct soft_buffers *buffers, uint32_t pd,
			   const struct ibv_sge *sge, uint64_t offset, uint32_t length,
			   uint32_t access);

/*
 * Maps `length` bytes from `offset` in a list that has that many. Like an adapter, it checks only
 * the entries that it uses. False, with the engine's cause set, if a key refuses.
 */
VB_INLINE bool soft_buffers_map(struct soft_engine *engine, struct soft_buffers *buffers,
				uint32_t pd, const struct ibv_sge *sge, uint64_t offset,
				uint32_t length, uint32_t access)
{
	if (vb_likely(length && offset + length <= sge->length)) {
		const struct soft_key *key =
			soft_keys_check(&engine->keys, sge->lkey, pd, sge->addr, sge->length,
					access | SOFT_KEY_PLAIN);

		if (vb_likely(key)) {
			buffers->count = 1;
			buffers->parts[0].iov_base =
				soft_region_at(&key->region, sge->addr + offset);
			buffers->parts[0].iov_len = length;
			return true;
		}
	}
	return soft_buffers_map_list(engine, buffers, pd, sge, offset, length, access);
}

VB_INLINE void soft_buffers_gather(const struct soft_buffers *buffers, void *to)
{
	char *out = to;

	for (int i = 0; i < buffers->count; i++) {
		vb_copy(out, buffers->parts[i].iov_base, buffers->parts[i].iov_len);
		out += buffers->parts[i].iov_len;
	}
}

VB_INLINE void soft_buffers_scatter(const struct soft_buffers *buffers, const void *from)
{
	const char *in = from;

	for (int i = 0; i < buffers->count; i++) {
		vb_copy(buffers->parts[i].iov_base, in, buffers->parts[i].iov_len);
		in += buffers->parts[i].iov_len;
	}
}

/* The size of the aligned word that ends at `end`. */
static inline size_t soft_tail_length(uintptr_t end)
{
	return (end | 8) & -(end | 8);
}

/*
 * Programs spin on the end of a write, so that must land last. This gives it parts of its own, for
 * the kernel to copy. `end` is the address just past the write in the target, and `source` the last
 * part of its data.
 */
void soft_buffers_split_tail(struct soft_buffers *buffers, uintptr_t end, struct iovec source);

/* An adapter's accesses, whose ordering with the program's own a race detector cannot see. */
#define SOFT_UNWATCHED __attribute__((no_sanitize("thread")))

/* For memory that cannot be missing. The last word of a store lands last, whole and once. */
void soft_store_tail_last(char *to, const struct iovec *parts, size_t length);
void soft_load(const struct iovec *parts, int count, const char *from);

VB_INLINE void soft_store(char *to, const void *from, size_t length)
{
#ifndef __SANITIZE_THREAD__
	if (length == sizeof(uint64_t) && !((uintptr_t)to % sizeof(uint64_t))) {
		uint64_t word;

		memcpy(&word, from, sizeof(word));
		__atomic_store_n((uint64_t *)to, word, __ATOMIC_RELEASE);
		return;
	}
#endif
	soft_store_tail_last(to, &(struct iovec){ (void *)from, length }, length);
}

#endif
