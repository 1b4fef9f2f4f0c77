/* The `verbena` command: picks a subcommand. */
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "utils/tool/tool.h"
#include "utils/verbena/commands.h"

static const struct command {
	const char *name;
	const char *summary;
	int (*main)(int argc, char **argv);
} commands[] = {
	{ "run", "run a program on Verbena's libraries and software device", command_run },
	{ "doctor", "find what keeps RDMA from working, and how to fix it", command_doctor },
	{ "status", "show the devices, and the traffic that they have carried", command_status },
	{ "top", "show live rates and errors of devices, processes and QPs", command_top },
	{ "fabric", "map an InfiniBand subnet, and find its slow links and errors",
	  command_fabric },
	{ "adapters", "say which of this host's adapters Verbena drives", command_adapters },
};

static void print_usage(FILE *stream)
{
	fputs("Usage: verbena COMMAND [ARGUMENT...]\n"
	      "       verbena --help | --version\n"
	      "\n"
	      "Commands:\n",
	      stream);
	for (size_t i = 0; i < VB_ARRAY_SIZE(commands); i++)
		fprintf(stream, "  %-8s %s\n", commands[i].name, commands[i].summary);
	fputs("\n'verbena COMMAND --help' describes one.\n", stream);
}

int main(int argc, char **argv)
{
	const char *word = argc > 1 ? argv[1] : NULL;

	if (!word) {
		print_usage(stderr);
		return EXIT_USAGE;
	}
	if (!strcasecmp(word, "--help") || !strcmp(word, "-h") || !strcasecmp(word, "help")) {
		print_usage(stdout);
		return tool_finish(0);
	}
	if (!strcasecmp(word, "--version")) {
		tool_print_version();
		return tool_finish(0);
	}
	for (size_t i = 0; i < VB_ARRAY_SIZE(commands); i++) {
		if (!strcasecmp(word, commands[i].name)) {
			optind = 2;
			return commands[i].main(argc, argv);
		}
	}
	tool_complain("unknown %s '%s'", word[0] == '-' ? "option" : "command", word);
	print_usage(stderr);
	return EXIT_USAGE;
}
