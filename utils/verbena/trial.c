#include "utils/verbena/trial.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"

struct shared {
	bool passed;
	int error;
	char step[64], why[sizeof(((struct trial *)NULL)->why)];
	max_align_t data[];
};

static uint64_t timeout;
static struct shared *shared;

void trial_set_timeout(uint64_t nanoseconds)
{
	timeout = nanoseconds;
}

void trial_step(const char *step)
{
	snprintf(shared->step, sizeof(shared->step), "%s", step);
}

bool trial_fail(const char *format, ...)
{
	va_list args;

	if (*shared->why)
		return false;
	shared->error = errno;
	va_start(args, format);
	vsnprintf(shared->why, sizeof(shared->why), format, args);
	va_end(args);
	return false;
}

/* One that the kernel cannot kill must not hold the pipe that the report goes to. */
static _Noreturn void be_child(bool (*work)(void *data), int log)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	dup2(log, STDOUT_FILENO);
	dup2(log, STDERR_FILENO);
	trial_step("its start");
	shared->passed = work(shared->data);
	_exit(0);
}

static bool ends_within(pid_t child, uint64_t time, int *status)
{
	for (uint64_t deadline = vb_now() + time; waitpid(child, status, WNOHANG) != child;) {
		if (vb_now() > deadline)
			return false;
		usleep(2000);
	}
	return true;
}

static void await(struct trial *trial, pid_t child)
{
	int status;

	if (!ends_within(child, timeout, &status)) {
		kill(child, SIGKILL);
		ends_within(child, VB_SECOND, &status);
		trial->end = TRIAL_HUNG;
		snprintf(trial->why, sizeof(trial->why),
			 "it hung in %.63s, and was ended after %g s", shared->step,
			 (double)timeout / VB_SECOND);
	} else if (WIFSIGNALED(status)) {
		trial->end = TRIAL_CRASHED;
		trial->code = WTERMSIG(status);
		snprintf(trial->why, sizeof(trial->why), "it crashed in %.63s: %s", shared->step,
			 strsignal(trial->code));
	} else if (shared->passed) {
		trial->end = TRIAL_PASSED;
	} else if (*shared->why) {
		trial->code = shared->error;
		memcpy(trial->why, shared->why, sizeof(trial->why) - 1);
	} else {
		trial->end = TRIAL_CRASHED;
		snprintf(trial->why, sizeof(trial->why), "it exited with status %d in %.63s",
			 WEXITSTATUS(status), shared->step);
	}
}

bool trial_run(struct trial *trial, bool (*work)(void *data), void *data, size_t size)
{
	size_t length = sizeof(*shared) + size;
	int log = memfd_create("verbena-doctor", MFD_CLOEXEC);
	pid_t child = -1;

	*trial = (struct trial){ .end = TRIAL_FAILED };
	/* If it were ignored, there would be no status to wait for. */
	signal(SIGCHLD, SIG_DFL);
	shared = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (log >= 0 && shared != MAP_FAILED) {
		memcpy(shared->data, data, size);
		child = fork();
	}
	if (!child)
		be_child(work, log);
	if (child < 0) {
		snprintf(trial->why, sizeof(trial->why), "cannot start a process to try it: %m");
	} else {
		await(trial, child);
		memcpy(data, shared->data, size);
		if (pread(log, trial->log, sizeof(trial->log) - 1, 0) < 0)
			*trial->log = '\0';
	}
	if (shared != MAP_FAILED)
		munmap(shared, length);
	if (log >= 0)
		close(log);
	return trial->end == TRIAL_PASSED;
}
