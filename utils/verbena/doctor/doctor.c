/* `verbena doctor`: says what stands between a program and RDMA, and the command that fixes it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/settings.h"
#include "common/words.h"
#include "utils/tool/memory.h"
#include "utils/tool/options.h"
#include "utils/verbena/commands.h"
#include "utils/verbena/doctor/checks.h"
#include "utils/verbena/environment.h"
#include "utils/verbena/libraries.h"
#include "utils/verbena/variables.h"

#define LONGEST_HOST_NAME 255

struct doctor_options {
	char *device;
	char peer[LONGEST_HOST_NAME + 1];
	uint64_t timeout;
	bool json;
};

static const char usage[] =
	"Usage: verbena doctor [OPTIONS] [PEER]\n"
	"\n"
	"Checks this host and its RDMA devices, and gives the command that fixes each\n"
	"problem. With a PEER, names the device and GID index that reach that address.\n";

static const char notes[] =
	"The exit status is 1 if there is a problem, 2 for a bad command line, and 3 if\n"
	"there is no report. Warnings and tuning leave it 0.\n";

static bool take_peer(struct doctor_options *options, const char *text)
{
	struct vb_span name = vb_word(text);

	if (name.length > 2 && name.start[0] == '[' && name.start[name.length - 1] == ']')
		name = (struct vb_span){ name.start + 1, name.length - 2 };
	if (!name.length || name.length > LONGEST_HOST_NAME)
		return tool_complain("the peer is an address or a name of 1 to %d characters",
				     LONGEST_HOST_NAME);
	memcpy(options->peer, name.start, name.length);
	return true;
}

static bool take_device(void *data, const char *text)
{
	struct doctor_options *options = data;
	struct vb_span name = vb_word(text);

	free(options->device);
	options->device = tool_format("%.*s", name.length, name.start);
	return true;
}

static bool take_timeout(void *data, const char *text)
{
	return tool_parse_duration("--timeout", text, VB_SECOND, VB_SECOND, 3600 * VB_SECOND, data);
}

static bool parse_options(struct doctor_options *options, int argc, char **argv)
{
	const struct tool_option table[] = {
		{ 'd', "device", "NAME", "examine only this device",
		  TOOL_CALL(take_device, options) },
		{ 0, "json", NULL, "print one JSON object", TOOL_FLAG(options->json) },
		{ 0, "timeout", "TIME", "how long a device may take to answer (default 15s)",
		  TOOL_CALL(take_timeout, &options->timeout) },
		{ 0 },
	};
	/* Otherwise getopt would move the subcommand's name among the operands. */
	const struct tool_command command = {
		.usage = usage, .notes = notes, .options = table, .in_order = true
	};

	while (tool_parse_options(&command, argc, argv) == TOOL_PARSED) {
		if (optind == argc)
			return true;
		if (*options->peer)
			return tool_complain("unexpected argument '%s'",
					     vb_word_shown(vb_word(argv[optind])).text);
		if (!take_peer(options, argv[optind++]))
			return false;
		if (optind == argc)
			return true;
	}
	return false;
}

static void examine(struct findings *findings, const struct machine *machine)
{
	findings->subject = "host";
	check_library(findings, machine);
	check_modules(findings, machine);
	check_system(findings, machine);
	if (machine_has(machine, DEVICE_KERNEL))
		check_memlock(findings, machine);
	if (machine_has(machine, DEVICE_LOCAL) || machine_has(machine, DEVICE_ROCE) ||
	    machine_has(machine, DEVICE_IWARP)) {
		check_fabric(findings);
		check_copy(findings, machine);
	}
	if (machine_has(machine, DEVICE_ROCE))
		check_socket_buffers(findings);
	check_governor(findings);

	for (const struct device *device = machine->devices; device; device = device->next) {
		findings->subject = device->name;
		check_access(findings, machine, device);
		check_ports(findings, machine, device);
		check_placement(findings, device);
	}
	findings->subject = "peer";
	if (findings->peer)
		check_peer(findings, machine);
}

static int consult(const struct doctor_options *options, struct machine *machine)
{
	struct findings findings = { .peer = *options->peer ? options->peer : NULL };
	int status;

	trial_set_timeout(options->timeout);
	machine->only = options->device;
	machine_survey(machine);
	if (options->device && !machine->devices && !machine->refused &&
	    machine->listing.end == TRIAL_PASSED) {
		tool_complain(
			"there is no device '%s'; 'verbena doctor' examines all that there are",
			vb_word_shown(vb_word(options->device)).text);
		return EXIT_FAILURE;
	}
	examine(&findings, machine);
	if (options->json)
		findings_print_json(&findings);
	else
		findings_print_text(&findings);
	status = findings.counts[VERDICT_PROBLEM] ? EXIT_FAILURE : EXIT_SUCCESS;
	findings_free(&findings);
	return status;
}

int command_doctor(int argc, char **argv)
{
	/* The doctor's own transfers are no part of a run that is being watched. */
	static const char *const watchers[] = { "VERBENA_CHECK", "VERBENA_LOG", "VERBENA_PCAP",
						"VERBENA_TRACE" };
	struct doctor_options options = { .timeout = 15 * VB_SECOND };
	struct machine machine = { 0 };
	int status;

	tool_set_status_without_memory(EXIT_UNKNOWN);
	if (!parse_options(&options, argc, argv)) {
		fputs("Try 'verbena doctor --help'.\n", stderr);
		free(options.device);
		return EXIT_USAGE;
	}
	/* Under `verbena run`, /sys would show the software devices as the kernel's. */
	if (!environment_shed_preloads(argv))
		return EXIT_UNKNOWN;
	variables_check_choice("VERBENA_CHECK", vb_check_modes);
	variables_check_choice("VERBENA_LOG", vb_log_levels);
	for (size_t i = 0; i < VB_ARRAY_SIZE(watchers); i++)
		unsetenv(watchers[i]);
	variables_tell_of_slips();
	machine.libraries = libraries_directory();
	status = machine.libraries ? consult(&options, &machine) : EXIT_FAILURE;
	machine_free(&machine);
	free(options.device);
	return tool_finish(0) ? EXIT_UNKNOWN : status;
}
