#include "utils/verbena/verdict.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/verdict.h"
#include "common/words.h"
#include "utils/tool/tool.h"
#include "utils/verbena/environment.h"

static const int relayed[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM };

static int await_child(pid_t child, const sigset_t *signals)
{
	siginfo_t info;
	int status = 0;

	while (!waitpid(child, &status, WNOHANG)) {
		/* What the terminal sends has reached the child too. */
		if (sigwaitinfo(signals, &info) > 0 && info.si_signo != SIGCHLD &&
		    info.si_code != SI_KERNEL)
			kill(child, info.si_signo);
	}
	return status;
}

/* A launcher around this one is told of them too. */
static size_t count_findings(int fd, const char *outer)
{
	int outer_fd = outer ? open(outer, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
	char text[4096];
	size_t lines = 0;
	ssize_t length;

	while ((length = read(fd, text, sizeof(text))) > 0) {
		for (ssize_t i = 0; i < length; i++)
			lines += text[i] == '\n';
		if (outer_fd >= 0 && write(outer_fd, text, (size_t)length) < 0)
			tool_complain("cannot write to '%s': %s", outer, strerror(errno));
	}
	return lines;
}

static _Noreturn void die_of(int number)
{
	sigset_t only;

	/* The core that matters is the child's. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	signal(number, SIG_DFL);
	sigemptyset(&only);
	sigaddset(&only, number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	raise(number);
	exit(128 + number);
}

static _Noreturn void conclude(int status, size_t findings)
{
	if (findings)
		tool_complain("--check=fail: %zu finding%s", findings, findings == 1 ? "" : "s");
	if (WIFSIGNALED(status))
		die_of(WTERMSIG(status));
	exit(WEXITSTATUS(status) ?: findings ? VB_EXIT_FINDINGS : 0);
}

static bool supervise(int fd, const char *path)
{
	const char *outer = getenv(VB_FINDINGS_VARIABLE);
	struct sigaction reaping;
	sigset_t signals, before;
	pid_t parent = getpid(), child;
	int status;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	for (size_t i = 0; i < VB_ARRAY_SIZE(relayed); i++)
		sigaddset(&signals, relayed[i]);
	sigprocmask(SIG_BLOCK, &signals, &before);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &reaping);
	child = fork();
	if (child < 0) {
		tool_complain("cannot start the command: %s", strerror(errno));
		unlink(path);
		return false;
	}
	if (child) {
		status = await_child(child, &signals);
		unlink(path);
		conclude(status, count_findings(fd, outer));
	}
	/* SIGKILL cannot be passed on. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigaction(SIGCHLD, &reaping, NULL);
	sigprocmask(SIG_SETMASK, &before, NULL);
	environment_set(VB_FINDINGS_VARIABLE, path);
	return getppid() == parent;
}

bool verdict_supervise(void)
{
	const char *directory = getenv("TMPDIR");
	char *path;
	bool started;
	int fd;

	if (!vb_span_is(vb_word_of_variable("VERBENA_CHECK"), "fail"))
		return true;
	path = tool_format("%s/verbena-check-XXXXXX",
			   directory && *directory == '/' ? directory : "/tmp");
	fd = mkostemp(path, O_CLOEXEC);
	started = fd >= 0 ? supervise(fd, path)
			  : tool_complain("--check=fail cannot create '%s': %s; set TMPDIR", path,
					  strerror(errno));
	free(path);
	return started;
}
