#include "providers/soft/local/mapped_file.h"

#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "common/descriptor.h"
#include "providers/soft/local/node.h"

#define OPEN_FLAGS (O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)
#define OPEN_TRIES 1000

/*
 * So that nobody cuts it short by mistake, the file is read-only except while someone opens it.
 * Another process may end that moment early.
 */
static int open_for_writing(const char *name, int file)
{
	int fd = -1;

	for (int tries = 0; tries < OPEN_TRIES && !fchmod(file, S_IRUSR | S_IWUSR); tries++) {
		fd = vb_fd_keep(openat(local_node.fabric.directory, name, O_RDWR | OPEN_FLAGS));
		if (fd >= 0 || errno != EACCES)
			break;
	}
	if (fd >= 0)
		fchmod(fd, S_IRUSR);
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

int local_mapped_file_open(const char *name)
{
	int file =
		openat(local_node.fabric.directory, name, O_RDONLY | O_CREAT | OPEN_FLAGS, S_IRUSR);
	struct stat status;
	int fd = -1;

	if (file >= 0 && !fstat(file, &status)) {
		errno = EINVAL;
		if (S_ISREG(status.st_mode))
			fd = open_for_writing(name, file);
	}
	vb_fd_close(&file);
	if (fd >= 0)
		overwrite_in_place(fd);
	return fd;
}
