#include "boot/modules.h"

#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "boot/device.h"
#include "boot/say.h"

/* The fabrics that have a subnet manager. */
#define MANAGED (1U << BOOT_INFINIBAND | 1U << BOOT_OPA)
/* The kernel's upper layers need one of the standard transports. */
#define STANDARD (BOOT_ANY_PROTOCOL & ~(1U << BOOT_OTHER))

struct module {
	const char *name;
	unsigned int protocols;
	/* Not every kernel has it. */
	bool optional;
};

static const struct module base[] = {
	{ "ib_uverbs", BOOT_ANY_PROTOCOL, false },
	{ "rdma_ucm", BOOT_ANY_PROTOCOL, false },
	{ "ib_cm", MANAGED | 1U << BOOT_ROCE, false },
	{ "iw_cm", 1U << BOOT_IWARP, false },
	{ "ib_umad", MANAGED, false },
	{ "opa_vnic", 1U << BOOT_OPA, true },
};

static const char *const layer_modules[BOOT_LAYERS] = {
	[BOOT_IPOIB] = "ib_ipoib",	 [BOOT_SRP] = "ib_srp",
	[BOOT_SRP_TARGET] = "ib_srpt",	 [BOOT_ISER] = "ib_iser",
	[BOOT_ISER_TARGET] = "ib_isert", [BOOT_RDS] = "rds_rdma",
	[BOOT_NFS] = "xprtrdma",	 [BOOT_NFS_SERVER] = "svcrdma",
	[BOOT_NVME] = "nvme_rdma",	 [BOOT_NVME_TARGET] = "nvmet_rdma",
};

/* modprobe prints its own reasons. A module that is blacklisted counts as loaded. */
static bool run_modprobe(const char *module)
{
	const char *argv[] = { "modprobe", "--use-blacklist", module, NULL };
	int error, status;
	pid_t pid;

	error = posix_spawnp(&pid, argv[0], NULL, NULL, (char **)argv, environ);
	if (error)
		return boot_complain("cannot run modprobe: %s", strerror(error));
	while (waitpid(pid, &status, 0) < 0) {
		if (errno != EINTR)
			return boot_complain("cannot wait for modprobe: %m");
	}
	return WIFEXITED(status) && !WEXITSTATUS(status);
}

static bool load(const struct module *module, unsigned int protocols, bool dry_run)
{
	if (!(module->protocols & protocols))
		return true;
	if (dry_run)
		return boot_say("%s", module->name);
	if (run_modprobe(module->name))
		return true;
	if (module->optional)
		return boot_say("going on without %s", module->name);
	return boot_complain("cannot load %s", module->name);
}

bool boot_load_modules(const struct boot_config *config, unsigned int protocols, bool dry_run)
{
	bool good = true;

	for (size_t i = 0; i < VB_ARRAY_SIZE(base); i++)
		good &= load(&base[i], protocols, dry_run);
	for (int i = 0; i < BOOT_LAYERS; i++) {
		struct module module = { layer_modules[i], i == BOOT_IPOIB ? MANAGED : STANDARD,
					 !config->layers_chosen };

		if (config->layers & 1U << i)
			good &= load(&module, protocols, dry_run);
	}
	return good;
}
