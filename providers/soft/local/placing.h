/*
 * Data goes between a ring and a region through the ring's descriptor, so that memory which is not
 * there gives an error, not a signal. Each of these is false then.
 */
#ifndef VB_SOFT_LOCAL_PLACING_H
#define VB_SOFT_LOCAL_PLACING_H

#include "providers/soft/local/execute.h"

/* `from` is in the ring. With `last`, it is the end of a write. */
bool local_place(struct local_inbox *in, char *to, const uint8_t *from, uint32_t length, bool last);
/* `to` is in the ring. */
bool local_fetch(struct local_inbox *in, uint8_t *to, char *from, uint32_t length);

/*
 * Places the write in hand, which is granted, and with the same call those small ones behind it
 * that nothing could refuse, which it consumes.
 */
bool local_place_burst(struct local_peer *peer, struct local_call *call, char *to,
		       const uint8_t *from);

#endif
