/* Where the commands look for the kernel's devices. */
#ifndef VB_UTILS_VERBENA_SYSFS_H
#define VB_UTILS_VERBENA_SYSFS_H

#include <glob.h>
#include <stdbool.h>

#include "common/compiler.h"

/* /sys, or SYSFS_PATH. The next two take paths under it. */
const char *sysfs_root(void);

/* Finds whole paths, in natural order. The caller calls globfree(). */
void sysfs_glob(glob_t *found, const char *format, ...) VB_PRINTF(2, 3);
bool sysfs_exists(const char *format, ...) VB_PRINTF(1, 2);

/* The leading number of a file, or -1. `folder` is a whole path. */
double sysfs_number(const char *folder, const char *file);

#endif
