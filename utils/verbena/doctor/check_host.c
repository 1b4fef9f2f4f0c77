/* The library, the kernel's modules and the limit on pinning. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "utils/tool/tool.h"
#include "utils/verbena/adapters/adapters.h"
#include "utils/verbena/calls.h"
#include "utils/verbena/doctor/checks.h"
#include "utils/verbena/environment.h"
#include "utils/verbena/libraries.h"
#include "utils/verbena/sysfs.h"

#define KIB 1024ULL
#define MIB (1024 * KIB)
/* Below this, perftest's and MPI's default buffers do not fit. */
#define LEAST_MEMLOCK (64 * MIB)

#define LISTING "ibv_get_device_list"

static void check_providers(struct findings *findings, const struct machine *machine)
{
	char *log = tool_format("%s", machine->listing.log), *rest = log;
	char names[256] = "", name[32];
	const char *sentence;

	for (char *line; (line = strsep(&rest, "\n"));) {
		size_t used = strlen(names);

		if (sscanf(line, "%*s debug: provider %31s is", name) == 1) {
			/* They load once for the software devices, and once for the kernel's. */
			if (!strstr(names, name))
				snprintf(names + used, sizeof(names) - used, "%s%s",
					 used ? ", " : "", name);
			continue;
		}
		sentence = strstr(line, ": warn: ");
		if (!sentence)
			continue;
		sentence += strlen(": warn: ");
		if (!strncmp(sentence, LISTING, strlen(LISTING)) || strstr(rest ?: "", sentence))
			continue;
		finding_add(findings, VERDICT_WARNING, "providers", "%s", sentence);
		finding_fix(findings, "remove what is not Verbena's, or install Verbena again",
			    "ls -l %s/" VB_PROVIDER_DIR, shell_word(machine->libraries).text);
	}
	if (*names)
		finding_add(findings, VERDICT_OK, "providers", "%s", names);
	free(log);
}

static void tell_of_no_kernel_device(struct findings *findings, const struct machine *machine)
{
	const char *why = sysfs_exists("class/infiniband")
				  ? "the kernel has no RDMA device in this network namespace"
				  : "the kernel has no RDMA driver loaded";

	if (machine->devices && machine->asked) {
		finding_add(findings, VERDICT_NOTE, "devices",
			    "%s; VERBENA_DEVICES gives programs those below", why);
		return;
	}
	if (machine->devices)
		finding_add(findings, VERDICT_NOTE, "devices",
			    "%s, so a program sees no device unless it is given soft0", why);
	else if (libraries_lack_soft0())
		finding_add(findings, VERDICT_PROBLEM, "devices",
			    "%s, and soft0 is " LIBRARIES_NO_SOFT0, why);
	else
		finding_add(findings, VERDICT_PROBLEM, "devices",
			    "%s, and VERBENA_DEVICES asks for no software device", why);

	if (libraries_lack_soft0())
		finding_fix(findings, "or with dnf", "%sapt install verbena-soft", shell_sudo());
	else
		finding_fix(findings, NULL, "verbena run %s-- PROGRAM",
			    machine->asked ? "--local " : "");
	if (machine->container)
		finding_fix(findings, "or, to give a container the host's adapters",
			    "docker run --network=host --device=/dev/infiniband ...");
}

static void tell_of_refusal(struct findings *findings, const struct machine *machine)
{
	if (strstr(machine->refusal.why, "the fabric directory") && !check_fabric(findings))
		return;
	finding_add(findings, VERDICT_PROBLEM, "devices", "%s", machine->refusal.why);
	if (!fix_by_cause(findings, machine, machine->refusal.why))
		finding_fix(findings, "or correct it", "unset VERBENA_DEVICES");
}

void check_library(struct findings *findings, const struct machine *machine)
{
	const char *fault = getenv("VERBENA_FAULT");

	if (machine->listing.end != TRIAL_PASSED) {
		finding_add(findings, VERDICT_PROBLEM, "devices", "they cannot be listed: %s",
			    machine->listing.why);
		fix_trial(findings, machine, NULL, &machine->listing);
		return;
	}
	check_providers(findings, machine);
	if (machine->refused)
		tell_of_refusal(findings, machine);
	else if (!machine->kernel_count)
		tell_of_no_kernel_device(findings, machine);
	if (fault && *fault && !machine->refused) {
		finding_add(findings, VERDICT_WARNING, "faults",
			    "VERBENA_FAULT makes the software devices misbehave: %s", fault);
		finding_fix(findings, NULL, "unset VERBENA_FAULT");
	}
}

/* These adapters' network drivers load by themselves, and make no RDMA device. */
static void check_rdma_driver(struct findings *findings, const struct machine *machine,
			      const char *family, const char *module)
{
	glob_t found;

	sysfs_glob(&found, "bus/pci/drivers/%s_core/*:*", family);
	if (found.gl_pathc && !sysfs_exists("module/%s", module)) {
		finding_add(findings, VERDICT_PROBLEM, "modules",
			    "the adapter at %s has no RDMA device, as %s is not loaded",
			    basename(found.gl_pathv[0]), module);
		fix_module(findings, machine, module);
	}
	globfree(&found);
}

static void check_unbound(struct findings *findings)
{
	glob_t found;

	sysfs_glob(&found, "bus/pci/devices/*");
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *address = basename(found.gl_pathv[i]);

		if (!adapters_class_is_fabric(sysfs_number(found.gl_pathv[i], "class")) ||
		    sysfs_exists("bus/pci/devices/%s/driver", address))
			continue;
		finding_add(findings, VERDICT_WARNING, "modules", "the adapter at %s has no driver",
			    address);
		finding_fix(findings, NULL, "%smodprobe \"$(cat %s/modalias)\"", shell_sudo(),
			    shell_word(found.gl_pathv[i]).text);
	}
	globfree(&found);
}

/* The kernel may load rdma_ucm when a program first asks for it. */
static bool ask_for_cm(void *data)
{
	environment_set("VERBENA_DEVICES", "none");
	calls_load(*(const char **)data, CALLS_CM);
	return CALL(rdma_create_event_channel) || calls_fail();
}

static void check_cm(struct findings *findings, const struct machine *machine)
{
	static const char node[] = "/dev/infiniband/rdma_cm";
	const char *libraries = machine->libraries;
	struct trial trial;

	if (trial_run(&trial, ask_for_cm, &libraries, sizeof(libraries))) {
		finding_add(findings, VERDICT_OK, "rdma_cm", "%s", node);
	} else if (!sysfs_exists("class/misc/rdma_cm")) {
		finding_add(findings, VERDICT_WARNING, "rdma_cm",
			    "programs that connect by address will fail: rdma_ucm is not loaded");
		fix_module(findings, machine, "rdma_ucm");
	} else if (access(node, R_OK | W_OK)) {
		finding_add(findings, VERDICT_WARNING, "rdma_cm",
			    "programs that connect by address will fail: %s: %s", node,
			    strerror(errno));
		fix_node(findings, "misc", "rdma_cm");
	} else {
		/* With no usable device it fails too, and the devices' findings say why. */
		finding_add(findings, VERDICT_NOTE, "rdma_cm", "%s", trial.why);
	}
}

void check_modules(struct findings *findings, const struct machine *machine)
{
	check_rdma_driver(findings, machine, "mlx4", "mlx4_ib");
	check_rdma_driver(findings, machine, "mlx5", "mlx5_ib");
	check_unbound(findings);
	if (machine_has(machine, DEVICE_KERNEL))
		check_cm(findings, machine);
}

void check_memlock(struct findings *findings, const struct machine *machine)
{
	unsigned long long memory = sysconf(_SC_PHYS_PAGES) * (unsigned long long)getpagesize();
	unsigned long long unit;
	struct rlimit limit;

	if (getrlimit(RLIMIT_MEMLOCK, &limit) || limit.rlim_cur >= memory) {
		finding_add(findings, VERDICT_OK, "memlock", "all of memory may be registered");
		return;
	}
	unit = limit.rlim_cur < 8 * MIB ? KIB : MIB;
	/* CAP_IPC_LOCK lifts the limit, except on siw and in a user namespace. */
	finding_add(findings,
		    limit.rlim_cur < LEAST_MEMLOCK && geteuid() ? VERDICT_PROBLEM : VERDICT_WARNING,
		    "memlock", "the limit is %llu %s: past it, ibv_reg_mr fails with ENOMEM%s",
		    limit.rlim_cur / unit, unit == KIB ? "KiB" : "MiB",
		    geteuid() ? "" : ", though root is often exempt");
	fix_memlock(findings, machine);
}
