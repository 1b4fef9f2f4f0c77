#include "providers/soft/local/heap.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "providers/soft/local/shared_memory.h"

#define READ_WRITE (PROT_READ | PROT_WRITE)
#define ORDERS 64

/* A block has a power of two of the file to itself. Only its own pages are ever committed. */
static struct {
	int fd;
	dev_t device;
	ino_t inode;
	uint64_t top;
	/* The blocks in use, and the same as a tree by address. */
	struct vb_list used;
	void *tree;
	/* Blocks that have ended, by order. The lists are valid while `fd` is. */
	struct vb_list spare[ORDERS];
} heap = { .fd = -1, .used = VB_LIST_INIT(heap.used) };

static int order_of(size_t size)
{
	return ORDERS - __builtin_clzll(size - 1);
}

/* Ranges that overlap are equal. */
static int compare(const void *one, const void *other)
{
	const struct local_heap_block *a = one, *b = other;

	if ((uintptr_t)a->start < (uintptr_t)b->start)
		return (uintptr_t)b->start - (uintptr_t)a->start < a->size ? 0 : -1;
	return (uintptr_t)a->start - (uintptr_t)b->start < b->size ? 0 : 1;
}

/* Blocks outlive contexts, so a daemon may have closed the file, and its number be another's. */
static bool has_file(void)
{
	struct stat status;

	if (fstat(heap.fd, &status))
		return errno != EBADF;
	return status.st_dev == heap.device && status.st_ino == heap.inode;
}

int local_heap_file(void)
{
	struct stat status;

	if (heap.fd >= 0)
		return has_file() ? heap.fd : -1;
	heap.fd = local_shared_file(LOCAL_HEAP_SIZE);
	if (heap.fd < 0 || fstat(heap.fd, &status)) {
		vb_fd_close(&heap.fd);
		return -1;
	}
	heap.device = status.st_dev;
	heap.inode = status.st_ino;
	heap.top = 0;
	for (int order = 0; order < ORDERS; order++)
		vb_list_init(&heap.spare[order]);
	return heap.fd;
}

bool local_heap_empty(void)
{
	return vb_list_empty(&heap.used);
}

void local_heap_close(void)
{
	struct local_heap_block *block, *next;

	if (heap.fd < 0 || !local_heap_empty())
		return;
	for (int order = 0; order < ORDERS; order++) {
		vb_list_for_each_safe(block, next, &heap.spare[order], node)
			free(block);
	}
	if (has_file())
		close(heap.fd);
	heap.fd = -1;
}

/* A block on the spare list of its order, or NULL. */
static struct local_heap_block *find_spare(int order)
{
	struct local_heap_block *block;

	if (!vb_list_empty(&heap.spare[order]))
		return vb_list_first(&heap.spare[order], struct local_heap_block, node);
	block = 1ULL << order <= LOCAL_HEAP_SIZE - heap.top ? calloc(1, sizeof(*block)) : NULL;
	if (!block)
		return NULL;
	block->offset = heap.top;
	heap.top += 1ULL << order;
	vb_list_append(&heap.spare[order], &block->node);
	return block;
}

void *local_heap_take(size_t size)
{
	struct local_heap_block *block, **entry;

	if (size > LOCAL_HEAP_SIZE || local_heap_file() < 0)
		return NULL;
	size = VB_ALIGN_UP(size, (size_t)getpagesize());
	block = find_spare(order_of(size));
	if (!block)
		return NULL;
	block->size = size;
	/* Private memory first: only that is refused when the machine could never supply it. */
	block->start = mmap(NULL, size, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (block->start == MAP_FAILED)
		return NULL;
	entry = mmap(block->start, size, READ_WRITE, MAP_SHARED | MAP_FIXED, heap.fd,
		     (off_t)block->offset) == MAP_FAILED
			? NULL
			: tsearch(block, &heap.tree, compare);
	/* Another is there if the program has unmapped that one itself. */
	if (!entry || *entry != block) {
		munmap(block->start, size);
		return NULL;
	}
	vb_list_remove(&block->node);
	vb_list_append(&heap.used, &block->node);
	return block->start;
}

struct local_heap_block *local_heap_find(uint64_t address, uint64_t length)
{
	const struct local_heap_block first_byte = { .start = (char *)(uintptr_t)address,
						     .size = 1 };
	struct local_heap_block **found = tfind(&first_byte, &heap.tree, compare);

	if (!found || length > (*found)->size - (address - (uintptr_t)(*found)->start))
		return NULL;
	return *found;
}

static void retire(struct local_heap_block *block)
{
	tdelete(block, &heap.tree, compare);
	vb_list_remove(&block->node);
}

void local_heap_give_back(struct local_heap_block *block)
{
	retire(block);
	/* Locked pages cannot be removed. A sanitizer's munlock() does nothing. */
	syscall(SYS_munlock, block->start, block->size);
	/* Unless its pages have gone, the next owner would not find zeros. */
	if (madvise(block->start, block->size, MADV_REMOVE))
		free(block);
	else
		vb_list_append(&heap.spare[order_of(block->size)], &block->node);
}

/* Only the pages that exist: reading the others would commit them. */
static bool copy_contents(const struct local_heap_block *block, char *to)
{
	off_t start = (off_t)block->offset, end = start + (off_t)block->size;

	for (off_t at = start; at < end;) {
		off_t data = lseek(heap.fd, at, SEEK_DATA);
		ssize_t copied;

		if (data < 0 || data >= end)
			return data >= 0 || errno == ENXIO;
		/* A megabyte at a time, since the search for a hole would not stop at `end`. */
		copied = pread(heap.fd, to + (data - start),
			       (size_t)vb_min(end - data, (off_t)1 << 20), data);
		if (copied <= 0)
			return false;
		at = data + copied;
	}
	return true;
}

void local_heap_before_fork(void)
{
	struct local_heap_block *block;
	int saved_errno = errno;

	vb_list_for_each(block, &heap.used, node) {
		void *copy =
			mmap(NULL, block->size, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (copy != MAP_FAILED && !(has_file() && copy_contents(block, copy)))
			memcpy(copy, block->start, block->size);
		block->snapshot = copy;
	}
	errno = saved_errno;
}

/* Without a snapshot it may see the parent's later stores, but the parent never sees its own. */
static void make_private(const struct local_heap_block *block)
{
	if (block->snapshot != MAP_FAILED &&
	    mremap(block->snapshot, block->size, block->size, MREMAP_MAYMOVE | MREMAP_FIXED,
		   block->start) != MAP_FAILED)
		return;
	if (has_file())
		(void)mmap(block->start, block->size, READ_WRITE, MAP_PRIVATE | MAP_FIXED, heap.fd,
			   (off_t)block->offset);
}

void local_heap_after_fork(void)
{
	struct local_heap_block *block;

	vb_list_for_each(block, &heap.used, node) {
		if (block->snapshot != MAP_FAILED)
			munmap(block->snapshot, block->size);
	}
}

void local_heap_forked(void)
{
	struct local_heap_block *block, *next;

	vb_list_for_each_safe(block, next, &heap.used, node) {
		make_private(block);
		retire(block);
		free(block);
	}
	local_heap_close();
}

void local_view_open(struct local_view *view, int fd)
{
	view->start = local_shared_map_dense(fd, LOCAL_HEAP_SIZE, (size_t)getpagesize());
	view->size = view->start ? (size_t)getpagesize() : 0;
}

void local_view_close(struct local_view *view)
{
	local_shared_unmap(view->start, view->size);
}

char *local_view_widen(struct local_view *view, uint64_t offset, uint32_t length)
{
	size_t size;
	void *wider;

	if (!view->start || offset >= LOCAL_HEAP_SIZE || length > LOCAL_HEAP_SIZE - offset)
		return NULL;
	size = (size_t)1 << order_of((size_t)offset + vb_max(length, 1U));
	/* After mlockall(), growing would commit every page of the peer's, used or not. */
	syscall(SYS_munlock, view->start, view->size);
	wider = mremap(view->start, view->size, size, MREMAP_MAYMOVE);
	if (wider == MAP_FAILED)
		return NULL;
	*view = (struct local_view){ wider, size };
	return view->start + offset;
}
