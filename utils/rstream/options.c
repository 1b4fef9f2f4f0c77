#include "utils/rstream/options.h"

#include <limits.h>

#include "common/words.h"
#include "utils/tool/options.h"

static const char usage[] =
	"Usage: rstream [OPTIONS]               the server\n"
	"       rstream -s ADDRESS [OPTIONS]    the client\n"
	"Times messages that go back and forth over an rsocket. Give both sides the same -S, -C,\n"
	"-I and -T verify. With none of the first three, it runs a series of sizes.\n";

static const char notes[] =
	"-T may be repeated, and takes a word or its first letter:\n"
	"  nonblocking  retry each call until it succeeds (the default)\n"
	"  blocking     sleep in each call\n"
	"  async        poll before each call\n"
	"  verify       check every byte that arrives\n"
	"  resolve      look addresses up through rdma_cm\n"
	"  sockets      use TCP, not RDMA\n"
	"  fork         use TCP, and serve each connection in a child process\n";

static bool take_test(void *data, const char *value)
{
	static const char *const choices[] = { "sockets|s|socket",
					       "async|a|asynchronous",
					       "blocking|b|block",
					       "fork|f",
					       "nonblocking|n|nonblock",
					       "resolve|r",
					       "verify|v",
					       NULL };
	struct options *options = data;
	struct vb_refusal why;
	int index;
	char letter;

	if (!vb_word_choice("-T", vb_word(value), choices, &index, &why))
		return tool_complain("%s", why.text);
	letter = choices[index][0];
	if (letter == 's' || letter == 'f')
		options->meeting.calls = &socket_tcp;
	if (letter == 'b' || letter == 'n')
		options->blocking = letter == 'b';
	options->polled |= letter == 'a';
	options->forking |= letter == 'f';
	options->meeting.by_rdma_cm |= letter == 'r';
	options->verify |= letter == 'v';
	return true;
}

static bool take_format(void *data, const char *value)
{
	static const char *const choices[] = { "name|n", "ip|i", "ipv6", "gid|g", NULL };
	static const int families[] = { AF_UNSPEC, AF_UNSPEC, AF_INET6, AF_IB };
	struct socket_meeting *meeting = data;
	struct vb_refusal why;
	int index;

	if (!vb_word_choice("-f", vb_word(value), choices, &index, &why))
		return tool_complain("%s", why.text);
	meeting->numeric = index != 0;
	meeting->family = families[index];
	meeting->by_rdma_cm |= meeting->family == AF_IB;
	return true;
}

static bool take_size(void *data, const char *value)
{
	struct options *options = data;

	if (!vb_word_matches(vb_word(value), "all"))
		return tool_parse("-S", value, 1, INT_MAX, &options->size);
	options->all_sizes = true;
	return true;
}

bool options_parse(struct options *options, int argc, char **argv)
{
	struct socket_meeting *meeting = &options->meeting;
	const struct tool_option table[] = {
		{ 's', NULL, "ADDRESS", "be the client of this server",
		  TOOL_TEXT(meeting->server) },
		{ 'b', NULL, "ADDRESS", "this side's own address (0.0.0.0; :: for IPv6)",
		  TOOL_TEXT(meeting->own) },
		{ 'f', NULL, "FORMAT", "how addresses are written: name, ip, ipv6 or gid (name)",
		  TOOL_CALL(take_format, meeting) },
		{ 'p', NULL, "PORT", "the server's port (7471)",
		  TOOL_NUMBER(meeting->port, 1, UINT16_MAX) },
		{ 'S', NULL, "BYTES", "the size of a message (1000), or `all` for a longer series",
		  TOOL_CALL(take_size, options) },
		{ 'C', NULL, "COUNT", "messages that each side sends in its turn (1000)",
		  TOOL_NUMBER(options->count, 1, INT_MAX) },
		{ 'I', NULL, "COUNT", "turns that each side takes (1)",
		  TOOL_NUMBER(options->iterations, 1, INT_MAX) },
		{ 'B', NULL, "BYTES", "SO_SNDBUF and SO_RCVBUF (524288; TCP sizes its own)",
		  TOOL_NUMBER(options->buffer_size, 0, INT_MAX) },
		{ 'i', NULL, "BYTES", "the most that is sent inline (the library's default)",
		  TOOL_NUMBER(options->inline_size, 0, UINT16_MAX) },
		{ 'k', NULL, "SECONDS", "probe a connection that is idle for so long (never)",
		  TOOL_NUMBER(options->keepalive, 0, INT16_MAX) },
		{ 'T', NULL, "TEST", "how to run: see below", TOOL_CALL(take_test, options) },
		{ 0 },
	};
	const struct tool_command command = { .usage = usage, .notes = notes, .options = table };

	*options = (struct options){
		.meeting = { .calls = &socket_rdma, .port = 7471 },
		.inline_size = UNSET,
	};
	if (tool_parse_options(&command, argc, argv) != TOOL_PARSED)
		return false;
	if (optind < argc)
		return tool_complain("unexpected argument '%s'; -s gives the server's address",
				     argv[optind]);
	if (meeting->family == AF_IB && meeting->calls == &socket_tcp)
		return tool_complain("TCP cannot reach a GID, so -f gid needs rsockets");
	return true;
}
