/* The kernel modules above an adapter's driver. */
#ifndef VB_BOOT_MODULES_H
#define VB_BOOT_MODULES_H

#include "boot/config.h"

/* `protocols` has a bit for each enum boot_protocol. One failure does not stop the others. */
bool boot_load_modules(const struct boot_config *config, unsigned int protocols, bool dry_run);

#endif
