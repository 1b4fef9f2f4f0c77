#include "providers/soft/local/account.h"

#include <linux/fs.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "common/descriptor.h"
#include "providers/soft/local/files.h"
#include "providers/soft/local/node.h"

#define OPEN_FLAGS (O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)
#define OPEN_TRIES 1000

static struct local_account *account;

static size_t page_size(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

/*
 * Cutting a mapped file short would kill its users with SIGBUS, so it is read-only except while
 * someone opens it. Another process may end that moment early.
 */
static int open_for_writing(int directory, int file)
{
	int fd = -1;

	for (int tries = 0; tries < OPEN_TRIES && !fchmod(file, S_IRUSR | S_IWUSR); tries++) {
		fd = vb_fd_keep(openat(directory, LOCAL_COUNTERS, O_RDWR | OPEN_FLAGS));
		if (fd >= 0 || errno != EACCES)
			break;
	}
	if (fd >= 0)
		fchmod(fd, S_IRUSR);
	return fd;
}

static int open_file(int directory)
{
	int file = openat(directory, LOCAL_COUNTERS, O_RDONLY | O_CREAT | OPEN_FLAGS, S_IRUSR);
	struct stat status;
	int fd = -1;

	if (file >= 0 && !fstat(file, &status)) {
		errno = EINVAL;
		if (S_ISREG(status.st_mode))
			fd = open_for_writing(directory, file);
	}
	vb_fd_close(&file);
	return fd;
}

/* Btrfs would otherwise need new space each time that a page is dirtied again. */
static void overwrite_in_place(int fd)
{
	struct statfs system;
	int flags = FS_NOCOW_FL;

	if (!fstatfs(fd, &system) && (uint32_t)system.f_type == BTRFS_SUPER_MAGIC)
		ioctl(fd, FS_IOC_SETFLAGS, &flags);
}

/* A store to a hole on a full disk is a SIGBUS too. */
static bool reserve(int fd, off_t size)
{
	struct rlimit limit;

	/* Growing the file would raise SIGXFSZ. */
	if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < (rlim_t)size) {
		errno = EFBIG;
		return false;
	}
	overwrite_in_place(fd);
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
	int fd = open_file(node->fabric.directory);

	account = fd < 0 ? NULL : map_account(fd, LOCAL_ACCOUNT_AT(node->id % LOCAL_SOCKETS));
	vb_fd_close(&fd);
	if (account)
		node->engine.traffic = &account->total;
	else
		vb_log(VB_LOG_WARN,
		       "soft0: verbena status will miss this process's traffic: cannot use %s/%s: "
		       "%m",
		       node->fabric.path, LOCAL_COUNTERS);
}

void local_account_close(bool forked)
{
	local_node.engine.traffic = &local_node.engine.own_traffic;
	if (account && !forked)
		munmap((char *)account - (uintptr_t)account % page_size(), page_size());
	account = NULL;
}
