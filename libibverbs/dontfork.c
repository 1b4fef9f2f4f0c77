/*
 * Fork protection keeps pinned pages out of a child. Without it, the parent's next write to such a
 * page would move the parent to a copy and leave the device with the original. Since Linux 5.12 the
 * kernel gives the child the copy at once, and then, as without any RDMA, nothing here is done.
 */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "libibverbs/core.h"
#include "libibverbs/forking.h"
#include "libibverbs/range_counts.h"
#include "libibverbs/undeclared.h"
#include "libibverbs/uverbs/scan.h"

/* The program's wish is settled by ibv_fork_init() or by the first registration. */
enum {
	UNSETTLED,
	WANTED,
	NOT_WANTED
};

/* What the kernel does with pinned pages. */
enum {
	UNASKED,
	COPIES,
	SHARES
};

static atomic_int wish;
static atomic_int kernel;
static atomic_bool has_protected;

/* Covers the counts, and keeps the kernel's marks in step with them. */
static pthread_mutex_t counts_lock = PTHREAD_MUTEX_INITIALIZER;
static struct vb_range_counts counts;

static void lock_counts(void)
{
	pthread_mutex_lock(&counts_lock);
}

static void unlock_counts(void)
{
	pthread_mutex_unlock(&counts_lock);
}

/* A child has none of the counted pages. */
static void forget_counts(void)
{
	counts.length = 0;
	unlock_counts();
}

static struct vb_fork_watcher fork_watcher = {
	.before = lock_counts,
	.in_parent = unlock_counts,
	.in_child = forget_counts,
};

/* "No RDMA" is not remembered, since a driver may yet be loaded. */
static bool is_needed(void)
{
	bool copies;

	if (kernel != UNASKED)
		return kernel == SHARES;
	if (!vb_kernel_has_rdma())
		return false;
	if (!vb_is_shortage(vb_netlink_copies_on_fork(&copies)))
		kernel = copies ? COPIES : SHARES;
	return !copies;
}

/* Any value counts, as in rdma-core. */
static int wish_of_environment(void)
{
	return getenv("RDMAV_FORK_SAFE") || getenv("IBV_FORK_SAFE") ? WANTED : NOT_WANTED;
}

static int settle(int proposal)
{
	int earlier = UNSETTLED;

	return atomic_compare_exchange_strong(&wish, &earlier, proposal) ? proposal : earlier;
}

static bool settles_as_wanted(void)
{
	return (wish ?: settle(wish_of_environment())) == WANTED;
}

int ibv_fork_init(void)
{
	if (settle(WANTED) == WANTED || !is_needed())
		return 0;
	return vb_as_errno(vb_fail(EINVAL, "ibv_fork_init: too late: memory has been registered "
					   "already; call it first, or set RDMAV_FORK_SAFE=1"));
}

enum ibv_fork_status ibv_is_fork_initialized(void)
{
	if (!is_needed())
		return IBV_FORK_UNNEEDED;
	return (wish ?: wish_of_environment()) == WANTED ? IBV_FORK_ENABLED : IBV_FORK_DISABLED;
}

/* Sets sizes[i] to the page size at addresses[i], where that is mapped. */
static int read_page_sizes(const char *call, const uintptr_t addresses[2], uintptr_t sizes[2])
{
	FILE *smaps = fopen("/proc/self/smaps", "rce");
	struct vb_range mapping = { 0 };
	size_t capacity = 0;
	char *line = NULL;

	if (!smaps)
		return vb_fail(errno, "%s: RDMAV_HUGEPAGES_SAFE needs /proc/self/smaps: %m", call);
	while (mapping.start <= addresses[1] && getline(&line, &capacity, smaps) > 0) {
		static const char label[] = "KernelPageSize:";
		char *end;
		uintptr_t number = strtoul(line, &end, 16);

		if (*end == '-')
			mapping = (struct vb_range){ number, strtoul(end + 1, NULL, 16) };
		if (strncmp(line, label, strlen(label)) != 0)
			continue;
		for (int i = 0; i < 2; i++) {
			if (mapping.start <= addresses[i] && addresses[i] < mapping.end)
				sizes[i] = strtoul(line + strlen(label), NULL, 10) * 1024;
		}
	}
	free(line);
	fclose(smaps);
	return 0;
}

static int find_pages(const char *call, void *base, size_t size, struct vb_range *pages)
{
	uintptr_t ends[2] = { (uintptr_t)base, (uintptr_t)base + (size - 1) };
	uintptr_t sizes[2] = { getpagesize(), getpagesize() };
	int error = getenv("RDMAV_HUGEPAGES_SAFE") ? read_page_sizes(call, ends, sizes) : 0;

	*pages = (struct vb_range){ ends[0] & ~(sizes[0] - 1), (ends[1] | (sizes[1] - 1)) + 1 };
	if (ends[1] < ends[0] || !pages->end)
		return vb_fail(EINVAL, "%s: %zu bytes at %p pass the end of memory", call, size,
			       base);
	return error;
}

static int advise(struct vb_range pages, int advice)
{
	return madvise((void *)pages.start, pages.end - pages.start, advice) ? errno : 0;
}

/* Gives back to children the pages whose count is 0. Some may have been unmapped by now. */
static int release_uncounted(struct vb_range rest)
{
	struct vb_range piece;
	int first_error = 0;

	while (rest.start < rest.end) {
		int error = vb_range_counts_next(&counts, &rest, &piece)
				    ? 0
				    : advise(piece, MADV_DOFORK);

		if (!first_error && error != ENOMEM)
			first_error = error;
	}
	return first_error;
}

/* Counted pages are marked again, since the program may have mapped new ones in their place. */
static int protect(const char *call, struct vb_range pages)
{
	int error = advise(pages, MADV_DONTFORK);

	if (!error) {
		vb_range_counts_add(&counts, pages, 1);
		return 0;
	}
	release_uncounted(pages);
	errno = error;
	return vb_fail(error, "%s: cannot keep 0x%" PRIxPTR "-0x%" PRIxPTR " from children: %m%s",
		       call, pages.start, pages.end,
		       error == ENOMEM	 ? "; is all of it mapped?"
		       : error == EINVAL ? "; huge pages need RDMAV_HUGEPAGES_SAFE=1"
					 : "");
}

static int unprotect(const char *call, struct vb_range pages)
{
	vb_range_counts_add(&counts, pages, -1);
	errno = release_uncounted(pages);
	if (!errno)
		return 0;
	return vb_fail(errno, "%s: cannot give 0x%" PRIxPTR "-0x%" PRIxPTR " back to children: %m",
		       call, pages.start, pages.end);
}

static int change_range(const char *call, int (*change)(const char *, struct vb_range), void *base,
			size_t size)
{
	struct vb_range pages;
	int error;

	/* NULL starts an implicit on-demand region, which pins nothing. */
	if (!base || !size)
		return 0;
	error = find_pages(call, base, size, &pages);
	if (error)
		return error;
	vb_watch_forks(&fork_watcher);
	lock_counts();
	if (vb_range_counts_reserve(&counts))
		error = vb_fail(ENOMEM, "%s: out of memory", call);
	else
		error = change(call, pages);
	unlock_counts();
	return error;
}

int ibv_dontfork_range(void *base, size_t size)
{
	if (!settles_as_wanted() || !is_needed())
		return 0;
	has_protected = true;
	return vb_as_minus_one(change_range(__func__, protect, base, size));
}

int ibv_dofork_range(void *base, size_t size)
{
	if (!settles_as_wanted() || !has_protected)
		return 0;
	return vb_as_minus_one(change_range(__func__, unprotect, base, size));
}
