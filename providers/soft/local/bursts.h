/* Small writes that follow each other in a ring are stored by one system call. */
#ifndef VB_SOFT_LOCAL_BURSTS_H
#define VB_SOFT_LOCAL_BURSTS_H

#include "providers/soft/local/execute.h"

/*
 * Stores the write in hand, which is granted, and those behind it that nothing could refuse; and
 * consumes the latter. False if it has stored none, and the write is to be stored alone.
 */
bool local_burst_store(struct local_peer *peer, struct local_call *call, char *to,
		       const uint8_t *from);

#endif
