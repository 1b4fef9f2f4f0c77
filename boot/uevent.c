#include "boot/uevent.h"

#include <linux/netlink.h>
#include <string.h>
#include <sys/socket.h>

#include "boot/say.h"
#include "common/descriptor.h"

#define KERNEL_GROUP 1

int boot_uevent_open(void)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = KERNEL_GROUP };
	int fd =
		socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_KOBJECT_UEVENT);

	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address))) {
		boot_complain("cannot listen for new devices: %m");
		vb_fd_close(&fd);
	}
	return fd;
}

/* An event is only a hint to look at sysfs again, so nothing in it has to be trusted. */
bool boot_uevent_drain(int fd)
{
	static const char wanted[] = "SUBSYSTEM=infiniband";
	bool changed = false;
	char event[8192];

	for (;;) {
		ssize_t length = recv(fd, event, sizeof(event), 0);

		if (length < 0 && errno != ENOBUFS)
			return changed;
		changed |= length < 0 || memmem(event, length, wanted, sizeof(wanted));
	}
}
