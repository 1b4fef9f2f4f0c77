/*
 * scandir() and glob(). The C library's read directories by calls of its own that no preload sees,
 * so for our paths they are made to use the public ones.
 */
#include <dirent.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "utils/preload/paths.h"

/* Is `path` worth reading through our streams? Either way the answer is right. */
static bool may_list_ours(int directory, const char *path)
{
	const struct vb_file *file;

	return paths_find(directory, path, &file) != ENOENT ||
	       (paths_visited() && path && *path == '.');
}

static DIR *open_directory(int directory, const char *path)
{
	int fd = openat(directory, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *stream = fd < 0 ? NULL : fdopendir(fd);

	if (fd >= 0 && !stream)
		close(fd);
	return stream;
}

struct entries {
	void **items;
	size_t count;
};

static bool entries_add(struct entries *entries, const void *entry, size_t size)
{
	void **grown = reallocarray(entries->items, entries->count + 1, sizeof(*grown));
	void *copy = grown ? malloc(size) : NULL;

	entries->items = grown ?: entries->items;
	if (copy)
		entries->items[entries->count++] = memcpy(copy, entry, size);
	return copy;
}

static int entries_drop(struct entries *entries)
{
	while (entries->count)
		free(entries->items[--entries->count]);
	free(entries->items);
	return paths_fail(ENOMEM);
}

#define SCAN_PARAMETERS(type)                                                                      \
	const char *path, struct type ***list, int (*keep)(const struct type *),                   \
		int (*compare)(const void *, const void *)

#define WRAP_SCANS(type, read, plain, at)                                                          \
	static int scan_##type(int directory, SCAN_PARAMETERS(type))                               \
	{                                                                                          \
		DIR *stream = open_directory(directory, path);                                     \
		struct entries entries = { 0 };                                                    \
		struct type *entry;                                                                \
                                                                                                   \
		if (!stream)                                                                       \
			return -1;                                                                 \
		while ((entry = read(stream)) &&                                                   \
		       ((keep && !keep(entry)) || entries_add(&entries, entry, entry->d_reclen)))  \
			;                                                                          \
		closedir(stream);                                                                  \
		if (entry)                                                                         \
			return entries_drop(&entries);                                             \
		if (compare && entries.count)                                                      \
			qsort(entries.items, entries.count, sizeof(*entries.items), compare);      \
		*list = (struct type **)entries.items;                                             \
		return (int)entries.count;                                                         \
	}                                                                                          \
	WRAP(int, plain, SCAN_PARAMETERS(type))                                                    \
	{                                                                                          \
		if (may_list_ours(AT_FDCWD, path))                                                 \
			return scan_##type(AT_FDCWD, path, list, keep, compare);                   \
		return NEXT(plain)(path, list, keep, compare);                                     \
	}                                                                                          \
	WRAP(int, at, int directory, SCAN_PARAMETERS(type))                                        \
	{                                                                                          \
		return (may_list_ours(directory, path) ? scan_##type : NEXT(at))(                  \
			directory, path, list, keep, compare);                                     \
	}

WRAP_SCANS(dirent, readdir, scandir, scandirat)
WRAP_SCANS(dirent64, readdir64, scandir64, scandirat64)

/* A caller's own functions come to us by themselves. */
static bool may_match_ours(const char *pattern, int flags)
{
	return pattern && !(flags & GLOB_ALTDIRFUNC) &&
	       (strstr(pattern, "infiniband") || (*pattern != '/' && paths_visited()));
}

#define WRAP_GLOB(id, symbol, version, bits)                                                       \
	WRAP_AS(id, symbol, "glob" #bits, version, int, const char *pattern, int flags,            \
		int (*on_error)(const char *, int), glob##bits##_t *found)                         \
	{                                                                                          \
		int result;                                                                        \
                                                                                                   \
		if (!found || !may_match_ours(pattern, flags))                                     \
			return NEXT(id)(pattern, flags, on_error, found);                          \
		found->gl_opendir = (void *)opendir;                                               \
		found->gl_readdir = (void *)readdir##bits;                                         \
		found->gl_closedir = (void *)closedir;                                             \
		found->gl_stat = stat##bits;                                                       \
		found->gl_lstat = lstat##bits;                                                     \
		result = NEXT(id)(pattern, flags | GLOB_ALTDIRFUNC, on_error, found);              \
		found->gl_flags &= ~GLOB_ALTDIRFUNC;                                               \
		return result;                                                                     \
	}

/* glibc 2.27 changed glob(), and a program that is built for the old one may crash in the new. */
/* clang-format off */
WRAP_GLOB(glob, "glob", NULL, )
WRAP_GLOB(glob64, "glob64", NULL, 64)

#ifdef WRAP_OLDEST
WRAP_GLOB(old_glob, "old_glob", WRAP_OLDEST, )
WRAP_GLOB(old_glob64, "old_glob64", WRAP_OLDEST, 64)
__asm__(".symver old_glob, glob@" WRAP_OLDEST "\n"
	".symver old_glob64, glob64@" WRAP_OLDEST);
#endif
