/* The command line of a test program that takes the device as a parameter. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "device.h"
#include "hosts.h"

struct options options = { .port = 1, .gid_index = -1, .seed = 1, .divisor = 1 };

static int usage(FILE *to, int status)
{
	fprintf(to,
		"usage: %s [OPTIONS] [TEST...]\n"
		"  -d DEVICE  the device to test (default: the first)\n"
		"  -i PORT    its port (default: 1)\n"
		"  -g INDEX   use a global route header, with this source GID\n"
		"  -H NETNS,FABRIC,ADDRESS\n"
		"             a host, for the next rank and those after it: its network\n"
		"             namespace's file, its fabric directory and its IP address\n"
		"  -s SEED    the seed of the random tests (default: 1)\n"
		"  -x N       do 1/N of the repetitions, for a slow device\n"
		"  -l         list the tests instead of running them\n"
		"TEST is a name, or a part of one; !TEST leaves tests out.\n",
		program_invocation_short_name);
	return status;
}

static uint64_t number(int option, uint64_t least, uint64_t most)
{
	char *end;
	uint64_t value = strtoull(optarg, &end, 0);

	if (end == optarg || *end || *optarg == '-' || value < least || value > most) {
		fprintf(stderr, "-%c %s: expected a number from %ju to %ju\n", option, optarg,
			(uintmax_t)least, (uintmax_t)most);
		exit(2);
	}
	return value;
}

/* One message instead of one from every test. A child looks, so that this process stays clean. */
static bool device_opens(void)
{
	pid_t child = fork();
	int status = -1;

	if (!child) {
		alarm(PEER_WAIT_MS / 1000);
		host_enter(0);
		if (device_open())
			_exit(0);
		fprintf(stderr, "%s: cannot open %s: %s. %s\n", program_invocation_short_name,
			options.device ?: "any device", strerror(errno), last_explanation());
		_exit(1);
	}
	return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

int main(int argc, char **argv)
{
	bool list = false;

	for (int option; (option = getopt(argc, argv, "d:i:g:H:s:x:lh")) != -1;) {
		switch (option) {
		case 'd':
			options.device = optarg;
			break;
		case 'i':
			options.port = number(option, 1, UINT8_MAX);
			break;
		case 'g':
			options.gid_index = number(option, 0, UINT8_MAX);
			break;
		case 'H':
			if (!hosts_add(optarg))
				return usage(stderr, 2);
			break;
		case 's':
			options.seed = number(option, 0, UINT64_MAX);
			break;
		case 'x':
			options.divisor = number(option, 1, 1000);
			break;
		case 'l':
			list = true;
			break;
		case 'h':
			return usage(stdout, 0);
		default:
			return usage(stderr, 2);
		}
	}
	if (list) {
		peer_list(argv + optind);
		return 0;
	}
	peer_prologue = host_enter;
	return device_opens() ? peer_main(program_invocation_short_name, argv + optind) : 1;
}
