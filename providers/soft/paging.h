/* On-demand paging: memory that is looked for at each use, and need not be there. */
#ifndef VB_SOFT_PAGING_H
#define VB_SOFT_PAGING_H

#include "providers/soft/engine.h"

/* Needs the lock. Brings the pages in; or sets the engine's cause and returns false. */
bool soft_paging_fault_in(struct soft_engine *engine, const struct soft_key *key,
			  const void *address, size_t length, bool write);

int soft_paging_advise(struct ibv_pd *ibv, enum ibv_advise_mr_advice advice, uint32_t flags,
		       const struct ibv_sge *list, uint32_t count);

#endif
