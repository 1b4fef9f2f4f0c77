#include "utils/verbena/run_options.h"

#include <string.h>
#include <unistd.h>

#include "common/settings.h"
#include "utils/tool/options.h"
#include "utils/verbena/faults.h"

static const char usage[] =
	"Usage: verbena run [OPTIONS] [--] COMMAND [ARGUMENT...]\n"
	"\n"
	"Runs COMMAND, and all that it starts, on Verbena's RDMA libraries. With no device option\n"
	"it gets what VERBENA_DEVICES names, or else the machine's devices, or else soft0.\n";

static const char notes[] =
	"The exit status is COMMAND's, or 125 if the set-up fails, 126 if COMMAND cannot be\n"
	"executed, and 127 if it is not found.\n";

static void add_device(struct run_options *options, const char *kind, struct vb_span interface)
{
	tool_append(&options->devices, "%s%s%s%.*s", options->devices ? "," : "", kind,
		    interface.length ? ":" : "", interface.length, interface.start);
}

/* The value may be a list. */
static bool add_interfaces(struct run_options *options, const char *kind, const char *value)
{
	struct vb_span list = vb_word(value), name;
	bool any = false;

	for (; vb_words_next(&list, ",", &name); any = true)
		add_device(options, kind, name);
	return any || tool_complain("--%s takes a network interface, not '%s'", kind, value);
}

static bool add_local(void *data, const char *value VB_UNUSED)
{
	struct run_options *options = data;

	if (!options->local)
		add_device(options, "local", (struct vb_span){ "", 0 });
	options->local = true;
	return true;
}

static bool add_roce(void *options, const char *value)
{
	return add_interfaces(options, "roce", value);
}

static bool add_iwarp(void *options, const char *value)
{
	return add_interfaces(options, "iwarp", value);
}

static bool add_faults(void *data, const char *value)
{
	struct run_options *options = data;

	tool_append(&options->faults, "%s%s", options->faults ? "," : "", value);
	return true;
}

/* An optional value must follow a '=', or it would be run as the command. */
static bool check_first_operand(char **command)
{
	const char *option = command[-1];
	bool is_value = false;

	if (!strcmp(option, "--check"))
		is_value = vb_word_matches(vb_word(*command), "fail|on|off");
	else if (!strcmp(option, "--trace"))
		is_value = command[1] && strchr(*command, '.') && access(*command, X_OK) &&
			   !strcmp(command[1], "--");
	return !is_value || tool_complain("write %s=%s, with the '='", option, *command);
}

bool run_options_parse(struct run_options *options, int argc, char **argv)
{
	const struct tool_option table[] = {
		{ 0, "local", NULL, "use soft0, which joins this user's processes on this host",
		  TOOL_CALL(add_local, options) },
		{ 0, "roce", "NETDEV", "use RoCEv2 over this network interface; may be repeated",
		  TOOL_CALL(add_roce, options) },
		{ 0, "iwarp", "NETDEV", "use iWARP over this network interface; may be repeated",
		  TOOL_CALL(add_iwarp, options) },
		{ 0, "fabric", "DIR", "the directory through which those processes meet",
		  TOOL_TEXT(options->fabric) },
		{ 0, "copy", "MODE", "auto, or ring to never use cross-process copy calls",
		  TOOL_CHOICE(options->copy, vb_copy_modes) },
		{ 0, "log", "LEVEL",
		  "off, warn, info or debug; warn prints the reason for each failure",
		  TOOL_CHOICE(options->log, vb_log_levels) },
		{ 0, "check", "MODE", "on, fail or off: report misuse; fail also fails the run",
		  .implied = "on", TOOL_CHOICE(options->check, vb_check_modes) },
		{ 0, "trace", "FILE", "print each call, its arguments and its result",
		  .implied = "on", TOOL_TEXT(options->trace) },
		{ 0, "pcap", "FILE", "capture the software devices' traffic, for Wireshark",
		  TOOL_TEXT(options->pcap) },
		{ 0, "fault", "SPEC", "inject faults, such as loss=1%,seed=7; may be repeated",
		  TOOL_CALL(add_faults, options) },
		{ 0, "sockets", NULL, "move TCP connections onto RDMA where the peer does so too",
		  TOOL_FLAG(options->sockets) },
		{ 0, "no-preload", NULL,
		  "leave LD_PRELOAD out: an RPATH wins, and soft0 is not in /dev or /sys",
		  TOOL_FLAG(options->no_preload) },
		{ 0 },
	};
	/* The command's options are its own. */
	const struct tool_command command = {
		.usage = usage, .notes = notes, .options = table, .in_order = true
	};

	if (tool_parse_options(&command, argc, argv) != TOOL_PARSED)
		return false;
	if (options->fabric && !*options->fabric)
		return tool_complain("--fabric takes a directory, not ''");
	/* Such a name is the next option, or a wish for standard output. */
	if (options->pcap && (!*options->pcap || *options->pcap == '-'))
		return tool_complain("--pcap takes a file, not '%s'", options->pcap);
	if (options->trace && !*options->trace)
		return tool_complain("--trace= takes a file, not ''");
	if (options->faults && !faults_check_spec("--fault", options->faults))
		return false;
	if (options->sockets && options->no_preload)
		return tool_complain("--sockets works by preloading, which --no-preload forbids");
	options->command = argv + optind;
	if (optind == argc)
		return tool_complain("no command to run");
	return check_first_operand(options->command);
}
