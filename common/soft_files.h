/*
 * The entries that soft0 would have in /dev and /sys if the kernel knew it. The preloaded library
 * shows them to programs, and ibv_read_sysfs_file() reads them. Nothing here allocates or locks.
 */
#ifndef VB_COMMON_SOFT_FILES_H
#define VB_COMMON_SOFT_FILES_H

#include <stdbool.h>
#include <stddef.h>

/* Beside the libraries: real directories at the paths of those here. The build makes it. */
#define VB_FILES_SKELETON "/verbena/skeleton"
/* The only file in its leaves, since archives and packages drop empty directories. */
#define VB_FILES_KEEPER ".keep"
#define VB_FILE_TEXT_MAX 64

enum vb_file_kind {
	/* A directory of the machine's, on the way to ours. */
	VB_FILE_ANCESTOR,
	VB_FILE_DIRECTORY,
	VB_FILE_DEVICE,
	VB_FILE_TEXT,
	/* These hold an address, which depends on the fabric. */
	VB_FILE_GUID,
	VB_FILE_GID,
	VB_FILE_LID,
};

struct vb_file {
	/* The root's path is empty. */
	const char *path, *parent, *name;
	enum vb_file_kind kind;
	const char *text;
};

/* The root comes first. */
extern const struct vb_file vb_files[];
extern const size_t vb_file_count;

static inline bool vb_file_is_directory(const struct vb_file *file)
{
	return file->kind <= VB_FILE_DIRECTORY;
}

static inline bool vb_file_is_regular(const struct vb_file *file)
{
	return file->kind >= VB_FILE_TEXT;
}

/* Does VERBENA_DEVICES ask for soft0? */
bool vb_files_exist(void);

/*
 * Follows `path` from `base`, an absolute path with no links in it. Returns 0, ENOTDIR, or ENOENT
 * if the path leaves the table.
 */
int vb_files_find(const char *base, const char *path, const struct vb_file **found);

/* Gives a regular file's line, with its newline. Returns 0 or an error number. */
int vb_file_read(const struct vb_file *file, char text[VB_FILE_TEXT_MAX]);

/* Writes `number` in at least `digits` digits, as stpcpy() would. snprintf() may allocate. */
char *vb_put_number(char *to, unsigned int number, unsigned int base, int digits);

#endif
