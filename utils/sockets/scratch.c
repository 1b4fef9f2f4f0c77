#include "utils/sockets/scratch.h"

#include <pthread.h>
#include <sys/mman.h>

#include "common/compiler.h"

#define LEAST_SIZE ((size_t)16 * 1024)

static __thread struct area {
	void *start;
	size_t size;
} areas[SCRATCHES];

static pthread_key_t key;

static void release(struct area *area)
{
	struct area old = *area;

	*area = (struct area){ 0 };
	if (old.start)
		munmap(old.start, old.size);
}

static void release_all(void *unused VB_UNUSED)
{
	for (int which = 0; which < SCRATCHES; which++)
		release(&areas[which]);
}

/* At load, since glibc allocates for a thread's use of any key after the first 32. */
__attribute__((constructor)) static void make_key(void)
{
	pthread_key_create(&key, release_all);
}

void *scratch_take(enum scratch which, size_t size)
{
	struct area *area = &areas[which];
	void *start;

	if (size <= area->size)
		return area->start;
	size = vb_max(2 * size, LEAST_SIZE);
	start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (start == MAP_FAILED)
		return NULL;
	release(area);
	*area = (struct area){ start, size };
	pthread_setspecific(key, areas);
	return start;
}
