#include "boot/describe.h"

#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "boot/device.h"
#include "boot/rdma_core.h"
#include "boot/say.h"
#include "boot/uevent.h"
#include "common/descriptor.h"
#include "common/line_file.h"
#include "utils/tool/tool.h"

#define HOST_NAME_FILE "/proc/sys/kernel/hostname"

struct job {
	const char *format;
	char host[HOST_NAME_MAX + 1];
	bool dry_run;
};

/* `text` has room for one byte too many, which shows whether the cut splits a UTF-8 character. */
static void expand(const struct job *job, const char *device, char text[BOOT_DESCRIPTION_MAX + 2])
{
	size_t used = 0;

	for (const char *from = job->format; *from && used <= BOOT_DESCRIPTION_MAX; from++) {
		const char *part = (char[]){ *from, '\0' };

		if (*from == '%' && *++from != '%')
			part = strchr("hH", *from) ? job->host : device;
		used += snprintf(text + used, BOOT_DESCRIPTION_MAX + 2 - used, "%s", part);
	}
	if (used > BOOT_DESCRIPTION_MAX) {
		for (used = BOOT_DESCRIPTION_MAX; used && (text[used] & 0xc0) == 0x80;)
			used--;
	}
	text[used] = '\0';
}

static int write_description(const char *device, const char *text)
{
	char *path = tool_format(BOOT_CLASS "/%s/node_desc", device);
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	int error = fd < 0 || write(fd, text, strlen(text)) < 0 ? errno : 0;

	vb_fd_close(&fd);
	free(path);
	return error;
}

static bool describe_device(const char *device, void *argument)
{
	char text[BOOT_DESCRIPTION_MAX + 2], current[BOOT_DESCRIPTION_MAX + 2];
	const struct job *job = argument;
	int error;

	expand(job, device, text);
	/* Each write sends the subnet manager a trap. */
	if (!vb_read_line(current, sizeof(current), BOOT_CLASS "/%s/node_desc", device) &&
	    !strcmp(current, text))
		return true;
	if (job->dry_run)
		return boot_say("%s would be described as '%s'", device, text);
	error = write_description(device, text);
	/* Its driver has a fixed description, as siw does, or it has just gone or been renamed. */
	if (error == EOPNOTSUPP || error == ENOENT || error == ENODEV)
		return true;
	if (error)
		return boot_complain("cannot describe %s: %s", device, strerror(error));
	return boot_say("%s is described as '%s'", device, text);
}

bool boot_describe(const struct boot_config *config, bool dry_run)
{
	struct job job = { .format = config->description, .dry_run = dry_run };

	if (!*job.format)
		return boot_say("descriptions are left alone: 'description' is none");
	if (boot_rdma_core_describes(config->description_chosen))
		return boot_say("descriptions are left to rdma-core; to set them here, set "
				"'description' and mask " BOOT_THEIR_DESCRIBING);
	if (gethostname(job.host, sizeof(job.host)))
		return boot_complain("cannot get the host name: %m");
	*strchrnul(job.host, '.') = '\0';
	return boot_device_each(describe_device, &job);
}

bool boot_keep_describing(const struct boot_config *config, bool dry_run)
{
	/* Both are open before the first look, so that no change falls between. */
	struct pollfd host_and_devices[] = {
		{ .fd = open(HOST_NAME_FILE, O_RDONLY | O_CLOEXEC), .events = POLLPRI },
		{ .fd = -1, .events = POLLIN },
	};
	struct pollfd *host = &host_and_devices[0], *devices = &host_and_devices[1];
	bool changed = true;

	if (host->fd < 0)
		return boot_complain("cannot open " HOST_NAME_FILE ": %m");
	devices->fd = boot_uevent_open();
	while (devices->fd >= 0) {
		if (changed)
			boot_describe(config, dry_run);
		if (poll(host_and_devices, 2, -1) < 0 && errno != EINTR) {
			boot_complain("cannot wait for a change: %m");
			break;
		}
		changed = boot_uevent_drain(devices->fd) || host->revents;
	}
	vb_fd_close(&devices->fd);
	vb_fd_close(&host->fd);
	return false;
}
