/*
 * A change that is made from inside a directory of ours would fall on the skeleton. That cannot
 * simply be read-only, since its owner must be able to remove a build tree.
 */
#include <sys/types.h>

#include "utils/preload/paths.h"

#define CHANGE(directory, name, call)                                                              \
	(paths_in_skeleton(directory, name) ? paths_fail(EACCES) : (call))

WRAP(int, mkdir, const char *path, mode_t mode)
{
	return CHANGE(AT_FDCWD, path, NEXT(mkdir)(path, mode));
}

WRAP(int, mkdirat, int directory, const char *path, mode_t mode)
{
	return CHANGE(directory, path, NEXT(mkdirat)(directory, path, mode));
}

WRAP(int, rmdir, const char *path)
{
	return CHANGE(AT_FDCWD, path, NEXT(rmdir)(path));
}

WRAP(int, unlinkat, int directory, const char *path, int flags)
{
	return CHANGE(directory, path, NEXT(unlinkat)(directory, path, flags));
}

WRAP(int, mkfifo, const char *path, mode_t mode)
{
	return CHANGE(AT_FDCWD, path, NEXT(mkfifo)(path, mode));
}

WRAP(int, mkfifoat, int directory, const char *path, mode_t mode)
{
	return CHANGE(directory, path, NEXT(mkfifoat)(directory, path, mode));
}

WRAP(int, mknod, const char *path, mode_t mode, dev_t device)
{
	return CHANGE(AT_FDCWD, path, NEXT(mknod)(path, mode, device));
}

WRAP(int, mknodat, int directory, const char *path, mode_t mode, dev_t device)
{
	return CHANGE(directory, path, NEXT(mknodat)(directory, path, mode, device));
}

WRAP(int, symlink, const char *target, const char *path)
{
	return CHANGE(AT_FDCWD, path, NEXT(symlink)(target, path));
}

WRAP(int, symlinkat, const char *target, int directory, const char *path)
{
	return CHANGE(directory, path, NEXT(symlinkat)(target, directory, path));
}

WRAP(int, link, const char *old, const char *path)
{
	return CHANGE(AT_FDCWD, path, NEXT(link)(old, path));
}

WRAP(int, linkat, int from, const char *old, int directory, const char *path, int flags)
{
	return CHANGE(directory, path, NEXT(linkat)(from, old, directory, path, flags));
}

WRAP(int, rename, const char *old, const char *path)
{
	return CHANGE(AT_FDCWD, path, CHANGE(AT_FDCWD, old, NEXT(rename)(old, path)));
}

WRAP(int, renameat, int from, const char *old, int directory, const char *path)
{
	return CHANGE(directory, path,
		      CHANGE(from, old, NEXT(renameat)(from, old, directory, path)));
}

WRAP(int, renameat2, int from, const char *old, int directory, const char *path, unsigned int flags)
{
	return CHANGE(directory, path,
		      CHANGE(from, old, NEXT(renameat2)(from, old, directory, path, flags)));
}

WRAP(int, remove, const char *path)
{
	return CHANGE(AT_FDCWD, path, NEXT(remove)(path));
}
