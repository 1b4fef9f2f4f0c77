/*
 * The entries that the software devices would have in /dev and /sys if the kernel knew them. The
 * preloaded library shows them to programs, and ibv_read_sysfs_file() reads them. Nothing here
 * allocates or locks.
 */
#ifndef VB_COMMON_SOFT_FILES_H
#define VB_COMMON_SOFT_FILES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Beside the libraries: real directories at the paths of those here. The build makes it. */
#define VB_FILES_SKELETON "/verbena/skeleton"
/* Inside it: the network devices', apart so that soft0's directories have nothing else. */
#define VB_FILES_NETWORK "/network"
/* There, the directory that stands in for one named after the interface. */
#define VB_FILES_INTERFACE ".interface"
/* The only file in its leaves, since archives and packages drop empty directories. */
#define VB_FILES_KEEPER ".keep"
#define VB_FILE_TEXT_MAX 64

enum vb_file_kind {
	/* A directory of the machine's, on the way to ours. */
	VB_FILE_ANCESTOR,
	VB_FILE_DIRECTORY,
	VB_FILE_DEVICE,
	VB_FILE_TEXT,
	/* These hold an address, which depends on the fabric or the interface. */
	VB_FILE_GUID,
	VB_FILE_GID,
	VB_FILE_LID,
	/* Only a network device has these. */
	VB_FILE_GID_TYPE,
	VB_FILE_GID_INTERFACE,
	VB_FILE_STATE,
	VB_FILE_PHYSICAL_STATE,
};

struct vb_file {
	/* The root's path is empty. */
	const char *path, *parent, *name;
	enum vb_file_kind kind;
	const char *text;
	/* Set for a network device's. */
	const struct vb_soft_request *request;
	unsigned int gid_index;
};

/* The root comes first. */
size_t vb_file_count(void);
const struct vb_file *vb_file_at(size_t index);
size_t vb_file_index(const struct vb_file *file);

/* soft0's are in the table even when it is not asked for. */
bool vb_file_is_shown(const struct vb_file *file);

static inline bool vb_file_is_directory(const struct vb_file *file)
{
	return file->kind <= VB_FILE_DIRECTORY;
}

static inline bool vb_file_is_regular(const struct vb_file *file)
{
	return file->kind >= VB_FILE_TEXT;
}

/* Where, beside the libraries, a directory's path has its stand-in. */
static inline const char *vb_file_skeleton(const struct vb_file *file)
{
	return file->request ? VB_FILES_SKELETON VB_FILES_NETWORK : VB_FILES_SKELETON;
}

/* Does VERBENA_DEVICES ask for a software device? */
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

/* As sysfs writes 64 bits of an address. Returns the end, as stpcpy() would. */
char *vb_put_groups(char *to, uint64_t value);

#endif
