#include "providers/soft/local/account.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "common/descriptor.h"
#include "providers/soft/local/files.h"
#include "providers/soft/local/mapped_file.h"
#include "providers/soft/local/node.h"

static struct local_account *account;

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

static struct local_account *map_account(int fd, off_t at)
{
	size_t size = page_size();
	off_t start = at - at % (off_t)size;
	struct local_account next;
	char *page;

	inherit(fd, at, &next);
	if (!reserve(fd, start + (off_t)size) || !store(fd, at, &next))
		return NULL;
	page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, start);
	if (page == MAP_FAILED)
		return NULL;
	madvise(page, size, MADV_DONTFORK);
	return (struct local_account *)(page + (at - start));
}

void local_account_open(void)
{
	struct local_node *node = &local_node;
	int fd = local_mapped_file_open(LOCAL_COUNTERS);

	account = fd < 0 ? NULL : map_account(fd, LOCAL_ACCOUNT_AT(node->id % LOCAL_SOCKETS));
	vb_fd_close(&fd);
	if (account) {
		node->device.traffic = &account->total;
		local_fabric_mark_counted(&node->fabric, node->id);
	} else {
		vb_log(VB_LOG_WARN,
		       "soft0: verbena status will miss this process's traffic: cannot use %s/%s: "
		       "%m",
		       node->fabric.path, LOCAL_COUNTERS);
	}
}

void local_account_close(bool forked)
{
	local_node.device.traffic = &local_node.device.own_traffic;
	if (account && !forked)
		munmap((char *)account - (uintptr_t)account % page_size(), page_size());
	account = NULL;
}
