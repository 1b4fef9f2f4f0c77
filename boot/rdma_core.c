#include "boot/rdma_core.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/compiler.h"

/* udev and systemd use the first that has the file. An empty one, or /dev/null, masks the rest. */
static const char *const roots[] = { "/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib" };

static bool owns(const char *file, bool chosen)
{
	char path[PATH_MAX];
	struct stat status;

	for (size_t i = 0; i < VB_ARRAY_SIZE(roots); i++) {
		snprintf(path, sizeof(path), "%s/%s", roots[i], file);
		if (!stat(path, &status))
			return !chosen || (S_ISREG(status.st_mode) && status.st_size);
	}
	return false;
}

bool boot_rdma_core_names(bool chosen)
{
	return owns("udev/rules.d/" BOOT_THEIR_NAMING, chosen);
}

bool boot_rdma_core_describes(bool chosen)
{
	return owns("systemd/system/" BOOT_THEIR_DESCRIBING, chosen);
}
