#include <stdio.h>

#include "support.h"
#include "tests/behaviour/support/hosts.h"

static void enter_host(int rank)
{
	host_enter(rank);
	host = host_address(rank);
}

static bool is_address(const char *text)
{
	struct in6_addr parsed;

	return text && inet_pton(strchr(text, ':') ? AF_INET6 : AF_INET, text, &parsed) == 1;
}

int main(int argc, char **argv)
{
	int next = 1;

	if (argc > 1 && !strcmp(argv[1], "-l")) {
		peer_list(argv + 2);
		return 0;
	}
	for (; next + 1 < argc && !strcmp(argv[next], "-H") && hosts_add(argv[next + 1]); next += 2)
		peer_prologue = enter_host;
	server_host = host = peer_prologue ? host_address(SERVER) : argv[next++];
	if (!is_address(host)) {
		fprintf(stderr,
			"usage: %s ADDRESS [TEST...]\n"
			"       %s -H NETNS,FABRIC,ADDRESS... [TEST...]\n"
			"       %s -l [TEST...]\n"
			"ADDRESS is a numeric address of the device to test.\n"
			"With -H, rank N runs on host N, or on the last. -l only lists the tests.\n"
			"TEST is a name, or a part of one; !TEST leaves tests out.\n",
			argv[0], argv[0], argv[0]);
		return 2;
	}
	return peer_main(program_invocation_short_name, argv + next);
}
