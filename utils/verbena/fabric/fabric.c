/* `verbena fabric`: discovers an InfiniBand subnet, and says what is wrong with it. */
#include <stdio.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/words.h"
#include "utils/tool/memory.h"
#include "utils/tool/options.h"
#include "utils/verbena/commands.h"
#include "utils/verbena/fabric/channel.h"
#include "utils/verbena/fabric/report.h"

static const char usage[] = "Usage: verbena fabric [OPTIONS]\n"
			    "\n"
			    "Discovers an InfiniBand subnet, and finds slow links, errors, silent "
			    "nodes and duplicate GUIDs.\n";

static const char notes[] =
	"It changes nothing. The exit status is 0 with no problem, 1 with any, 2 for a bad\n"
	"command line, and 3 if it cannot look at the subnet.\n";

struct options {
	const char *device;
	int port;
	bool json, dot, nodes, links, no_counters;
	struct query_settings settings;
	struct tolerance tolerance;
};

static bool parse_timeout(void *timeout, const char *text)
{
	return tool_parse_duration("--timeout", text, VB_MILLISECOND, VB_MILLISECOND,
				   60 * VB_SECOND, timeout);
}

static bool parse_key(void *key, const char *text)
{
	struct vb_refusal why;

	return vb_word_count("--m-key", vb_word(text), 0, UINT64_MAX, key, &why) ||
	       tool_complain("%s", why.text);
}

static bool parse_options(struct options *options, int argc, char **argv)
{
	const struct tool_option table[] = {
		{ 'd', "device", "NAME", "start from this device (default: the first that can)",
		  TOOL_TEXT(options->device) },
		{ 'p', "port", "N", "start from this port of it",
		  TOOL_NUMBER(options->port, 0, 254) },
		{ 0, "nodes", NULL, "list every node; with --dot, draw every adapter",
		  TOOL_FLAG(options->nodes) },
		{ 0, "links", NULL, "list every link", TOOL_FLAG(options->links) },
		{ 0, "json", NULL, "print everything as one JSON object",
		  TOOL_FLAG(options->json) },
		{ 0, "dot", NULL, "print a picture for Graphviz", TOOL_FLAG(options->dot) },
		{ 0, "no-counters", NULL, "do not read error counters",
		  TOOL_FLAG(options->no_counters) },
		{ 0, "threshold", "N", "the least count of errors that is a problem (default: 1)",
		  TOOL_NUMBER(options->tolerance.errors, 1, 65535) },
		{ 0, "fast-enough", "GBPS", "a link with this many Gb/s is not slow",
		  TOOL_NUMBER(options->tolerance.fast_enough, 1, 100000) },
		{ 0, "window", "N", "MADs in flight (default: 16)",
		  TOOL_NUMBER(options->settings.window, 1, QUERIES_MOST_WINDOW) },
		{ 0, "timeout", "TIME", "how long to wait for each answer (default: 200ms)",
		  TOOL_CALL(parse_timeout, &options->settings.timeout) },
		{ 0, "retries", "N", "how often to ask again (default: 3)",
		  TOOL_NUMBER(options->settings.retries, 0, QUERIES_MOST_RETRIES) },
		{ 0, "m-key", "KEY", "the management key of a protected subnet",
		  TOOL_CALL(parse_key, &options->settings.m_key) },
		{ 0 },
	};
	const struct tool_command command = {
		.usage = usage, .notes = notes, .options = table, .in_order = true
	};

	if (!tool_parse_command(&command, 0, argc, argv))
		return false;
	if (options->json && options->dot)
		return tool_complain("give --json or --dot, not both");
	return true;
}

static int print_report(const struct options *options, const struct channel *channel,
			const struct discovery *discovery)
{
	struct problems problems = { .tolerance = options->tolerance };
	const struct fabric_report report = {
		.discovery = discovery,
		.subnet = &discovery->subnet,
		.problems = &problems,
		.device = channel->device,
		.port = channel->port,
		.nodes = options->nodes,
		.links = options->links,
	};
	int status;

	if (!discovery->subnet.origin) {
		tool_complain("%s port %d does not answer for itself; if the subnet has a "
			      "management key, give --m-key",
			      channel->device, channel->port);
		return EXIT_UNKNOWN;
	}
	problems_find(&problems, &discovery->subnet);
	if (options->json)
		fabric_print_json(&report);
	else if (options->dot)
		fabric_print_dot(&report);
	else
		fabric_print_text(&report);
	status = problems.count ? EXIT_FAILURE : EXIT_SUCCESS;
	problems_free(&problems);
	return tool_finish(0) ? EXIT_UNKNOWN : status;
}

int command_fabric(int argc, char **argv)
{
	struct options options = {
		.port = CHANNEL_ANY_PORT,
		.settings = { .window = 16, .retries = 3, .timeout = 200 * VB_MILLISECOND },
		.tolerance = { .errors = 1 },
	};
	struct discovery *discovery;
	struct channel channel;
	int status = EXIT_UNKNOWN;

	tool_set_status_without_memory(EXIT_UNKNOWN);
	if (!parse_options(&options, argc, argv)) {
		fputs("Try 'verbena fabric --help'.\n", stderr);
		return EXIT_USAGE;
	}
	if (!channel_open(&channel, options.device, options.port))
		return EXIT_UNKNOWN;
	discovery = discovery_start(&options.settings, !options.no_counters);
	if (channel_run(&channel, discovery))
		status = print_report(&options, &channel, discovery);
	discovery_free(discovery);
	channel_close(&channel);
	return status;
}
