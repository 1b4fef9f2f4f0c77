/*
 * `rm -r` and `mkdir -p` work from inside a directory, and so would change the skeleton. It cannot
 * simply be read-only, since its owner must be able to remove a build tree.
 */
#include <sys/types.h>

#include "utils/preload/paths.h"

#define CHANGE(directory, call) (paths_in_skeleton(directory, path) ? paths_fail(EACCES) : (call))

WRAP(int, mkdir, const char *path, mode_t mode)
{
	return CHANGE(AT_FDCWD, NEXT(mkdir)(path, mode));
}

WRAP(int, mkdirat, int directory, const char *path, mode_t mode)
{
	return CHANGE(directory, NEXT(mkdirat)(directory, path, mode));
}

WRAP(int, rmdir, const char *path)
{
	return CHANGE(AT_FDCWD, NEXT(rmdir)(path));
}

WRAP(int, unlinkat, int directory, const char *path, int flags)
{
	return CHANGE(directory, NEXT(unlinkat)(directory, path, flags));
}
