/* docs/stress.md describes the trials. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/compiler.h"
#include "ends.h"
#include "scenarios.h"
#include "sweep.h"
#include "tests/behaviour/support/hosts.h"

static const struct scenario spares = { "spares", 1, scenario_spares, false };
static const struct scenario scenarios[] = {
	{ "devices", 1, scenario_devices, false },
	{ "objects", 1, scenario_objects, false },
	{ "by-hand", 2, scenario_by_hand, false },
	{ "shared", 2, scenario_shared, false },
	{ "large", 2, scenario_large, false },
	{ "xrc", 2, scenario_xrc, false },
	{ "fork", 2, scenario_fork, false },
	{ "unreliable", 2, scenario_unreliable, false },
	{ "multicast", 2, scenario_multicast, false },
	{ "cm", 2, scenario_cm, false },
	{ "cm-datagrams", 2, scenario_cm_datagrams, false },
	{ "joined", 2, scenario_joined, false },
	{ "stream", 2, scenario_stream, false },
	{ "rsocket-datagrams", 2, scenario_rsocket_datagrams, false },
	{ "sockets", 2, scenario_sockets, false },
	{ "umad", 1, scenario_umad, true },
	{ "adapter", 1, scenario_adapter, false },
	{ "direct", 1, scenario_direct, false },
	{ "ethernet", 1, scenario_ethernet, false },
};

static const char *const lacks[] = { [LACKS_CALL] = "calls",
				     [LACKS_DESCRIPTORS] = "descriptors",
				     [LACKS_FILE_SIZE] = "bytes",
				     [LACKS_BLOCKS] = "blocks",
				     [LACKS_INODES] = "inodes" };

static int usage(void)
{
	fputs("usage: stress_scarcity [-v] [-w MS] [-s SEED] [-1 SHARE] [-f TEXT] [-d DEVICE]\n"
	      "           [-g GID] [-H NETNS,FABRIC,ADDRESS]... SCENARIO\n"
	      "           calls|descriptors|bytes|blocks|inodes\n"
	      "       stress_scarcity -l LIBRARY...\n",
	      stderr);
	return 2;
}

/* What the injector reaches in those libraries. */
static int list(char **paths)
{
	for (; *paths; paths++) {
		if (!dlopen(*paths, RTLD_NOW)) {
			puts(dlerror());
			return 1;
		}
	}
	imports_redirect(true);
	for (const struct weakness *each = weaknesses; each->name; each++)
		printf("fails %s\n", each->name);
	return 0;
}

int main(int argc, char **argv)
{
	struct sweep sweep = { .share = 1 };

	setvbuf(stdout, NULL, _IOLBF, 0);
	shortage_plan(&(struct shortage){ 0 });
	holdings_prepare();
	for (int option; (option = getopt(argc, argv, "vw:s:1:f:d:g:H:l")) != -1;) {
		if (option == 'l')
			return list(argv + optind);
		if (option == 'v')
			trial_verbose = true;
		else if (option == 'w')
			trial_patience_ms = (unsigned)strtoul(optarg, NULL, 0);
		else if (option == 's')
			sweep.seed = strtoull(optarg, NULL, 0);
		else if (option == '1')
			sweep.share = (unsigned)strtoul(optarg, NULL, 0);
		else if (option == 'f')
			sweep.filter = optarg;
		else if (option == 'd')
			device_name = optarg;
		else if (option == 'g')
			gid_index = (uint8_t)strtoul(optarg, NULL, 0);
		else if (option != 'H' || !hosts_add(optarg))
			return usage();
	}
	if (argc - optind != 2 || !sweep.share || !getenv("VERBENA_FABRIC"))
		return usage();
	for (size_t i = 0; i < VB_ARRAY_SIZE(scenarios); i++) {
		if (!strcmp(argv[optind], scenarios[i].name))
			sweep.scenario = &scenarios[i];
	}
	for (enum lack lack = LACKS_CALL; lack <= LACKS_INODES; lack++) {
		if (!strcmp(argv[optind + 1], lacks[lack]))
			sweep.lack = lack;
	}
	if (!sweep.scenario || !sweep.lack)
		return usage();

	make_pattern();
	imports_redirect(false);
	if (!is_on_model() && !trial_run(&spares, &(struct shortage){ 0 }, 1, NULL).passed)
		return 1;
	return !sweep_run(&sweep);
}
