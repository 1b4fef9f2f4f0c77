/*
 * Injected faults: see docs/faults.md. A device that has any gets other tables of ops, which call
 * its own, so one that has none pays nothing.
 */
#ifndef VB_SOFT_FAULT_FAULT_H
#define VB_SOFT_FAULT_FAULT_H

#include "libibverbs/provider.h"

/*
 * Ends a device's request, without the lock: gives it the faults of VERBENA_FAULT, unless it is
 * open or has some already. `*listed` becomes NULL once it has been removed.
 */
int soft_fault_attach(struct vb_device **listed);

#endif
