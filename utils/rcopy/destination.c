#include "utils/rcopy/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/descriptor.h"
#include "common/random.h"

#define OWN_DESCRIPTORS "/proc/self/fd"

static const char outside[] = "the path leaves the server's directory";
static const char through_link[] = "the path has a symbolic link";

static int refuse(struct destination *destination, int error, const char *why)
{
	destination->why = why ?: strerror(error);
	return error;
}

static int fail(struct destination *destination)
{
	return refuse(destination, errno, NULL);
}

/* The rest of an absolute path that starts with the current directory's, or NULL. */
static const char *relative(const char *path)
{
	char here[PATH_MAX];
	size_t length;

	if (path[0] != '/')
		return path;
	if (!getcwd(here, sizeof(here)))
		return NULL;
	length = strcmp(here, "/") ? strlen(here) : 0;
	return !strncmp(path, here, length) && path[length] == '/' ? path + length : NULL;
}

static int enter(struct destination *destination)
{
	int inner = openat(destination->directory, destination->name, O_PATH | O_NOFOLLOW);
	struct stat status;

	vb_fd_close(&destination->directory);
	destination->directory = inner;
	if (inner < 0 || fstat(inner, &status))
		return fail(destination);
	if (S_ISLNK(status.st_mode))
		return refuse(destination, EACCES, through_link);
	return S_ISDIR(status.st_mode) ? 0 : refuse(destination, ENOTDIR, NULL);
}

/* Goes down one name at a time, so that no link can lead out, even one that appears meanwhile. */
static int walk(struct destination *destination, const char *path)
{
	destination->directory = open(".", O_PATH | O_DIRECTORY);
	if (destination->directory < 0)
		return fail(destination);
	for (;;) {
		size_t length;
		int error;

		path += strspn(path, "/");
		length = strcspn(path, "/");
		if (!length)
			return refuse(destination, EISDIR, NULL);
		if (length > NAME_MAX)
			return refuse(destination, ENAMETOOLONG, NULL);
		memcpy(destination->name, path, length);
		destination->name[length] = '\0';
		if (!strcmp(destination->name, ".."))
			return refuse(destination, EACCES, outside);
		path += length;
		if (!*path)
			return 0;
		error = enter(destination);
		if (error)
			return error;
	}
}

/* Renaming would replace anything, so refuse what could not have been opened and written. */
static int check_replaceable(struct destination *destination, const struct stat *old)
{
	if (S_ISLNK(old->st_mode))
		return refuse(destination, EACCES, through_link);
	if (S_ISDIR(old->st_mode))
		return refuse(destination, EISDIR, NULL);
	if (!S_ISREG(old->st_mode))
		return refuse(destination, EACCES, "it is not a regular file");
	if (faccessat(destination->directory, destination->name, W_OK, AT_EACCESS))
		return fail(destination);
	return 0;
}

static void name_draft(struct destination *destination)
{
	snprintf(destination->draft, sizeof(destination->draft), ".rcopy-%016" PRIx64, vb_random());
}

static int fail_unnamed(struct destination *destination)
{
	destination->draft[0] = '\0';
	return fail(destination);
}

/* A nameless file leaves nothing behind if we are killed, but not every file system has them. */
static int create(struct destination *destination, mode_t mode)
{
	if (!access(OWN_DESCRIPTORS, X_OK))
		destination->file = openat(destination->directory, ".", O_TMPFILE | O_WRONLY, mode);
	if (destination->file >= 0)
		return 0;
	name_draft(destination);
	destination->file = openat(destination->directory, destination->draft,
				   O_CREAT | O_EXCL | O_WRONLY, mode);
	return destination->file < 0 ? fail_unnamed(destination) : 0;
}

/* Where we may not give it the old owner and group, it is ours, and our group gains no rights. */
static int inherit(struct destination *destination, const struct stat *old)
{
	mode_t mode = old->st_mode & ACCESSPERMS;

	if (fchown(destination->file, old->st_uid, old->st_gid) &&
	    fchown(destination->file, -1, old->st_gid))
		mode &= ~S_IRWXG | (mode & S_IRWXO) << 3;
	return fchmod(destination->file, mode) ? fail(destination) : 0;
}

int destination_open(struct destination *destination, const char *path, mode_t mode)
{
	struct stat old;
	int error;

	*destination = (struct destination){ .directory = -1, .file = -1 };
	path = relative(path);
	if (!path)
		return refuse(destination, EACCES, outside);
	error = walk(destination, path);
	if (error)
		return error;
	if (fstatat(destination->directory, destination->name, &old, AT_SYMLINK_NOFOLLOW))
		return errno == ENOENT ? create(destination, mode & ACCESSPERMS)
				       : fail(destination);
	error = check_replaceable(destination, &old) ?: create(destination, S_IRUSR | S_IWUSR);
	return error ?: inherit(destination, &old);
}

int destination_append(struct destination *destination, const char *data, size_t size)
{
	while (size) {
		ssize_t written = write(destination->file, data, size);

		if (written < 0)
			return fail(destination);
		data += written;
		size -= written;
	}
	return 0;
}

int destination_publish(struct destination *destination)
{
	int directory = destination->directory;

	if (fsync(destination->file))
		return fail(destination);
	/* A link cannot replace a file, so even a nameless one goes by way of a draft. */
	if (!destination->draft[0]) {
		char self[sizeof(OWN_DESCRIPTORS) + 16];

		snprintf(self, sizeof(self), OWN_DESCRIPTORS "/%d", destination->file);
		name_draft(destination);
		if (linkat(AT_FDCWD, self, directory, destination->draft, AT_SYMLINK_FOLLOW))
			return fail_unnamed(destination);
	}
	if (renameat(directory, destination->draft, directory, destination->name))
		return fail(destination);
	destination->draft[0] = '\0';
	return 0;
}

void destination_close(struct destination *destination)
{
	vb_fd_close(&destination->file);
	if (destination->draft[0])
		unlinkat(destination->directory, destination->draft, 0);
	destination->draft[0] = '\0';
	vb_fd_close(&destination->directory);
}
