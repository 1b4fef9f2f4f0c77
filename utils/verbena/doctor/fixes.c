#include "utils/verbena/doctor/fixes.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/line_file.h"
#include "common/system_package.h"
#include "utils/tool/tool.h"
#include "utils/verbena/doctor/shell.h"
#include "utils/verbena/sysfs.h"

void fix_memlock(struct findings *findings, const struct machine *machine)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_MEMLOCK, &limit) && limit.rlim_max == RLIM_INFINITY)
		finding_fix(findings, "in this shell", "ulimit -l unlimited");
	else
		finding_fix(findings, "in this shell", "%sprlimit --pid $$ --memlock=unlimited",
			    shell_sudo());
	if (machine->container)
		finding_fix(findings, "for a container", "docker run --ulimit memlock=-1 ...");
	else
		finding_fix(findings, "for later logins; a service needs LimitMEMLOCK=infinity",
			    "echo '* - memlock unlimited' | %stee -a /etc/security/limits.conf",
			    shell_sudo());
}

void fix_system(struct findings *findings)
{
	if (vb_system_package_is_installed())
		finding_fix(findings,
			    "or with dnf; programs then use rdma-core, if it is installed",
			    "%sapt remove verbena-system", shell_sudo());
}

const char *trouble_with_disk(const char *path)
{
	struct statvfs disk;

	if (statvfs(path, &disk))
		return NULL;
	if (disk.f_flag & ST_RDONLY)
		return "is on a read-only file system";
	if (disk.f_blocks && !(geteuid() ? disk.f_bavail : disk.f_bfree))
		return "is on a file system that is full";
	return disk.f_files && !disk.f_ffree ? "is on a file system that has no inode left" : NULL;
}

void fix_fabric(struct findings *findings, const char *remark)
{
	const char *chosen = getenv("TMPDIR");
	const char *temporary = chosen && *chosen ? chosen : "/tmp";
	bool usable = !access(temporary, W_OK) && !trouble_with_disk(temporary);

	finding_fix(findings, remark, "export VERBENA_FABRIC=\"$(mktemp -d%s)\"",
		    usable ? "" : " -p /dev/shm");
}

void fix_module(struct findings *findings, const struct machine *machine, const char *module)
{
	finding_fix(findings, machine->container ? "on the host" : NULL, "%smodprobe %s",
		    shell_sudo(), module);
}

void fix_node(struct findings *findings, const char *class, const char *name)
{
	char *path = tool_format("/dev/infiniband/%s", name);
	char numbers[32], *colon = NULL;
	bool exists = !access(path, F_OK);

	if (!vb_read_line(numbers, sizeof(numbers), "%s/class/%s/%s/dev", sysfs_root(), class,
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
		fix_module(findings, machine, "rdma_ucm");
	else if (strstr(why, "/dev/infiniband/rdma_cm"))
		fix_node(findings, "misc", "rdma_cm");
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
