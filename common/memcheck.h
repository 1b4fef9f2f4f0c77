/* Valgrind's memcheck takes bytes that a cross-process copy has stored for uninitialised. */
#ifndef VB_COMMON_MEMCHECK_H
#define VB_COMMON_MEMCHECK_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* By the library that it preloads, so that the build needs none of its headers. */
static inline bool vb_under_memcheck(void)
{
	return strstr(getenv("LD_PRELOAD") ?: "", "/vgpreload_memcheck");
}

#endif
