#define PEER_HELPER
#include "hosts.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/lib/peer.h"

#define MAX_HOSTS 8

static struct host {
	const char *netns;
	const char *fabric;
	const char *address;
} hosts[MAX_HOSTS];
static int count;

bool hosts_add(char *description)
{
	struct host host;

	host.netns = strsep(&description, ",");
	host.fabric = strsep(&description, ",");
	host.address = description;
	if (!host.address || count == MAX_HOSTS)
		return false;
	hosts[count++] = host;
	return true;
}

static const struct host *host_of(int rank)
{
	return count ? &hosts[rank < count ? rank : count - 1] : NULL;
}

void host_enter(int rank)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
	const struct host *host = host_of(rank);
	int fd;

	if (!host)
		return;
	fd = open(host->netns, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || setns(fd, CLONE_NEWNET) || syscall(SYS_capset, &header, none) ||
	    setenv("VERBENA_FABRIC", host->fabric, 1))
		peer_fail("cannot enter %s: %s", host->netns, strerror(errno));
	close(fd);
}

bool on_one_host(int rank, int other)
{
	return host_of(rank) == host_of(other);
}

const char *host_address(int rank)
{
	return count ? host_of(rank)->address : NULL;
}
