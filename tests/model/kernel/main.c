/* adapter_model KIND -- COMMAND: runs a command on a machine that seems to have that adapter. */
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "tests/model/kernel/kernel.h"
#include "tests/model/kernel/wire.h"

const struct device *device;

static const struct device *find_device(const char *kind)
{
	const struct device *const all[] = { &mlx5_device, &mlx4_device, &hfi1_device,
					     &qib_device };

	for (size_t i = 0; i < VB_ARRAY_SIZE(all); i++) {
		if (!strcmp(all[i]->kind, kind))
			return all[i];
	}
	return NULL;
}

static void preload_shim(void)
{
	char self[PATH_MAX] = "", *list;

	if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0)
		give_up("/proc/self/exe");
	*strrchr(self, '/') = '\0';
	if (asprintf(&list, "%s %s/libadapter_shim.so", getenv("LD_PRELOAD") ?: "", self) < 0)
		give_up("asprintf");
	setenv("LD_PRELOAD", list, 1);
	free(list);
}

static pid_t launch(char **command, const sigset_t *mask)
{
	pid_t child = fork();

	if (child < 0)
		give_up("fork");
	if (child)
		return child;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigprocmask(SIG_SETMASK, mask, NULL);
	execvp(command[0], command);
	fprintf(stderr, "adapter_model: %s: %m\n", command[0]);
	_exit(127);
}

/* After the launch, since the command must not inherit these. */
static void prepare_to_serve(void)
{
	struct rlimit files;

	signal(SIGPIPE, SIG_IGN);
	prctl(PR_SET_TIMERSLACK, 1);
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
}

static int serve(pid_t child, int signals)
{
	struct signalfd_siginfo info;
	pid_t ended;
	int status;

	for (;;) {
		server_run(signals);
		if (read(signals, &info, sizeof(info)) != sizeof(info))
			give_up("signalfd");
		if (info.ssi_signo != SIGCHLD)
			kill(child, info.ssi_signo);
		while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
			if (ended == child)
				return WIFEXITED(status) ? WEXITSTATUS(status)
							 : 128 + WTERMSIG(status);
		}
	}
}

int main(int argc, char **argv)
{
	char socket_path[PATH_MAX];
	sigset_t caught, before;
	const char *root;
	int signals;
	pid_t child;

	if (argc < 4 || strcmp(argv[2], "--") || !(device = find_device(argv[1]))) {
		fprintf(stderr, "Usage: adapter_model mlx5|mlx4|hfi1|qib -- COMMAND...\n");
		return 2;
	}
	port_set_up();
	root = sysfs_create();
	snprintf(socket_path, sizeof(socket_path), "%s/socket", root);
	server_listen(socket_path);
	setenv("SYSFS_PATH", root, 1);
	setenv(SOCKET_VARIABLE, socket_path, 1);
	preload_shim();

	sigemptyset(&caught);
	sigaddset(&caught, SIGCHLD);
	sigaddset(&caught, SIGHUP);
	sigaddset(&caught, SIGINT);
	sigaddset(&caught, SIGTERM);
	sigprocmask(SIG_BLOCK, &caught, &before);
	signals = signalfd(-1, &caught, SFD_CLOEXEC);
	if (signals < 0)
		give_up("signalfd");
	/* Yama lets a process reach only its descendants' memory, and orphans must stay such. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	child = launch(&argv[3], &before);
	prepare_to_serve();
	return serve(child, signals);
}
