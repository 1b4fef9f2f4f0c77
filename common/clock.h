/* The clock that every deadline uses, and its units. */
#ifndef VB_COMMON_CLOCK_H
#define VB_COMMON_CLOCK_H

#include <stdint.h>
#include <sys/time.h>
#include <time.h>

#define VB_MICROSECOND 1000ULL
#define VB_MILLISECOND 1000000ULL
#define VB_SECOND 1000000000ULL
#define VB_NEVER UINT64_MAX

/* Monotonic nanoseconds. */
static inline uint64_t vb_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * VB_SECOND + (uint64_t)now.tv_nsec;
}

static inline struct timespec vb_timespec(uint64_t nanoseconds)
{
	return (struct timespec){ (time_t)(nanoseconds / VB_SECOND),
				  (long)(nanoseconds % VB_SECOND) };
}

static inline struct timeval vb_timeval(uint64_t nanoseconds)
{
	return (struct timeval){ (time_t)(nanoseconds / VB_SECOND),
				 (suseconds_t)(nanoseconds % VB_SECOND / VB_MICROSECOND) };
}

#endif
