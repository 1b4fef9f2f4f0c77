/*
 * This process's account in the fabric's counters file. The engine counts straight into a mapping
 * of it, so nothing is lost to a kill. Without one, it counts in private memory.
 */
#ifndef VB_SOFT_LOCAL_ACCOUNT_H
#define VB_SOFT_LOCAL_ACCOUNT_H

#include <stdbool.h>

/* Both need the lock, and the claim on the socket's number. Opening only logs a failure. */
void local_account_open(void);
void local_account_close(bool forked);

#endif
