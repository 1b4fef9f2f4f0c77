/* rcopy: copies a file over an rsocket. */
#include <locale.h>
#include <signal.h>
#include <string.h>

#include "utils/rcopy/rcopy.h"
#include "utils/tool/options.h"

static const char usage[] =
	"Usage: rcopy [OPTIONS]                                the server\n"
	"       rcopy SOURCE SERVER[:DESTINATION] [OPTIONS]    the client\n"
	"Copies a file over an rsocket. The server stores what anyone sends it, under the\n"
	"directory where it started. An IPv6 address goes in brackets.\n";

/* Cuts SERVER[:DESTINATION] in two. Leaves `destination` alone if there is none. */
static bool split_target(char *target, const char **server, const char **destination)
{
	bool bracketed = target[0] == '[';
	char *start = target + bracketed, *end = strchrnul(start, bracketed ? ']' : ':');
	const char *rest = end + (*end == ']');

	if (end == start || (bracketed && !*end) || (*rest && *rest != ':'))
		return tool_complain("'%s' is neither SERVER[:DESTINATION] nor "
				     "[IPV6][:DESTINATION]",
				     target);
	if (*rest && rest[1])
		*destination = rest + 1;
	*end = '\0';
	*server = start;
	return true;
}

static bool parse(struct socket_meeting *meeting, const char **source, const char **destination,
		  int argc, char **argv)
{
	const struct tool_option table[] = {
		{ 'p', NULL, "PORT", "the server's port (7427)",
		  TOOL_NUMBER(meeting->port, 1, UINT16_MAX) },
		{ 'b', NULL, "ADDRESS", "this side's own address (0.0.0.0; :: for IPv6)",
		  TOOL_TEXT(meeting->own) },
		{ 0 },
	};
	const struct tool_command command = { .usage = usage, .options = table };

	if (!tool_parse_command(&command, 2, argc, argv))
		return false;
	if (optind == argc)
		return true;
	*source = *destination = argv[optind];
	if (optind + 1 == argc)
		return tool_complain("name the server that is to get '%s'", *source);
	return split_target(argv[optind + 1], &meeting->server, destination);
}

int main(int argc, char **argv)
{
	struct socket_meeting meeting = { .calls = &socket_rdma, .port = 7427 };
	const char *source = NULL, *destination = NULL;

	/* For the names that the server prints. */
	setlocale(LC_CTYPE, "");
	if (!parse(&meeting, &source, &destination, argc, argv)) {
		tool_suggest_help();
		return EXIT_USAGE;
	}
	/* Each becomes an error, which the other side is told of. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	return tool_finish(source ? client_run(&meeting, source, destination)
				  : server_run(&meeting));
}
