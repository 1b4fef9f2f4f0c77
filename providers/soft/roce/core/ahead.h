/*
 * The rest of a long message's buffer. Copies wait for memory and CRCs do not, so the shell fetches
 * the next part while it computes them. It is only a hint: a prefetch cannot fault.
 */
#ifndef VB_SOFT_ROCE_AHEAD_H
#define VB_SOFT_ROCE_AHEAD_H

#include "common/barrier.h"

struct roce_ahead {
	const char *next;
	uint32_t left;
};

VB_INLINE void roce_ahead_fetch(struct roce_ahead *ahead, uint32_t bytes)
{
	if (!ahead->left)
		return;
	bytes = vb_min(bytes & ~(VB_CACHE_LINE - 1U), ahead->left);
	for (uint32_t at = 0; at < bytes; at += VB_CACHE_LINE)
		__builtin_prefetch(ahead->next + at, 0, 2);
	ahead->next += bytes;
	ahead->left -= bytes;
}

#endif
