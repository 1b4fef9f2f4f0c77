/* Messages. udev discards what its programs print, so under it they go to the system log. */
#ifndef VB_BOOT_SAY_H
#define VB_BOOT_SAY_H

#include <stdbool.h>

#include "common/compiler.h"

extern bool boot_use_syslog;

/* Returns true, so that a step can end with it. */
bool boot_say(const char *format, ...) VB_PRINTF(1, 2);

/* Returns false. */
bool boot_complain(const char *format, ...) VB_PRINTF(1, 2);

#endif
