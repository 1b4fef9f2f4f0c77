/* Persistent device names. */
#ifndef VB_BOOT_NAME_H
#define VB_BOOT_NAME_H

#include "boot/config.h"

/* Says what it did and why. Returns false if the device should have a new name and has not. */
bool boot_name(const struct boot_config *config, const char *name, bool dry_run);

#endif
