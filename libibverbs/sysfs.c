/* Helpers for programs that read a device's files in sysfs themselves. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "common/line_file.h"
#include "common/soft_files.h"
#include "libibverbs/core.h"
#include "libibverbs/undeclared.h"

static char sysfs_path[PATH_MAX] = "/sys";

static void read_sysfs_path(void)
{
	const char *chosen = secure_getenv("SYSFS_PATH");
	size_t length = chosen ? strlen(chosen) : 0;

	if (!length)
		return;
	while (length && chosen[length - 1] == '/')
		length--;
	if (length >= sizeof(sysfs_path)) {
		vb_log(VB_LOG_WARN, "SYSFS_PATH is longer than any path; using %s", sysfs_path);
		return;
	}
	memcpy(sysfs_path, chosen, length);
	sysfs_path[length] = '\0';
}

const char *ibv_get_sysfs_path(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_sysfs_path);
	return sysfs_path;
}

/* The software devices' files, for a program that runs without the preloaded library. */
static int read_soft_file(const char *dir, const char *name, char *buf, size_t size)
{
	char text[VB_FILE_TEXT_MAX];
	const struct vb_file *file;
	int error = *dir == '/' && vb_files_exist() ? vb_files_find(dir, name, &file) : ENOENT;

	if (!error && !vb_file_is_regular(file))
		error = vb_file_is_directory(file) ? EISDIR : ENOENT;
	error = error ?: vb_file_read(file, text);
	if (error)
		return errno = error;
	*strchr(text, '\n') = '\0';
	if (strlen(text) >= size)
		return EOVERFLOW;
	memcpy(buf, text, strlen(text) + 1);
	return 0;
}

static int read_file(const char *call, const char *dir, const char *file, char *buf, size_t size)
{
	int error = vb_read_line(buf, vb_min(size, (size_t)INT_MAX), "%s/%s", dir, file);

	if (error == ENOENT)
		error = read_soft_file(dir, file, buf, size);
	if (error == ENAMETOOLONG)
		return vb_fail(error, "%s: the path is too long: %s", call, dir);
	if (error == EOVERFLOW)
		return vb_fail(error, "%s: %s/%s does not fit in %zu bytes", call, dir, file, size);
	return error ? vb_fail(error, "%s: cannot read %s/%s: %m", call, dir, file) : 0;
}

int ibv_read_sysfs_file(const char *dir, const char *file, char *buf, size_t size)
{
	int error = vb_require(__func__, dir) ?: vb_require(__func__, file);

	error = error ?: vb_require(__func__, buf);
	/* Programs pass the ibdev_path of a device that the kernel does not know. */
	if (!error && !*dir)
		error = vb_fail(ENOENT, "%s(%s): the device has no folder in sysfs", __func__,
				file);
	error = error ?: read_file(__func__, dir, file, buf, size);
	return vb_as_errno(error) ? -1 : (int)strlen(buf);
}
