#include "holdings.h"

#include <dirent.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/lib/peer.h"

#define SLOTS 1024

/* No lock, since a fork may come at any time. Inverted, so that a leak checker sees no pointer. */
static _Atomic long blocks[SLOTS];
static _Atomic site_t sites[SLOTS];
static _Atomic unsigned births[SLOTS], born;
static _Atomic long pages;

static struct {
	size_t count;
	site_t sites[4];
} * excused;

static int replace(long old, long new)
{
	size_t first = (size_t)(old | new) / 16;

	for (size_t i = first; i < first + SLOTS; i++) {
		long expected = old;

		if (blocks[i % SLOTS] == old &&
		    atomic_compare_exchange_strong(&blocks[i % SLOTS], &expected, new))
			return (int)(i % SLOTS);
	}
	return -1;
}

static void add_block(long address, site_t site)
{
	int slot;

	if (!address)
		return;
	slot = replace(0, ~address);
	if (slot < 0)
		peer_fail("the libraries hold more than %d blocks", SLOTS);
	sites[slot] = site;
	births[slot] = ++born;
}

void holdings_prepare(void)
{
	excused = mmap(NULL, sizeof(*excused), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		       -1, 0);
	if (excused == MAP_FAILED)
		peer_fail("mmap: %m");
}

void holdings_excuse_newest(void)
{
	size_t newest = 0;

	for (size_t i = 0; i < SLOTS; i++) {
		if (blocks[i] && (!blocks[newest] || births[i] > births[newest]))
			newest = i;
	}
	excused->sites[excused->count++] = sites[newest];
}

static bool counts(size_t slot)
{
	for (size_t i = 0; i < excused->count; i++) {
		if (sites[slot] == excused->sites[i])
			return false;
	}
	return blocks[slot];
}

static long pages_of(long bytes)
{
	return (bytes + getpagesize() - 1) / getpagesize();
}

void holdings_release(enum function function, const long *arguments)
{
	switch (function) {
	case CALL_free:
	case CALL_realloc:
	case CALL_reallocarray:
	case CALL_freeifaddrs:
	case CALL_freeaddrinfo:
	case CALL_if_freenameindex:
		if (arguments[0])
			replace(~arguments[0], 0);
		break;
	default:
		break;
	}
}

void holdings_acquire(enum function function, const long *arguments, long result, site_t site)
{
	switch (function) {
	case CALL_malloc:
	case CALL_calloc:
	case CALL_realloc:
	case CALL_reallocarray:
	case CALL_aligned_alloc:
	case CALL_strdup:
	case CALL_strndup:
	case CALL_if_nameindex:
		add_block(result, site);
		break;
	case CALL_realpath:
		add_block(arguments[1] ? 0 : result, site);
		break;
	case CALL_getifaddrs:
		add_block((int)result ? 0 : *(const long *)arguments[0], site);
		break;
	case CALL_getaddrinfo:
		add_block((int)result ? 0 : *(const long *)arguments[3], site);
		break;
	case CALL_mmap:
	case CALL_mmap64:
		if (result != -1 && !(arguments[3] & MAP_FIXED))
			pages += pages_of(arguments[1]);
		break;
	case CALL_mremap:
		if (result != -1)
			pages += (arguments[3] & MREMAP_FIXED ? 0 : pages_of(arguments[2])) -
				 pages_of(arguments[1]);
		break;
	case CALL_munmap:
		if (!(int)result)
			pages -= pages_of(arguments[1]);
		break;
	default:
		break;
	}
}

static long count_entries(const char *path)
{
	DIR *directory = opendir(path);
	long count = 0;

	if (!directory && errno == ENOENT)
		return 0;
	if (!directory)
		peer_fail("cannot list %s: %m", path);
	for (const struct dirent *entry; (entry = readdir(directory));)
		count += entry->d_name[0] != '.';
	closedir(directory);
	return count;
}

struct holdings holdings_now(void)
{
	struct holdings now = {
		.pages = pages,
		.descriptors = count_entries("/proc/self/fd"),
		.threads = count_entries("/proc/self/task"),
		.files = count_entries(getenv("VERBENA_FABRIC") ?: ""),
	};

	for (size_t i = 0; i < SLOTS; i++)
		now.blocks += counts(i);
	return now;
}

bool holdings_within(struct holdings holdings, struct holdings bound)
{
	return holdings.blocks <= bound.blocks && holdings.pages <= bound.pages &&
	       holdings.descriptors <= bound.descriptors && holdings.threads <= bound.threads &&
	       holdings.files <= bound.files;
}

void holdings_print(const char *title, struct holdings holdings)
{
	printf("%s: %ld blocks, %ld pages, %ld descriptors, %ld threads, %ld files in the fabric\n",
	       title, holdings.blocks, holdings.pages, holdings.descriptors, holdings.threads,
	       holdings.files);
}

void holdings_print_blocks(void)
{
	printf("blocks from:");
	for (size_t i = 0; i < SLOTS; i++) {
		if (counts(i))
			printf(" %s", site_name(sites[i]));
	}
	printf("\n");
}
