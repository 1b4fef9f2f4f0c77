/* `verbena status`: shows the devices, and what has gone over them. */
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "utils/tool/options.h"
#include "utils/verbena/commands.h"
#include "utils/verbena/status/report.h"
#include "utils/verbena/variables.h"

static const char usage[] = "Usage: verbena status [OPTIONS]\n"
			    "\n"
			    "Shows the software and the kernel's RDMA devices, and the traffic "
			    "that they have carried.\n";

static const char notes[] =
	"The exit status is 1 if soft0's fabric or counters cannot be read, and 2 for a bad\n"
	"command line.\n";

static bool parse_options(bool *json, bool *prometheus, int argc, char **argv)
{
	const char *fabric = NULL;
	const struct tool_option table[] = {
		{ 0, "json", NULL, "print one JSON object", TOOL_FLAG(*json) },
		{ 0, "prometheus", NULL, "print metrics in Prometheus's text format",
		  TOOL_FLAG(*prometheus) },
		{ 0, "fabric", "DIR", "the directory through which soft0's processes meet",
		  TOOL_TEXT(fabric) },
		{ 0 },
	};
	/* Otherwise getopt would move the subcommand's name among the operands. */
	const struct tool_command command = {
		.usage = usage, .notes = notes, .options = table, .in_order = true
	};

	if (!tool_parse_command(&command, 0, argc, argv))
		return false;
	if (*json && *prometheus)
		return tool_complain("give --json or --prometheus, not both");
	return survey_choose_fabric(fabric);
}

int command_status(int argc, char **argv)
{
	struct survey survey = { 0 };
	bool json = false, prometheus = false;
	int status;

	if (!parse_options(&json, &prometheus, argc, argv)) {
		fputs("Try 'verbena status --help'.\n", stderr);
		return EXIT_USAGE;
	}
	setlocale(LC_CTYPE, "");
	variables_tell_of_slips();
	survey_soft(&survey);
	survey_kernel(&survey);
	if (json)
		report_json(&survey);
	else if (prometheus)
		report_prometheus(&survey);
	else
		report_text(&survey);
	status = survey_complain(&survey) ? EXIT_SUCCESS : EXIT_FAILURE;
	if (!variables_check_devices())
		status = EXIT_FAILURE;
	survey_free(&survey);
	return tool_finish(status);
}
