/* Why programs cannot see a device, or cannot open it. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/line_file.h"
#include "utils/tool/tool.h"
#include "utils/verbena/doctor/checks.h"

void fix_node(struct findings *findings, const struct machine *machine, const char *class,
	      const char *name)
{
	char *path = tool_format("/dev/infiniband/%s", name);
	char numbers[32], *colon = NULL;
	bool exists = !access(path, F_OK);

	if (!vb_read_line(numbers, sizeof(numbers), "%s/class/%s/%s/dev", machine->sysfs, class,
			  name) &&
	    !numbers[strspn(numbers, "0123456789:")])
		colon = strchr(numbers, ':');
	if (exists && access(path, R_OK | W_OK) && errno == EACCES) {
		finding_fix(findings, "the package verbena-boot does this at each boot",
			    "%schmod 666 %s", shell_sudo(), shell_word(path).text);
	} else {
		if (!exists && colon) {
			*colon = ' ';
			if (access("/dev/infiniband", F_OK))
				finding_fix(findings, NULL, "%smkdir /dev/infiniband",
					    shell_sudo());
			finding_fix(findings, NULL, "%smknod -m 666 %s c %s", shell_sudo(),
				    shell_word(path).text, numbers);
		}
		finding_fix(findings, "for a container", "docker run --device=/dev/infiniband ...");
	}
	free(path);
}

/* The name of a variable that the sentence blames, or NULL. The caller frees it. */
static char *blamed_variable(const char *why)
{
	for (const char *at = why; (at = strpbrk(at, "VM")); at++) {
		char *name =
			tool_format("%.*s", (int)strspn(at, "ABCDEFGHIJKLMNOPQRSTUVWXYZ5_"), at);

		if (strchr(name, '_') && getenv(name))
			return name;
		free(name);
	}
	return NULL;
}

/* Each phrase has a space or a slash, so that no name of an interface can be taken for it. */
bool fix_by_cause(struct findings *findings, const struct machine *machine, const char *why)
{
	char *variable = blamed_variable(why);
	bool known = true;

	if (strstr(why, "memlock limit"))
		fix_memlock(findings, machine);
	else if (strstr(why, "needs ISA-L"))
		finding_fix(findings, "or isa-l with dnf", "%sapt install libisal2", shell_sudo());
	else if (strstr(why, "port 4791 of"))
		finding_fix(findings, "end what holds it, or share its VERBENA_FABRIC",
			    "rdma link; %sss -uap sport = 4791", shell_sudo());
	else if (strstr(why, "modprobe rdma_ucm"))
		finding_fix(findings, machine->container ? "on the host" : NULL,
			    "%smodprobe rdma_ucm", shell_sudo());
	else if (strstr(why, "/dev/infiniband/rdma_cm"))
		fix_node(findings, machine, "misc", "rdma_cm");
	else if (strstr(why, "injected fault ("))
		finding_fix(findings, NULL, "unset VERBENA_FAULT");
	else if (strstr(why, strerror(EMFILE)))
		finding_fix(findings, "in this shell", "ulimit -n \"$(ulimit -Hn)\"");
	else if (variable)
		finding_fix(findings, "or correct it", "unset %s", variable);
	else
		known = false;
	free(variable);
	return known;
}

void fix_trial(struct findings *findings, const struct machine *machine,
	       const struct device *device, const struct trial *trial)
{
	if (fix_by_cause(findings, machine, trial->why))
		return;
	if (trial->end == TRIAL_HUNG)
		finding_fix(findings, "if the machine is only busy",
			    "verbena doctor --timeout 120");
	if (device && device->kind != DEVICE_KERNEL)
		fix_fabric(findings,
			   "if the fabric is at fault; the same for every process of a job");
	else
		finding_fix(findings, "the kernel may have logged more", "%sdmesg | tail",
			    shell_sudo());
}

/* Gives the name of the device's node, such as uverbs0, or NULL. The caller frees it. */
static char *find_node(const struct machine *machine, const struct device *device)
{
	char owner[IBV_SYSFS_NAME_MAX + 1], *node = NULL;
	glob_t found;

	machine_glob(machine, &found, "class/infiniband_verbs/uverbs*");
	for (size_t i = 0; !node && i < found.gl_pathc; i++) {
		if (!vb_read_line(owner, sizeof(owner), "%s/ibdev", found.gl_pathv[i]) &&
		    !strcmp(owner, device->name))
			node = tool_format("%s", basename(found.gl_pathv[i]));
	}
	globfree(&found);
	return node;
}

/* The library's logged reason for leaving the device out. The caller frees it. */
static char *why_left_out(const struct machine *machine, const struct device *device)
{
	char *start = tool_format("left out: %s ", device->name);
	const char *reason = strstr(machine->listing.log, start);

	free(start);
	if (!reason)
		return tool_format("the library does not list it");
	reason += strlen("left out: ");
	return tool_format("%.*s", (int)strcspn(reason, "\n"), reason);
}

static void explain_unlisted(struct findings *findings, const struct machine *machine,
			     const struct device *device, const char *node)
{
	char *why = why_left_out(machine, device);
	char *path = tool_format("/dev/infiniband/%s", node ?: "");
	struct stat status;

	if (!node) {
		finding_add(
			findings, VERDICT_PROBLEM, "modules",
			"programs cannot see it: it has no node for verbs, which ib_uverbs makes");
		finding_fix(findings, machine->container ? "on the host" : NULL,
			    "%smodprobe ib_uverbs", shell_sudo());
	} else if (stat(path, &status) && errno == ENOENT) {
		finding_add(findings, VERDICT_PROBLEM, "access",
			    "programs cannot see it: %s is missing, as in a container that was not "
			    "given it",
			    path);
		fix_node(findings, machine, "infiniband_verbs", node);
	} else {
		finding_add(findings, VERDICT_PROBLEM, "provider", "programs cannot see it: %s",
			    why);
		fix_system(findings);
		if (device->port_count && device->ports[0].interface.index)
			finding_fix(findings, "software on its interface; or use rdma-core for it",
				    "verbena run --%s %s -- PROGRAM",
				    device->iwarp ? "iwarp" : "roce",
				    shell_word(device->ports[0].interface.name).text);
		else
			finding_fix(findings, "software on this host; or use rdma-core for it",
				    "verbena run --local -- PROGRAM");
	}
	free(path);
	free(why);
}

void check_access(struct findings *findings, const struct machine *machine,
		  const struct device *device)
{
	char *node = device->kind == DEVICE_KERNEL ? find_node(machine, device) : NULL;

	if (device_is_open(device)) {
		if (node)
			finding_add(findings, VERDICT_OK, "access", "/dev/infiniband/%s", node);
	} else if (device->listed) {
		finding_add(findings, VERDICT_PROBLEM, "access", "%s", device->opening.why);
		if (node && strstr(device->opening.why, "/dev/infiniband/"))
			fix_node(findings, machine, "infiniband_verbs", node);
		else
			fix_trial(findings, machine, device, &device->opening);
	} else if (machine->listing.end == TRIAL_PASSED) {
		explain_unlisted(findings, machine, device, node);
	}
	free(node);
}
