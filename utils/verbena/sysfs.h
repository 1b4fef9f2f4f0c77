/* Where the commands look for the kernel's devices. */
#ifndef VB_UTILS_VERBENA_SYSFS_H
#define VB_UTILS_VERBENA_SYSFS_H

#include <stdlib.h>

/* As for the library, an empty SYSFS_PATH is an unset one. */
static inline const char *sysfs_root(void)
{
	const char *chosen = getenv("SYSFS_PATH");

	return chosen && *chosen ? chosen : "/sys";
}

#endif
