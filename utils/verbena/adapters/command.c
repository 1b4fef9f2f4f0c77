/* `verbena adapters`. The package verbena-system goes by its exit status. */
#include <stdio.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/escape.h"
#include "utils/tool/memory.h"
#include "utils/tool/options.h"
#include "utils/verbena/adapters/adapters.h"
#include "utils/verbena/commands.h"
#include "utils/verbena/environment.h"
#include "utils/verbena/libraries.h"

static const char usage[] =
	"Usage: verbena adapters [OPTIONS]\n"
	"\n"
	"Lists this host's RDMA adapters, also those whose driver is not loaded, and says\n"
	"which of them Verbena drives.\n";

static const char notes[] =
	"The exit status is 1 if one is not driven, 2 for a bad command line, and 3 if the\n"
	"adapters cannot be listed.\n";

static void print(const struct adapter *adapter)
{
	char *line = tool_format("%s (driver %s%s): %s%s", adapter->name, adapter->driver,
				 adapter->dormant ? ", no RDMA device yet" : "",
				 adapter->driven ? "driven as " : "NOT DRIVEN: ", adapter->detail);

	vb_escape_terminal(stdout, line);
	putchar('\n');
	free(line);
}

static int report(const char *libraries, bool only_undriven)
{
	int status = EXIT_SUCCESS;
	struct adapters *found;
	struct trial trial;

	trial_set_timeout(60 * VB_SECOND);
	found = adapters_find(libraries, &trial);
	if (!found) {
		tool_complain("cannot list the adapters: %s", trial.why);
		return EXIT_UNKNOWN;
	}
	for (unsigned int i = 0; i < found->count; i++) {
		if (!found->each[i].driven)
			status = EXIT_FAILURE;
		if (!found->each[i].driven || !only_undriven)
			print(&found->each[i]);
	}
	if (!found->count && !only_undriven)
		puts("This host has no RDMA adapter.");
	free(found);
	return status;
}

int command_adapters(int argc, char **argv)
{
	bool only_undriven = false;
	const struct tool_option table[] = {
		{ 0, "undriven", NULL, "list only those that Verbena does not drive",
		  TOOL_FLAG(only_undriven) },
		{ 0 },
	};
	const struct tool_command command = {
		.usage = usage, .notes = notes, .options = table, .in_order = true
	};
	char *libraries;
	int status;

	tool_set_status_without_memory(EXIT_UNKNOWN);
	if (!tool_parse_command(&command, 0, argc, argv)) {
		fputs("Try 'verbena adapters --help'.\n", stderr);
		return EXIT_USAGE;
	}
	/* Under `verbena run`, /sys would show the software devices as the kernel's. */
	if (!environment_shed_preloads(argv))
		return EXIT_UNKNOWN;
	libraries = libraries_directory();
	status = libraries ? report(libraries, only_undriven) : EXIT_UNKNOWN;
	free(libraries);
	return tool_finish(0) ? EXIT_UNKNOWN : status;
}
