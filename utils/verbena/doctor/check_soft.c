/* What the software devices need of the host. */
#include <dirent.h>
#include <errno.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "common/soft_identity.h"
#include "common/words.h"
#include "providers/soft/local/files.h"
#include "utils/tool/tool.h"
#include "utils/verbena/doctor/checks.h"
#include "utils/verbena/sysfs.h"

/* These three give false, for check_directory() to end with. */
static bool tell_of_unusable(struct findings *findings, const char *path, const char *why)
{
	finding_add(findings, VERDICT_PROBLEM, "fabric", "%s %s", path, why);
	fix_fabric(findings, "the same for every process of a job");
	return false;
}

static bool tell_of_missing(struct findings *findings, const char *path)
{
	char *copy = tool_format("%s", path), *parent = dirname(copy);
	bool orphan = access(parent, F_OK);
	char *why = tool_format("cannot be created: its parent %s",
				orphan ? "does not exist"
				       : trouble_with_disk(parent) ?: "is not this user's to write");

	tell_of_unusable(findings, path, why);
	/* A directory called ~ is a trap for whoever removes it. */
	if (!strncmp(path, "~/", 2))
		finding_fix(findings, "or this, since only a shell expands ~",
			    "export VERBENA_FABRIC=\"$HOME\"%s", shell_word(path + 1).text);
	else if (orphan && *path != '~')
		finding_fix(findings, "or make it", "mkdir -p -m 700 -- %s", shell_word(path).text);
	free(why);
	free(copy);
	return false;
}

/* As /tmp and a home do. Closing such a directory would break its other users. */
static bool has_other_uses(const char *path, const struct stat *status)
{
	DIR *directory = opendir(path);
	bool files = false, fabric = false;

	for (struct dirent *entry; directory && (entry = readdir(directory));) {
		files |= strcmp(entry->d_name, ".") && strcmp(entry->d_name, "..");
		fabric |= !strcmp(entry->d_name, LOCAL_REGISTRY);
	}
	if (directory)
		closedir(directory);
	return (status->st_mode & S_ISVTX) || (files && !fabric);
}

static bool tell_of_not_private(struct findings *findings, const char *path,
				const struct stat *status)
{
	finding_add(findings, VERDICT_PROBLEM, "fabric", "%s has mode %04o, not 0700", path,
		    status->st_mode & ALLPERMS);
	if (has_other_uses(path, status))
		finding_fix(findings, "it has other uses, so take a directory inside it",
			    "export VERBENA_FABRIC=%s/verbena-%u", shell_word(path).text,
			    geteuid());
	else
		finding_fix(findings, NULL, "chmod 700 -- %s", shell_word(path).text);
	return false;
}

/* The survey has had the library make it, if that can be done. */
static bool check_directory(struct findings *findings, const char *path, bool follow)
{
	const char *trouble = trouble_with_disk(path);
	struct stat status;

	if (follow ? stat(path, &status) : lstat(path, &status))
		return errno == ENOENT ? tell_of_missing(findings, path)
				       : tell_of_unusable(findings, path, "cannot be reached");
	if (!S_ISDIR(status.st_mode))
		return tell_of_unusable(findings, path, "is not a directory");
	if (status.st_uid != geteuid())
		return tell_of_unusable(findings, path, "belongs to another user");
	if (trouble)
		return tell_of_unusable(findings, path, trouble);
	if ((status.st_mode & ACCESSPERMS) != S_IRWXU)
		return tell_of_not_private(findings, path, &status);
	finding_add(findings, VERDICT_OK, "fabric", "%s", path);
	return true;
}

bool check_fabric(struct findings *findings)
{
	struct vb_span chosen = vb_word_of_variable("VERBENA_FABRIC");
	char *path = chosen.length ? tool_format("%.*s", chosen.length, chosen.start)
				   : tool_format(VB_FABRIC_STEM "%u", geteuid());
	bool usable = check_directory(findings, path, chosen.length);

	free(path);
	return usable;
}

/* To the parent, since Yama lets a process reach its children but no peer. */
static bool copy_with_parent(void *data)
{
	uint64_t word;
	const struct iovec here = { &word, sizeof(word) }, *there = data;

	trial_step("process_vm_readv");
	if (process_vm_readv(getppid(), &here, 1, there, 1, 0) != sizeof(word))
		return trial_fail("process_vm_readv: %m");
	word++;
	trial_step("process_vm_writev");
	return process_vm_writev(getppid(), &here, 1, there, 1, 0) == sizeof(word) ||
	       trial_fail("process_vm_writev: %m");
}

/* As the library would. */
static void waive_yama_if_asked(void)
{
	static const char name[] = "VERBENA_PTRACEABLE";
	struct vb_refusal why;
	bool on = false;

	if (vb_word_boolean(name, vb_word_of_variable(name), &on, &why) && on)
		prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0UL, 0UL, 0UL);
}

void check_copy(struct findings *findings, const struct machine *machine)
{
	static const char cost[] = "large messages between processes are copied twice";
	int scope = (int)sysfs_number("/proc/sys/kernel/yama", "ptrace_scope");
	uint64_t word = 1;
	struct iovec there = { &word, sizeof(word) };
	struct trial trial;

	waive_yama_if_asked();
	if (vb_span_is(vb_word_of_variable("VERBENA_COPY"), "ring")) {
		finding_add(findings, VERDICT_NOTE, "copy", "VERBENA_COPY is ring, so %s", cost);
	} else if (trial_run(&trial, copy_with_parent, &there, sizeof(there)) && word == 2) {
		finding_add(findings, VERDICT_OK, "copy",
			    "processes may copy to each other directly");
	} else if (trial.end == TRIAL_CRASHED && trial.code == SIGSYS) {
		finding_add(findings, VERDICT_PROBLEM, "copy",
			    "a seccomp filter kills a process that tries cross-process copy");
		finding_fix(findings, NULL, "export VERBENA_COPY=ring");
	} else if (trial.code == EPERM && (scope == 1 || scope == 2)) {
		finding_add(findings, VERDICT_SLOW, "copy",
			    "Yama forbids cross-process copy, so %s", cost);
		finding_fix(findings, "this lets a user's processes debug each other",
			    "%ssysctl kernel.yama.ptrace_scope=0", shell_sudo());
		if (scope == 1)
			finding_fix(findings, "or without root, for soft0's programs alone",
				    "export VERBENA_PTRACEABLE=on");
	} else {
		finding_add(findings, VERDICT_SLOW, "copy",
			    "cross-process copy is forbidden (%s), so %s", trial.why, cost);
		if (machine->container)
			finding_fix(findings, NULL, "docker run --cap-add=SYS_PTRACE ...");
		else
			finding_fix(findings,
				    "a mode of 2 is a filter, which its sandbox must relax",
				    "grep Seccomp /proc/self/status");
	}
}
