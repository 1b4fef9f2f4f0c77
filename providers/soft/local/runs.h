/*
 * The responder's short cut. Most requests are whole RC sends in good order, and one is often
 * followed by its like. Nothing here refuses: whatever is unusual goes to local_serve().
 */
#ifndef VB_SOFT_LOCAL_RUNS_H
#define VB_SOFT_LOCAL_RUNS_H

#include "providers/soft/local/serve.h"

/* One turn at a peer's ring. True if it consumed any request. */
bool local_runs_serve(struct local_peer *peer, const struct local_goal *goal);

#endif
