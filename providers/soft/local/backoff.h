/* After each disappointment, skips twice as many chances to try again. */
#ifndef VB_SOFT_LOCAL_BACKOFF_H
#define VB_SOFT_LOCAL_BACKOFF_H

#include <stdbool.h>
#include <stdint.h>

#include "common/compiler.h"

struct local_backoff {
	uint32_t skips;
	uint32_t penalty;
};

static inline bool local_backoff_allows(struct local_backoff *backoff)
{
	if (!backoff->skips)
		return true;
	backoff->skips--;
	return false;
}

static inline void local_backoff_punish(struct local_backoff *backoff)
{
	backoff->penalty = vb_min(2 * backoff->penalty + 1, 255U);
	backoff->skips = backoff->penalty;
}

#endif
