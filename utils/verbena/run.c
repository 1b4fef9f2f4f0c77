/*
 * `verbena run`: prepares the environment, then becomes the command. No process of ours remains,
 * so the exit status, signals and terminal are the command's own. Only --check=fail leaves one.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/capture_file.h"
#include "common/interface.h"
#include "common/settings.h"
#include "common/soft_requests.h"
#include "common/words.h"
#include "utils/tool/memory.h"
#include "utils/tool/tool.h"
#include "utils/verbena/commands.h"
#include "utils/verbena/environment.h"
#include "utils/verbena/faults.h"
#include "utils/verbena/libraries.h"
#include "utils/verbena/probe.h"
#include "utils/verbena/run_options.h"
#include "utils/verbena/variables.h"
#include "utils/verbena/verdict.h"

/* As env(1) and the shells have them. */
enum {
	EXIT_LAUNCHER = 125,
	EXIT_CANNOT_EXECUTE,
	EXIT_NOT_FOUND
};

/* Absolute, since the command may change directory. It need not exist yet. */
static bool set_path(const char *variable, const char *option)
{
	struct vb_span path = vb_word(option ?: getenv(variable));
	char *here, *absolute;

	if (!path.length)
		return true;
	here = *path.start == '/' ? tool_format("%s", "") : getcwd(NULL, 0);
	if (!here)
		return tool_complain("cannot make '%.*s' absolute: %s", path.length, path.start,
				     strerror(errno));
	absolute =
		tool_format("%s%s%.*s", here, strlen(here) > 1 ? "/" : "", path.length, path.start);
	environment_set(variable, absolute);
	free(absolute);
	free(here);
	return true;
}

/* Only the option starts the file afresh: the variable may be that of a run around this one. */
static bool set_capture(const char *option)
{
	const char *path;
	int fd, error;

	if (!set_path("VERBENA_PCAP", option))
		return false;
	path = getenv("VERBENA_PCAP");
	if (!path || !vb_word(path).length)
		return true;
	error = vb_capture_open(path, option, &fd);
	if (error)
		return tool_complain("cannot capture to %s: %s", path, vb_capture_trouble(error));
	close(fd);
	return true;
}

/* A FIFO is not opened, since its reader would take the close for the end. */
static bool can_trace_to(const char *path)
{
	struct stat status;
	int fd;

	if (!path || !vb_word(path).length || (!stat(path, &status) && S_ISFIFO(status.st_mode)))
		return true;
	fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY, 0600);
	if (fd < 0)
		return tool_complain("cannot trace to %s: %s", path, strerror(errno));
	close(fd);
	return true;
}

/* VERBENA_TRACE is on, off, or a file. */
static bool set_trace(const char *option)
{
	bool on;

	if (!vb_word_boolean("", vb_word(option ?: getenv("VERBENA_TRACE")), &on, NULL))
		return set_path("VERBENA_TRACE", option) && can_trace_to(getenv("VERBENA_TRACE"));
	environment_set("VERBENA_TRACE", on ? "on" : "off");
	return true;
}

static bool set_variables(const struct run_options *options)
{
	if (options->devices)
		environment_set("VERBENA_DEVICES", options->devices);
	if (options->copy)
		environment_set("VERBENA_COPY", options->copy);
	if (options->log)
		environment_set("VERBENA_LOG", options->log);
	if (options->check)
		environment_set("VERBENA_CHECK", options->check);
	if (options->faults)
		environment_set("VERBENA_FAULT", options->faults);
	if (options->sockets)
		environment_set("VERBENA_SOCKETS", "on");
	/* The library could only print a notice, and a CI job would pass unchecked. */
	return variables_check_choice("VERBENA_CHECK", vb_check_modes) &&
	       set_path("VERBENA_FABRIC", options->fabric) && set_trace(options->trace) &&
	       set_capture(options->pcap);
}

/* Only a notice: the device exists, and its port comes up with the interface. */
static void tell_of_down_interfaces(void)
{
	struct vb_soft_request request;
	struct vb_interface interface;
	char why[256];

	for (unsigned int index = 0; vb_soft_network_request(index, &request); index++) {
		if (vb_interface_find(request.interface, 0, &interface) ||
		    vb_interface_is_up(&interface))
			continue;
		vb_interface_explain_down(&interface, why, sizeof(why));
		tool_complain("soft%s%u reaches no other host: %s", vb_soft_kind_name(request.roce),
			      request.number, why);
	}
}

/* Listing also finds a bad setting now, which the command might report as "no devices". */
static bool choose_devices(const char *directory)
{
	int count = probe_count_devices(directory);

	if (count == 0 && !vb_word_of_variable("VERBENA_DEVICES").length &&
	    !libraries_lack_soft0()) {
		environment_set("VERBENA_DEVICES", "local");
		count = probe_count_devices(directory);
	}
	if (count < 0 || !faults_check_devices(count))
		return false;
	if (vb_word_of_variable("VERBENA_PCAP").length && !vb_soft_requests_count())
		tool_complain("only software devices are captured, and this run has none; add "
			      "--local, --roce or --iwarp");
	return true;
}

static void offer_to_developers(const char *bin, const char *libraries)
{
	char *pkgconfig = libraries_find_pkgconfig(libraries);
	char *manual = libraries_find_manual(bin);

	environment_pkgconfig_first(pkgconfig);
	environment_manual_first(manual);
	free(manual);
	free(pkgconfig);
}

/* The variable is the option of a run around this one, or stands in for it. */
static bool preload_sockets(const char *directory)
{
	struct vb_span word = vb_word_of_variable("VERBENA_SOCKETS");
	struct vb_refusal why;
	bool on = false;

	if (word.length && !vb_word_boolean("VERBENA_SOCKETS", word, &on, &why))
		return tool_complain("%s", why.text);
	return !on || environment_preload_sockets(directory);
}

/* Debian's script drops its own library if LD_PRELOAD is set. The search path finds ours. */
static bool needs_empty_preload(char **command)
{
	return !strcmp(basename(command[0]), "ibsim-run");
}

static bool prepare(const struct run_options *options)
{
	char *bin = libraries_own_directory();
	char *found = bin ? libraries_find(bin) : NULL;
	char *directory = found ? libraries_loader_name(found) : NULL;
	bool ready = directory && set_variables(options) && choose_devices(directory);

	if (ready) {
		tell_of_down_interfaces();
		environment_search_first(directory);
		environment_run_last(bin);
		offer_to_developers(bin, found);
	}
	if (ready && !options->no_preload && !needs_empty_preload(options->command)) {
		environment_preload(directory);
		ready = preload_sockets(directory);
	}
	free(directory);
	free(found);
	free(bin);
	return ready;
}

static int execute(char **command)
{
	int error;

	execvp(command[0], command);
	error = errno;
	if (error == ENOENT && !strchr(command[0], '/'))
		tool_complain("cannot run '%s': command not found", command[0]);
	else if (error == ENOENT && access(command[0], F_OK) == 0)
		tool_complain("cannot run '%s': its interpreter is missing", command[0]);
	else
		tool_complain("cannot run '%s': %s", command[0], strerror(error));
	return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}

int command_run(int argc, char **argv)
{
	static struct run_options options;

	tool_set_status_without_memory(EXIT_LAUNCHER);
	if (!run_options_parse(&options, argc, argv)) {
		fputs("Try 'verbena run --help'.\n", stderr);
		return EXIT_LAUNCHER;
	}
	/* An outer launcher's libibverbs may be another build: start again without it loaded. */
	if (!environment_shed_preloads(argv))
		return EXIT_LAUNCHER;
	variables_tell_of_slips();
	return prepare(&options) && verdict_supervise() ? execute(options.command) : EXIT_LAUNCHER;
}
