/* Packets as they arrive: read in batches, cut out of their trains, checked, and given to QPs. */
#ifndef VB_SOFT_ROCE_INBOX_H
#define VB_SOFT_ROCE_INBOX_H

#include <stdbool.h>

struct roce_device;
struct roce_inbox;

/* NULL for want of memory. free() ends it. */
struct roce_inbox *roce_inbox_create(void);

/* Handles a bounded amount of what the socket has. True if there was any. */
bool roce_inbox_read(struct roce_device *device, int fd);

#endif
