/*
 * Memory that peers map, and so copy with no system call. All of it lies in one sparse, sealed
 * file, which goes with the process's hello. Everything here needs the lock.
 */
#ifndef VB_SOFT_LOCAL_HEAP_H
#define VB_SOFT_LOCAL_HEAP_H

#include "common/list.h"
#include "providers/soft/keys.h"

#define LOCAL_HEAP_SIZE (sizeof(void *) == 8 ? 1ULL << 40 : 1ULL << 30)

struct local_heap_block {
	char *start;
	size_t size;
	/* In the file. */
	uint64_t offset;
	/* How many keys with SOFT_KEY_SHARED lie in it. */
	uint32_t keys;
	/* How many withdrawals of such keys are waiting for peers' copies to end. */
	uint32_t withdrawals;
	/* Its contents for a child, during a fork. */
	void *snapshot;
	struct vb_list node;
};

/* The file, which is made at need; or -1, also if the program has closed it. */
int local_heap_file(void);
/* Closes it, unless a block is still in use. */
void local_heap_close(void);

bool local_heap_empty(void);

/* Zeroed pages, or NULL. */
void *local_heap_take(size_t size);
/* The block that holds the whole range, or NULL. */
struct local_heap_block *local_heap_find(uint64_t address, uint64_t length);
/* Ends a block, but leaves its addresses for the caller to unmap. */
void local_heap_give_back(struct local_heap_block *block);

/* The child gets private copies, as of any other memory. */
void local_heap_before_fork(void);
void local_heap_after_fork(void);
void local_heap_forked(void);

/* As much of a peer's heap as has been needed. */
struct local_view {
	/* NULL if it has none. */
	char *start;
	size_t size;
};

void local_view_open(struct local_view *view, int fd);
void local_view_close(struct local_view *view);
char *local_view_widen(struct local_view *view, uint64_t offset, uint32_t length) VB_COLD;

/* Where those bytes of the heap are here, until the next call; or NULL. */
VB_INLINE char *local_view_at(struct local_view *view, uint64_t offset, uint32_t length)
{
	if (vb_likely(offset < view->size && length <= view->size - offset))
		return view->start + offset;
	return local_view_widen(view, offset, length);
}

#endif
