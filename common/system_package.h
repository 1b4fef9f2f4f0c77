/* The package verbena-system, with which no program can fall back on rdma-core's providers. */
#ifndef VB_COMMON_SYSTEM_PACKAGE_H
#define VB_COMMON_SYSTEM_PACKAGE_H

#include <stdbool.h>
#include <unistd.h>

/* scripts/package-stage makes it. */
#define VB_SYSTEM_SWITCH "/etc/ld.so.conf.d/00-verbena-system.conf"

static inline bool vb_system_package_is_installed(void)
{
	return !access(VB_SYSTEM_SWITCH, F_OK);
}

#endif
