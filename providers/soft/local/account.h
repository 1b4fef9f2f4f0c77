/*
 * This process's account in the fabric's counters file. The engine counts straight into a mapping
 * of it, so nothing is lost to a kill. Without one, it counts in private memory.
 */
#ifndef VB_SOFT_LOCAL_ACCOUNT_H
#define VB_SOFT_LOCAL_ACCOUNT_H

#include <stdbool.h>

struct soft_device;

/* Both need the lock, and the claim on the socket's number. Opening only logs a failure. */
void local_account_open(void);
void local_account_close(bool forked);

/*
 * Those two cover the network devices that are open at the time, and these one that comes or goes
 * in between. They need the lock, and do nothing if there is nothing to do.
 */
void local_account_add(struct soft_device *device);
void local_account_remove(struct soft_device *device);

#endif
