/* Why programs cannot see a device, or cannot open it. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/line_file.h"
#include "utils/tool/tool.h"
#include "utils/verbena/doctor/checks.h"
#include "utils/verbena/sysfs.h"

/* Gives the name of the device's node, such as uverbs0, or NULL. The caller frees it. */
static char *find_node(const struct device *device)
{
	char owner[IBV_SYSFS_NAME_MAX + 1], *node = NULL;
	glob_t found;

	sysfs_glob(&found, "class/infiniband_verbs/uverbs*");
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
		fix_module(findings, machine, "ib_uverbs");
	} else if (stat(path, &status) && errno == ENOENT) {
		finding_add(findings, VERDICT_PROBLEM, "access",
			    "programs cannot see it: %s is missing, as in a container that was not "
			    "given it",
			    path);
		fix_node(findings, "infiniband_verbs", node);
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
	char *node = device->kind == DEVICE_KERNEL ? find_node(device) : NULL;

	if (device_is_open(device)) {
		if (node)
			finding_add(findings, VERDICT_OK, "access", "/dev/infiniband/%s", node);
	} else if (device->listed) {
		finding_add(findings, VERDICT_PROBLEM, "access", "%s", device->opening.why);
		if (node && strstr(device->opening.why, "/dev/infiniband/"))
			fix_node(findings, "infiniband_verbs", node);
		else
			fix_trial(findings, machine, device, &device->opening);
	} else if (machine->listing.end == TRIAL_PASSED) {
		explain_unlisted(findings, machine, device, node);
	}
	free(node);
}
