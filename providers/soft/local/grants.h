/* Letting peers copy to and from regions directly, and taking that back. */
#ifndef VB_SOFT_LOCAL_GRANTS_H
#define VB_SOFT_LOCAL_GRANTS_H

#include "providers/soft/engine.h"

/* On joining, for the regions that were registered before. */
void local_grants_publish_all(void);

/* Link ops. */
void local_grants_publish(struct soft_engine *engine, struct soft_key *key);
void local_grants_revoke(struct soft_engine *engine, const struct soft_key *key);
void local_grants_quiesce(struct soft_qp *qp);
void local_grants_unshare(struct soft_engine *engine, void *start);

/* In a child, whose copy of the heap is private. */
void local_grants_forked(void);

#endif
