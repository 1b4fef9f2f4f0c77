/* Ordering between CPUs that acquire and release do not give. */
#ifndef VB_COMMON_BARRIER_H
#define VB_COMMON_BARRIER_H

#include "common/compiler.h"

/* Earlier stores are visible to other CPUs before later loads are made. */
VB_INLINE void vb_fence(void)
{
#if defined(__x86_64__)
	/*
	 * Cheaper than mfence, which also waits for what only device memory needs. The far end of
	 * the red zone is seldom in use, and Valgrind reports any access beyond it.
	 */
	__asm__ volatile("lock; addl $0, -128(%%rsp)" ::: "memory", "cc");
#else
	__sync_synchronize();
#endif
}

/* Fetches a cache line that is about to be written. */
VB_INLINE void vb_prefetch_for_write(const void *address)
{
#if defined(__x86_64__)
	__asm__("prefetchw %0" ::"m"(*(const char *)address));
#else
	__builtin_prefetch(address, 1);
#endif
}

#endif
