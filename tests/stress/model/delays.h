/*
 * Holds up some cross-process copies just before they start, as the scheduler might. What is
 * revoked or flushed between a copier's check and its copy would otherwise need great luck to show.
 */
#ifndef VB_TESTS_DELAYS_H
#define VB_TESTS_DELAYS_H

#include <stddef.h>

/* Has the next copy to or from this memory held up, and waits a few milliseconds for that. */
void delays_ambush(const void *start, size_t size);

#endif
