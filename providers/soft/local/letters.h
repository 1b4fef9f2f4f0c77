/* Short messages between processes that must get through, so they queue while the ring is full. */
#ifndef VB_SOFT_LOCAL_LETTERS_H
#define VB_SOFT_LOCAL_LETTERS_H

#include "providers/soft/local/peer.h"

/* `kind` is LOCAL_MAIL, LOCAL_RESUME or LOCAL_TARGET_NEWS. Returns 0 or ENOMEM. */
int local_letters_send(struct local_peer *peer, enum local_kind kind, uint32_t target,
		       const void *data, uint32_t length);

/* True if any went. */
bool local_letters_flush(struct local_peer *peer);
void local_letters_drop(struct local_peer *peer);

#endif
