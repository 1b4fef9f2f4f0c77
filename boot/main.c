/* verbena-boot: what the udev rules and systemd units run. */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "boot/describe.h"
#include "boot/device.h"
#include "boot/modules.h"
#include "boot/name.h"
#include "boot/say.h"
#include "boot/uevent.h"
#include "common/clock.h"
#include "common/descriptor.h"
#include "utils/tool/options.h"

#define EXIT_USAGE 2

static const char usage[] =
	"Usage: verbena-boot [OPTION...] COMMAND\n"
	"Prepares the kernel's RDMA devices. udev and systemd run it as they appear.\n"
	"\n"
	"Commands:\n"
	"  check            print the settings, and any mistakes in them\n"
	"  name DEVICE      give the device its persistent name\n"
	"  load [PROTOCOL]  load the modules for infiniband, roce, iwarp, opa or other;\n"
	"                   by default, for the devices that are present\n"
	"  detect           succeed if a device is present\n"
	"  describe         set every device's node description\n"
	"  identify DEVICE  print the device's protocols, as udev properties\n";

static const char *config_path;
static bool dry_run, follow;
static int wait_seconds;

static const struct tool_option options[] = {
	{ 'c', "config", "FILE", "read this instead of the installed boot.conf",
	  TOOL_TEXT(config_path) },
	{ 'n', "dry-run", NULL, "say what would be done, and change nothing", TOOL_FLAG(dry_run) },
	{ 'f', "follow", NULL, "describe: stay, and follow the host name and the devices",
	  TOOL_FLAG(follow) },
	{ 'w', "wait", "SECONDS", "load, detect: wait so long for the first device",
	  TOOL_NUMBER(wait_seconds, 0, 86400) },
	{ 0, "syslog", NULL, "send messages to the system log", TOOL_FLAG(boot_use_syslog) },
	{ 0 },
};

static struct boot_config config;

static bool run_check(const char *operand VB_UNUSED)
{
	boot_config_print(&config);
	return true;
}

static bool run_name(const char *device)
{
	return boot_name(&config, device, dry_run);
}

static bool add_protocols(const char *device, void *protocols)
{
	*(unsigned int *)protocols |= boot_device_protocols(device);
	return true;
}

static unsigned int wait_for_protocols(void)
{
	struct pollfd events = { .fd = wait_seconds ? boot_uevent_open() : -1, .events = POLLIN };
	uint64_t deadline = vb_now() + wait_seconds * VB_SECOND, now;
	unsigned int protocols = 0;

	while (boot_device_each(add_protocols, &protocols) && !protocols && events.fd >= 0 &&
	       (now = vb_now()) < deadline) {
		poll(&events, 1, (int)((deadline - now) / VB_MILLISECOND) + 1);
		boot_uevent_drain(events.fd);
	}
	vb_fd_close(&events.fd);
	return protocols;
}

static bool complain_of_absence(const char *advice)
{
	if (wait_seconds)
		return boot_complain("no RDMA device appeared in %d s", wait_seconds);
	return boot_complain("there is no RDMA device%s", advice);
}

static bool run_load(const char *protocol)
{
	unsigned int protocols;

	if (protocol) {
		for (int i = 0; i < BOOT_PROTOCOLS; i++) {
			if (!strcasecmp(protocol, boot_protocol_names[i]))
				return boot_load_modules(&config, 1U << i, dry_run);
		}
		return boot_complain(
			"unknown protocol '%s'; choose from infiniband, roce, iwarp, opa or other",
			protocol);
	}
	protocols = wait_for_protocols();
	if (protocols)
		return boot_load_modules(&config, protocols, dry_run);
	return complain_of_absence("; name a protocol to load its modules anyway");
}

static bool run_detect(const char *operand VB_UNUSED)
{
	return wait_for_protocols() || complain_of_absence("");
}

static bool run_describe(const char *operand VB_UNUSED)
{
	return follow ? boot_keep_describing(&config, dry_run) : boot_describe(&config, dry_run);
}

static bool run_identify(const char *device)
{
	unsigned int protocols = boot_device_protocols(device);
	const char *joint = "VERBENA_PROTOCOLS=";

	if (!protocols)
		return false;
	for (int i = 0; i < BOOT_PROTOCOLS; i++) {
		if (protocols & 1U << i) {
			printf("%s%s", joint, boot_protocol_names[i]);
			joint = ",";
		}
	}
	putchar('\n');
	return true;
}

static const struct command {
	const char *name;
	bool (*run)(const char *operand);
	int least, most;
} commands[] = {
	{ "check", run_check, 0, 0 },	    { "name", run_name, 1, 1 },
	{ "load", run_load, 0, 1 },	    { "describe", run_describe, 0, 0 },
	{ "identify", run_identify, 1, 1 }, { "detect", run_detect, 0, 0 },
};

static bool fits(const struct command *command, int count, char **operands)
{
	if (count < command->least)
		return tool_complain("'%s' needs the name of a device", command->name);
	if (count > command->most)
		return tool_complain("unexpected argument '%s'", operands[command->most]);
	if (follow && command->run != run_describe)
		return tool_complain("--follow goes with 'describe'");
	if (wait_seconds && command->run != run_detect && (command->run != run_load || count))
		return tool_complain("--wait goes with 'load', without a protocol, or 'detect'");
	return true;
}

static const struct command *find_command(int count, char **words)
{
	for (size_t i = 0; count && i < VB_ARRAY_SIZE(commands); i++) {
		if (!strcasecmp(words[0], commands[i].name))
			return fits(&commands[i], count - 1, words + 1) ? &commands[i] : NULL;
	}
	if (count)
		tool_complain("unknown command '%s'", words[0]);
	else
		tool_complain("name a command: check, name, load, detect, describe or identify");
	return NULL;
}

int main(int argc, char **argv)
{
	static const struct tool_command syntax = { .usage = usage, .options = options };
	const struct command *command = NULL;
	bool good;

	if (tool_parse_options(&syntax, argc, argv) == TOOL_PARSED)
		command = find_command(argc - optind, argv + optind);
	if (!command) {
		tool_suggest_help();
		return EXIT_USAGE;
	}
	/* A mistake in the file must not cost a device its udev properties, or stop a mount. */
	good = command->run == run_identify || command->run == run_detect ||
	       boot_config_read(config_path, &config);
	good &= command->run(argv[optind + 1]);
	return tool_finish(good ? EXIT_SUCCESS : EXIT_FAILURE);
}
