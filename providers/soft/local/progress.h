/* Moving the link on: serving peers' requests, taking outcomes, and sending what was waiting. */
#ifndef VB_SOFT_LOCAL_PROGRESS_H
#define VB_SOFT_LOCAL_PROGRESS_H

#include "providers/soft/local/peer.h"

/* One pass over the peers. True if it did anything. `wholly` is as for the catch_up op. */
bool local_progress(bool wholly);

/* Takes what a doomed peer has left, and sends nothing. */
void local_progress_last(struct local_peer *peer);

/* Looks for damage that would otherwise pass for silence. */
void local_progress_audit(void);

/* For a link that polls others too: as local_poll(), but never yields. True if it found work. */
bool local_poll_briefly(struct soft_cq *cq, uint32_t wanted);

/* Link ops. */
void local_poll(struct soft_engine *engine, struct soft_cq *cq, uint32_t wanted);
void local_expect_sleep(struct soft_device *device);
void local_catch_up(struct soft_device *device, bool wholly);

#endif
