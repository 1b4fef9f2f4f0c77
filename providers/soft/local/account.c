#include "providers/soft/local/account.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/descriptor.h"
#include "common/file_size.h"
#include "common/soft_requests.h"
#include "providers/soft/local/files.h"
#include "providers/soft/local/mapped_file.h"
#include "providers/soft/local/node.h"

#define FIRST_ACCOUNTS 8U

static bool reserve(int fd, off_t start, off_t size)
{
	if (!vb_file_may_reach((uint64_t)(start + size)))
		return false;
	/* Where there is no such call, writing the account allocates it. */
	return !fallocate(fd, 0, start, size) || errno == EOPNOTSUPP;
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

static void name_counters(char file[LOCAL_NETWORK_COUNTERS_MAX], const struct soft_device *device)
{
	if (device == &local_node.device)
		snprintf(file, LOCAL_NETWORK_COUNTERS_MAX, LOCAL_COUNTERS);
	else
		snprintf(file, LOCAL_NETWORK_COUNTERS_MAX, LOCAL_NETWORK_COUNTERS,
			 vb_soft_kind_name(device->protocol == SOFT_ROCE), device->port.interface);
}

static int open_ledgers(const struct soft_device *device)
{
	char counters[LOCAL_NETWORK_COUNTERS_MAX], file[sizeof(counters) + sizeof(LOCAL_LEDGERS)];

	name_counters(counters, device);
	snprintf(file, sizeof(file), LOCAL_LEDGERS, counters);
	return local_mapped_file_open(file);
}

static off_t ledger_offset(void)
{
	return LOCAL_LEDGER_AT(local_node.id % LOCAL_SOCKETS);
}

/* Storing to a mapped hole on a full disk would be SIGBUS, so `fd` must hold these blocks. */
static bool back_ledger(int fd, uint32_t count)
{
	off_t size = (off_t)(count * sizeof(struct soft_qp_account));

	errno = 0;
	if (!reserve(fd, ledger_offset(), size))
		return false;
	return errno != EOPNOTSUPP || !posix_fallocate(fd, ledger_offset(), size);
}

static bool is_ledger_file(const struct soft_ledger *ledger, int fd)
{
	struct stat status;

	return !fstat(fd, &status) && status.st_ino == ledger->file;
}

static void grow_ledger(struct soft_device *device)
{
	struct local_account *account =
		vb_container_of(device->traffic, struct local_account, total);
	struct soft_ledger *ledger = &device->ledger;
	uint32_t count = vb_min(vb_max(2 * ledger->count, FIRST_ACCOUNTS), LOCAL_LEDGER_ACCOUNTS);
	int fd = count > ledger->count ? open_ledgers(device) : -1;

	if (fd >= 0 && is_ledger_file(ledger, fd) && back_ledger(fd, count)) {
		/* They may be left from before the counters were removed. */
		memset(ledger->accounts + ledger->count, 0,
		       (count - ledger->count) * sizeof(*ledger->accounts));
		ledger->count = count;
		/* A reader that sees the count finds the zeros. */
		__atomic_store_n(&account->qp_accounts, count, __ATOMIC_RELEASE);
	} else {
		ledger->grow = NULL;
		vb_log(VB_LOG_INFO, "%s: verbena status will list at most %u of this process's QPs",
		       soft_device_name(device), ledger->count);
	}
	vb_fd_close(&fd);
}

/* Takes over the accounts that `next` has. If that fails, their traffic is forgotten. */
static void open_ledger(struct soft_device *device, struct local_account *next)
{
	uint32_t count = next->qp_accounts <= LOCAL_LEDGER_ACCOUNTS ? next->qp_accounts : 0;
	struct soft_qp_account *accounts = MAP_FAILED;
	int fd = open_ledgers(device);
	struct stat status;

	if (fd >= 0 && !fstat(fd, &status) && (!count || back_ledger(fd, count)))
		accounts = mmap(NULL, LOCAL_LEDGER_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
				ledger_offset());
	vb_fd_close(&fd);
	next->qp_accounts = accounts == MAP_FAILED ? 0 : count;
	if (accounts == MAP_FAILED)
		return;
	madvise(accounts, LOCAL_LEDGER_SIZE, MADV_DONTFORK);
	for (uint32_t i = 0; i < count; i++) {
		accounts[i].number = 0;
		soft_traffic_add(&next->before, &accounts[i].total, 1);
	}
	device->ledger = (struct soft_ledger){
		.accounts = accounts, .count = count, .grow = grow_ledger, .file = status.st_ino
	};
}

static void close_ledger(struct soft_device *device, bool forked)
{
	if (device->ledger.accounts && !forked)
		munmap(device->ledger.accounts, LOCAL_LEDGER_SIZE);
	device->ledger = (struct soft_ledger){ 0 };
}

static struct local_account *map_account(struct soft_device *device, int fd, off_t at)
{
	size_t size = (size_t)getpagesize();
	off_t start = at - at % (off_t)size;
	struct local_account next;
	char *page;

	inherit(fd, at, &next);
	open_ledger(device, &next);
	snprintf(next.device, sizeof(next.device), "%.23s", soft_device_name(device));
	if (!reserve(fd, 0, start + (off_t)size) || !vb_file_put(fd, &next, sizeof(next), at))
		return NULL;
	page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, start);
	if (page == MAP_FAILED)
		return NULL;
	madvise(page, size, MADV_DONTFORK);
	return (struct local_account *)(page + (at - start));
}

static bool open_account(struct soft_device *device)
{
	struct local_node *node = &local_node;
	char file[LOCAL_NETWORK_COUNTERS_MAX];
	struct local_account *account;
	int fd;

	name_counters(file, device);
	fd = local_mapped_file_open(file);
	account =
		fd < 0 ? NULL : map_account(device, fd, LOCAL_ACCOUNT_AT(node->id % LOCAL_SOCKETS));
	vb_fd_close(&fd);
	device->accounted = true;
	if (account) {
		device->traffic = &account->total;
		return true;
	}
	vb_log(VB_LOG_WARN,
	       "%s: verbena status will miss this process's traffic: cannot use %s/%s: %m",
	       soft_device_name(device), node->fabric.path, file);
	close_ledger(device, false);
	return false;
}

static void close_account(struct soft_device *device, bool forked)
{
	char *mapped = (char *)device->traffic;

	if (device->traffic != &device->own_traffic && !forked)
		munmap(mapped - (uintptr_t)mapped % (size_t)getpagesize(), (size_t)getpagesize());
	close_ledger(device, forked);
	device->traffic = &device->own_traffic;
	device->accounted = false;
}

void local_account_add(struct soft_device *device)
{
	if (!device->accounted && local_node.device.accounted)
		open_account(device);
}

void local_account_remove(struct soft_device *device)
{
	close_account(device, false);
}

void local_account_open(void)
{
	struct local_node *node = &local_node;
	struct soft_device *device;

	if (open_account(&node->device))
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
