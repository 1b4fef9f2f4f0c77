/*
 * A send completes when TCP has taken it. If its socket were simply closed, anything more from the
 * peer would reset the connection and lose it. So the end of a device or a process waits for TCP.
 */
#ifndef VB_SOFT_IWARP_LINGER_H
#define VB_SOFT_IWARP_LINGER_H

#include "providers/soft/device.h"

/* All need the lock. Once this has succeeded, exit() waits. Returns an errno, unexplained. */
int iwarp_linger_arm(void);
void iwarp_linger_disarm(void);

/* For a device that has closed its connections, after soft_enter(). Drops the lock meanwhile. */
void iwarp_linger(struct soft_device *device);

#endif
