#include "providers/soft/local/account.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "common/descriptor.h"
#include "common/soft_requests.h"
#include "providers/soft/local/files.h"
#include "providers/soft/local/mapped_file.h"
#include "providers/soft/local/node.h"

static size_t page_size(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

static bool reserve(int fd, off_t size)
{
	struct rlimit limit;

	/* Growing the file would raise SIGXFSZ. */
	if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < (rlim_t)size) {
		errno = EFBIG;
		return false;
	}
	/* Where there is no such call, writing the account allocates it. */
	return !fallocate(fd, 0, 0, size) || errno == EOPNOTSUPP;
}

/* What the next owner starts from. It is read before the file grows, which would hide a cut. */
static void inherit(int fd, off_t at, struct local_account *next)
{
	if (pread(fd, next, sizeof(*next), at) != sizeof(*next) || !local_account_is_valid(next))
		memset(next, 0, sizeof(*next));
	next->magic = LOCAL_ACCOUNT_MAGIC;
	next->version = LOCAL_ACCOUNT_VERSION;
	next->pid = local_node.pid;
	next->id = local_node.id;
	strncpy(next->name, program_invocation_short_name, sizeof(next->name) - 1);
	next->before = next->total;
}

static bool store(int fd, off_t at, const struct local_account *next)
{
	ssize_t written = pwrite(fd, next, sizeof(*next), at);

	if (written >= 0)
		errno = ENOSPC;
	return written == sizeof(*next);
}

static struct local_account *map_account(const struct soft_device *device, int fd, off_t at)
{
	size_t size = page_size();
	off_t start = at - at % (off_t)size;
	struct local_account next;
	char *page;

	inherit(fd, at, &next);
	snprintf(next.device, sizeof(next.device), "%.23s", soft_device_name(device));
	if (!reserve(fd, start + (off_t)size) || !store(fd, at, &next))
		return NULL;
	page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, start);
	if (page == MAP_FAILED)
		return NULL;
	madvise(page, size, MADV_DONTFORK);
	return (struct local_account *)(page + (at - start));
}

static bool open_account(struct soft_device *device, const char *file)
{
	struct local_node *node = &local_node;
	int fd = local_mapped_file_open(file);
	struct local_account *account =
		fd < 0 ? NULL : map_account(device, fd, LOCAL_ACCOUNT_AT(node->id % LOCAL_SOCKETS));

	vb_fd_close(&fd);
	device->accounted = true;
	if (account)
		device->traffic = &account->total;
	else
		vb_log(VB_LOG_WARN,
		       "%s: verbena status will miss this process's traffic: cannot use %s/%s: %m",
		       soft_device_name(device), node->fabric.path, file);
	return account;
}

static void close_account(struct soft_device *device, bool forked)
{
	char *mapped = (char *)device->traffic;

	if (device->traffic != &device->own_traffic && !forked)
		munmap(mapped - (uintptr_t)mapped % page_size(), page_size());
	device->traffic = &device->own_traffic;
	device->accounted = false;
}

void local_account_add(struct soft_device *device)
{
	char file[LOCAL_NETWORK_COUNTERS_MAX];

	if (device->accounted || !local_node.device.accounted)
		return;
	snprintf(file, sizeof(file), LOCAL_NETWORK_COUNTERS,
		 vb_soft_kind_name(device->protocol == SOFT_ROCE), device->port.interface);
	open_account(device, file);
}

void local_account_remove(struct soft_device *device)
{
	close_account(device, false);
}

void local_account_open(void)
{
	struct local_node *node = &local_node;
	struct soft_device *device;

	if (open_account(&node->device, LOCAL_COUNTERS))
		local_fabric_mark_counted(&node->fabric, node->id);
	vb_list_for_each(device, &node->engine.devices, node)
		local_account_add(device);
}

void local_account_close(bool forked)
{
	struct soft_device *device;

	close_account(&local_node.device, forked);
	vb_list_for_each(device, &local_node.engine.devices, node)
		close_account(device, forked);
}
