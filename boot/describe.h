/* Node descriptions: what the subnet manager and fabric tools call this host's adapters. */
#ifndef VB_BOOT_DESCRIBE_H
#define VB_BOOT_DESCRIBE_H

#include "boot/config.h"

bool boot_describe(const struct boot_config *config, bool dry_run);

/* Does it again whenever the host name or the devices change. Returns only if it cannot. */
bool boot_keep_describing(const struct boot_config *config, bool dry_run);

#endif
