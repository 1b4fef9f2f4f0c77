/* The stat() family. Programs built before glibc 2.33 call the forms that take a version. */
#include <sys/stat.h>

#include "utils/preload/open.h"
#include "utils/preload/paths.h"

/* As in sysfs, whatever a file holds. */
#define FILE_SIZE 4096
/* With none, cp would take it for a hole, and pad its copy. */
#define FILE_BLOCKS (FILE_SIZE / 512)
#define FILE_MODE (S_IFREG | 0444)

static const struct vb_file *marked_file(unsigned int mode, uint64_t links, int64_t seconds,
					 uint64_t index)
{
	if (mode != OPEN_MARK_MODE || links || seconds != OPEN_MARK_SECONDS ||
	    index >= vb_file_count())
		return NULL;
	return vb_file_at((size_t)index);
}

/* Corrects a successful call's answer, if it was about a stand-in or an open file of ours. */
#define DEFINE_CORRECT(type)                                                                       \
	static int correct_##type(const struct vb_file *file, struct type *status)                 \
	{                                                                                          \
		file = file                                                                        \
			       ?: marked_file(status->st_mode, status->st_nlink,                   \
					      status->st_mtim.tv_sec, status->st_mtim.tv_nsec);    \
		if (file && vb_file_is_regular(file))                                              \
			*status = (struct type){ .st_ino = paths_inode(file),                      \
						 .st_mode = FILE_MODE,                             \
						 .st_nlink = 1,                                    \
						 .st_size = FILE_SIZE,                             \
						 .st_blocks = FILE_BLOCKS,                         \
						 .st_blksize = FILE_SIZE };                        \
		return 0;                                                                          \
	}

DEFINE_CORRECT(stat)
DEFINE_CORRECT(stat64)

static int correct_statx(const struct vb_file *file, struct statx *status)
{
	file = file
		       ?: marked_file(status->stx_mode, status->stx_nlink, status->stx_mtime.tv_sec,
				      status->stx_mtime.tv_nsec);
	if (file && vb_file_is_regular(file))
		*status = (struct statx){ .stx_mask = STATX_BASIC_STATS,
					  .stx_ino = paths_inode(file),
					  .stx_mode = FILE_MODE,
					  .stx_nlink = 1,
					  .stx_size = FILE_SIZE,
					  .stx_blocks = FILE_BLOCKS,
					  .stx_blksize = FILE_SIZE };
	return 0;
}

/* `call` is made again with the stand-in as `path`. */
#define STATUS(type, directory, call)                                                              \
	{                                                                                          \
		const struct vb_file *file;                                                        \
		int before = errno;                                                                \
                                                                                                   \
		if (!(call))                                                                       \
			return correct_##type(NULL, status);                                       \
		file = paths_missed(directory, path, before);                                      \
		if (!file)                                                                         \
			return -1;                                                                 \
		path = STAND_IN(file);                                                             \
		return (call) ?: correct_##type(file, status);                                     \
	}

#define WRAP_BY_PATH(type, name, old)                                                              \
	WRAP(int, name, const char *path, struct type *status)                                     \
	STATUS(type, AT_FDCWD, NEXT(name)(path, status))                                           \
	WRAP(int, old, int version, const char *path, struct type *status)                         \
	STATUS(type, AT_FDCWD, NEXT(old)(version, path, status))

#define WRAP_BY_DIRECTORY(type, name, old)                                                         \
	WRAP(int, name, int directory, const char *path, struct type *status, int flags)           \
	STATUS(type, directory, NEXT(name)(directory, path, status, flags))                        \
	WRAP(int, old, int version, int directory, const char *path, struct type *status,          \
	     int flags)                                                                            \
	STATUS(type, directory, NEXT(old)(version, directory, path, status, flags))

/* cp refuses a file whose inode changes when it is opened. */
#define WRAP_BY_DESCRIPTOR(type, name, old)                                                        \
	WRAP(int, name, int fd, struct type *status)                                               \
	{                                                                                          \
		return NEXT(name)(fd, status) ?: correct_##type(NULL, status);                     \
	}                                                                                          \
	WRAP(int, old, int version, int fd, struct type *status)                                   \
	{                                                                                          \
		return NEXT(old)(version, fd, status) ?: correct_##type(NULL, status);             \
	}

/* clang-format off */
WRAP_BY_PATH(stat, stat, __xstat)
WRAP_BY_PATH(stat, lstat, __lxstat)
WRAP_BY_PATH(stat64, stat64, __xstat64)
WRAP_BY_PATH(stat64, lstat64, __lxstat64)
WRAP_BY_DIRECTORY(stat, fstatat, __fxstatat)
WRAP_BY_DIRECTORY(stat64, fstatat64, __fxstatat64)
WRAP_BY_DESCRIPTOR(stat, fstat, __fxstat)
WRAP_BY_DESCRIPTOR(stat64, fstat64, __fxstat64)

WRAP(int, statx, int directory, const char *path, int flags, unsigned int mask,
     struct statx *status)
STATUS(statx, directory, NEXT(statx)(directory, path, flags, mask, status))
