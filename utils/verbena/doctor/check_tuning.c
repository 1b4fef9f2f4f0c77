/* Settings that cost speed. One that the machine does not show gives no finding. */
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/line_file.h"
#include "utils/tool/tool.h"
#include "utils/verbena/doctor/checks.h"
#include "utils/verbena/sysfs.h"

#define GOVERNORS "devices/system/cpu/cpu*/cpufreq/scaling_governor"
#define WANTED_RMEM (4 << 20)
#define MOST_CPUS 8192

void check_governor(struct findings *findings)
{
	char governor[32], slow[sizeof(governor)];
	size_t slow_count = 0;
	glob_t found;

	sysfs_glob(&found, GOVERNORS);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		if (!vb_read_line(governor, sizeof(governor), "%s", found.gl_pathv[i]) &&
		    strcmp(governor, "performance") && !slow_count++)
			memcpy(slow, governor, sizeof(slow));
	}
	if (slow_count) {
		finding_add(findings, VERDICT_SLOW, "governor",
			    "%zu of %zu CPUs slow down when idle (%s), which adds latency",
			    slow_count, found.gl_pathc, slow);
		finding_fix(findings, NULL, "echo performance | %stee %s/" GOVERNORS, shell_sudo(),
			    shell_word(sysfs_root()).text);
	} else if (found.gl_pathc) {
		finding_add(findings, VERDICT_OK, "governor", "performance");
	}
	globfree(&found);
}

/* By asking a socket, since not every network namespace shows the sysctl. */
void check_socket_buffers(struct findings *findings)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), size = WANTED_RMEM;
	socklen_t length = sizeof(size);
	bool known = fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, length) &&
		     !getsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, &length);

	if (fd >= 0)
		close(fd);
	/* The kernel doubles what it grants. */
	if (known && size / 2 >= WANTED_RMEM) {
		finding_add(findings, VERDICT_OK, "rmem_max", "at least 4 MiB");
	} else if (known) {
		finding_add(findings, VERDICT_SLOW, "rmem_max",
			    "%d KiB, which limits software RoCE's window", size / 2 / 1024);
		finding_fix(findings, "on every host", "%ssysctl net.core.rmem_max=%d",
			    shell_sudo(), WANTED_RMEM);
	}
}

static void check_pcie(struct findings *findings, const char *folder)
{
	double speed = sysfs_number(folder, "current_link_speed");
	double most_speed = sysfs_number(folder, "max_link_speed");
	double width = sysfs_number(folder, "current_link_width");
	double most_width = sysfs_number(folder, "max_link_width");
	double slot_speed = sysfs_number(folder, "../max_link_speed");
	double slot_width = sysfs_number(folder, "../max_link_width");
	bool slot_limits = slot_speed > 0 && slot_width > 0 &&
			   (slot_speed < most_speed || slot_width < most_width);

	/* A virtual function has no link of its own. */
	if (speed <= 0 || width <= 0 || most_speed <= 0 || most_width <= 0)
		return;
	if (speed >= most_speed && width >= most_width) {
		finding_add(findings, VERDICT_OK, "pcie", "x%g at %g GT/s", width, speed);
		return;
	}
	finding_add(findings, VERDICT_SLOW, "pcie",
		    "x%g at %g GT/s, of the adapter's x%g at %g GT/s", width, speed, most_width,
		    most_speed);
	finding_fix(findings,
		    slot_limits ? "its slot can do no more: move it to a better one"
				: "reseat it, and check the firmware's settings for its slot",
		    "%slspci -vv -s %s | grep Lnk", shell_sudo(),
		    shell_word(basename(folder)).text);
}

/* Counts the CPUs that this process may use and that are not in a list such as "0-3,8". */
static int count_far_cpus(const char *near)
{
	cpu_set_t allowed[MOST_CPUS / CPU_SETSIZE];
	char *end;

	if (sched_getaffinity(0, sizeof(allowed), allowed))
		return 0;
	for (;; near = end + 1) {
		unsigned long first = strtoul(near, &end, 10), last = first;

		if (end == near)
			break;
		if (*end == '-')
			last = strtoul(end + 1, &end, 10);
		for (; first <= last && first < MOST_CPUS; first++)
			CPU_CLR_S(first, sizeof(allowed), allowed);
		if (*end != ',')
			break;
	}
	return CPU_COUNT_S(sizeof(allowed), allowed);
}

static void check_numa(struct findings *findings, const char *folder)
{
	int node = (int)sysfs_number(folder, "numa_node"), far;
	char near[4096];

	if (node < 0 || vb_read_line(near, sizeof(near), "%s/local_cpulist", folder) || !*near)
		return;
	far = count_far_cpus(near);
	if (!far) {
		finding_add(findings, VERDICT_OK, "numa", "node %d, as are this process's CPUs",
			    node);
		return;
	}
	finding_add(findings, VERDICT_SLOW, "numa",
		    "it is on node %d (CPUs %s), and programs may run on %d CPU%s elsewhere", node,
		    near, far, far == 1 ? "" : "s");
	finding_fix(findings, NULL, "numactl --cpunodebind=%d --preferred=%d PROGRAM", node, node);
}

void check_placement(struct findings *findings, const struct device *device)
{
	char *link, *folder;

	if (device->kind == DEVICE_KERNEL)
		link = tool_format("%s/class/infiniband/%s/device", sysfs_root(), device->name);
	else if (device->ports[0].interface.index)
		link = tool_format("%s/class/net/%s/device", sysfs_root(),
				   device->ports[0].interface.name);
	else
		return;
	folder = realpath(link, NULL);
	if (folder) {
		check_pcie(findings, folder);
		check_numa(findings, folder);
	}
	free(folder);
	free(link);
}
