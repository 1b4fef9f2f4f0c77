/* The other calls that ask about a path: permissions, links, attributes and chdir(). */
#include <string.h>
#include <unistd.h>

#include "utils/preload/paths.h"

/* `call` is made again with the stand-in as `path`, unless `refusal` gives an error for `file`. */
#define ASK(directory, call, refusal)                                                              \
	{                                                                                          \
		int before = errno;                                                                \
		__auto_type result = (call);                                                       \
		const struct vb_file *file =                                                       \
			result < 0 ? paths_missed(directory, path, before) : NULL;                 \
                                                                                                   \
		if (!file)                                                                         \
			return result;                                                             \
		if (refusal)                                                                       \
			return paths_fail(refusal);                                                \
		path = STAND_IN(file);                                                             \
		return (call);                                                                     \
	}

static int denial(const struct vb_file *file, int mode)
{
	return (mode & W_OK) && file->kind != VB_FILE_DEVICE ? EACCES : 0;
}

/* The answer is the table's own name for the entry. */
static char *after_realpath(char *result, const char *path, char *resolved, int before)
{
	const struct vb_file *file = result ? NULL : paths_missed(AT_FDCWD, path, before);
	const char *name;

	if (!file)
		return result;
	name = *file->path ? file->path : "/";
	return resolved ? memcpy(resolved, name, strlen(name) + 1) : strdup(name);
}

WRAP(char *, realpath, const char *path, char *resolved)
{
	int before = errno;

	return after_realpath(NEXT(realpath)(path, resolved), path, resolved, before);
}

WRAP(char *, __realpath_chk, const char *path, char *resolved, size_t size)
{
	int before = errno;

	return after_realpath(NEXT(__realpath_chk)(path, resolved, size), path, resolved, before);
}

WRAP(char *, canonicalize_file_name, const char *path)
{
	int before = errno;

	return after_realpath(NEXT(canonicalize_file_name)(path), path, NULL, before);
}

WRAP(int, chdir, const char *path)
{
	const struct vb_file *file;
	int before = errno;

	if (!NEXT(chdir)(path)) {
		/* A relative path no longer leads where it did. */
		if (strstr(path, "infiniband"))
			paths_entered();
		return 0;
	}
	file = paths_missed(AT_FDCWD, path, before);
	if (!file)
		return -1;
	paths_visit(file);
	return NEXT(chdir)(STAND_IN(file));
}

/* clang-format off */
WRAP(int, access, const char *path, int mode)
ASK(AT_FDCWD, NEXT(access)(path, mode), denial(file, mode))

WRAP(int, eaccess, const char *path, int mode)
ASK(AT_FDCWD, NEXT(eaccess)(path, mode), denial(file, mode))

WRAP(int, euidaccess, const char *path, int mode)
ASK(AT_FDCWD, NEXT(euidaccess)(path, mode), denial(file, mode))

WRAP(int, faccessat, int directory, const char *path, int mode, int flags)
ASK(directory, NEXT(faccessat)(directory, path, mode, flags), denial(file, mode))

/* No entry of ours is a link. */
WRAP(ssize_t, readlink, const char *path, char *to, size_t size)
ASK(AT_FDCWD, NEXT(readlink)(path, to, size), EINVAL)

WRAP(ssize_t, __readlink_chk, const char *path, char *to, size_t size, size_t room)
ASK(AT_FDCWD, NEXT(__readlink_chk)(path, to, size, room), EINVAL)

WRAP(ssize_t, readlinkat, int directory, const char *path, char *to, size_t size)
ASK(directory, NEXT(readlinkat)(directory, path, to, size), EINVAL)

WRAP(ssize_t, __readlinkat_chk, int directory, const char *path, char *to, size_t size, size_t room)
ASK(directory, NEXT(__readlinkat_chk)(directory, path, to, size, room), EINVAL)

/* `ls -l` asks for these, and complains of ENOENT. */
WRAP(ssize_t, getxattr, const char *path, const char *name, void *to, size_t size)
ASK(AT_FDCWD, NEXT(getxattr)(path, name, to, size), 0)

WRAP(ssize_t, lgetxattr, const char *path, const char *name, void *to, size_t size)
ASK(AT_FDCWD, NEXT(lgetxattr)(path, name, to, size), 0)

WRAP(ssize_t, listxattr, const char *path, char *to, size_t size)
ASK(AT_FDCWD, NEXT(listxattr)(path, to, size), 0)

WRAP(ssize_t, llistxattr, const char *path, char *to, size_t size)
ASK(AT_FDCWD, NEXT(llistxattr)(path, to, size), 0)

WRAP(int, statfs, const char *path, void *status)
ASK(AT_FDCWD, NEXT(statfs)(path, status), 0)

WRAP(int, statfs64, const char *path, void *status)
ASK(AT_FDCWD, NEXT(statfs64)(path, status), 0)

WRAP(int, statvfs, const char *path, void *status)
ASK(AT_FDCWD, NEXT(statvfs)(path, status), 0)

WRAP(int, statvfs64, const char *path, void *status)
ASK(AT_FDCWD, NEXT(statvfs64)(path, status), 0)
