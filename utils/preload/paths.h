/*
 * libverbena-files.so, which `verbena run` preloads, shows software devices in /dev and /sys.
 *
 * Each call goes to the C library first, and only ENOENT makes us look for the path in the table.
 * So whatever really exists wins, and the kernel has already judged the pointers. A directory of
 * ours is a real one in the skeleton, so that descriptors and chdir() work. Files exist
 * only in the table, and are added to listings.
 *
 * What is declared here keeps errno unless it says otherwise, and may run in a signal handler.
 */
#ifndef VB_UTILS_PRELOAD_PATHS_H
#define VB_UTILS_PRELOAD_PATHS_H

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>

#include "common/soft_files.h"
#include "utils/preload/wrap.h"

#define PATHS_DESCRIPTOR_MAX sizeof("/proc/self/fd/4294967295")

/* Returns 0, ENOTDIR if `path` goes on after a file of ours, or ENOENT if it is not ours. */
int paths_find(int directory, const char *path, const struct vb_file **file);

/*
 * After a call has failed: our entry at `path`, and errno becomes `before`; or NULL, and errno is
 * the call's error.
 */
const struct vb_file *paths_missed(int directory, const char *path, int before);

/* A path was really opened, or the working directory changed: either may be a directory of ours. */
void paths_opened(int directory, const char *path);
void paths_entered(void);

/* `file` is about to be opened or entered. Merely asking about one is no visit. */
void paths_visit(const struct vb_file *file);

/* Has this process been in one of our directories? If not, it has no descriptor for one. */
bool paths_visited(void);

/* Would a change to `path` fall on the skeleton, which every later program needs as it is? */
bool paths_in_skeleton(int directory, const char *path);

/* Our directory that is open as `fd`, or NULL. */
const struct vb_file *paths_of_descriptor(int fd);

void paths_name_descriptor(int fd, char path[PATHS_DESCRIPTOR_MAX]);

/* The real path that takes a call in place of `file`. That of a regular file is /dev/null. */
const char *paths_stand_in(const struct vb_file *file, char *buffer);

/* Enough for paths_stand_in(), and no more: a signal handler's stack is small. */
size_t paths_stand_in_size(const struct vb_file *file);

/* The buffer lasts until the calling function returns. */
#define STAND_IN(file) paths_stand_in(file, __builtin_alloca(paths_stand_in_size(file)))

static inline uint64_t paths_inode(const struct vb_file *file)
{
	return vb_file_index(file) + 1;
}

static inline int paths_fail(int error)
{
	errno = error;
	return -1;
}

#endif
