/*
 * Directory streams. A stream is always the C library's own. If it reads a directory of ours, then
 * after its last real entry come those of the table that the real directory lacks.
 */
#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "utils/preload/paths.h"

/* Listings are reused and never freed, so the list needs no lock that fork() could leave held. */
struct listing {
	struct listing *next;
	/* NULL when free. The rest belongs to whoever reads that stream. */
	DIR *_Atomic stream;
	const struct vb_file *directory;
	size_t position;
	/* Not reused: ThreadSanitizer cannot see our atomics, and would report a race on it. */
	union {
		struct dirent dirent;
		struct dirent64 dirent64;
	} * entry;
};

static struct listing *_Atomic listings;

static struct listing *listing_of(DIR *stream)
{
	struct listing *listing = listings;

	while (listing && listing->stream != stream)
		listing = listing->next;
	return listing;
}

static struct listing *listing_claim(DIR *stream)
{
	struct listing *listing;

	for (listing = listings; listing; listing = listing->next) {
		if (atomic_compare_exchange_strong(&listing->stream, &(DIR *){ NULL }, stream))
			return listing;
	}
	listing = calloc(1, sizeof(*listing));
	if (!listing)
		return NULL;
	listing->stream = stream;
	while (!atomic_compare_exchange_weak(&listings, &listing->next, listing))
		;
	return listing;
}

WRAP(int, closedir, DIR *stream)
{
	struct listing *listing = stream ? listing_of(stream) : NULL;

	if (listing) {
		free(listing->entry);
		listing->stream = NULL;
	}
	return NEXT(closedir)(stream);
}

/* Fails only for want of memory. */
static bool watch(DIR *stream, const struct vb_file *directory)
{
	struct listing *listing = listing_claim(stream);

	if (!listing)
		return false;
	listing->directory = directory;
	listing->position = 0;
	listing->entry = calloc(1, sizeof(*listing->entry));
	if (listing->entry)
		return true;
	listing->stream = NULL;
	return false;
}

WRAP(DIR *, opendir, const char *path)
{
	int before = errno;
	DIR *stream = NEXT(opendir)(path);
	const struct vb_file *file;

	if (stream) {
		paths_opened(AT_FDCWD, path);
		file = paths_of_descriptor(dirfd(stream));
	} else if ((file = paths_missed(AT_FDCWD, path, before))) {
		paths_visit(file);
		stream = NEXT(opendir)(STAND_IN(file));
	}
	if (stream && file && file->kind == VB_FILE_DIRECTORY && !watch(stream, file)) {
		NEXT(closedir)(stream);
		errno = ENOMEM;
		return NULL;
	}
	return stream;
}

/* Closing the stream would close the caller's descriptor, so without memory it lists less. */
WRAP(DIR *, fdopendir, int fd)
{
	DIR *stream = NEXT(fdopendir)(fd);
	const struct vb_file *directory = stream ? paths_of_descriptor(fd) : NULL;

	if (directory)
		watch(stream, directory);
	return stream;
}

static const struct vb_file *next_entry(struct listing *listing)
{
	const struct vb_file *found = NULL;
	int before = errno;

	while (!found && listing->position < vb_file_count()) {
		const struct vb_file *file = vb_file_at(listing->position++);

		if (!strcmp(file->parent, listing->directory->path) && vb_file_is_shown(file) &&
		    syscall(SYS_faccessat, dirfd(listing->stream), file->name, F_OK))
			found = file;
	}
	errno = before;
	return found;
}

static unsigned char type_of(const struct vb_file *file)
{
	return vb_file_is_directory(file) ? DT_DIR : vb_file_is_regular(file) ? DT_REG : DT_CHR;
}

/* The skeleton's own names, and its devices that were not asked for. */
static bool is_hidden(DIR *stream, const char *name)
{
	bool device = !strncmp(name, "soft", strlen("soft"));
	const struct listing *listing;
	const struct vb_file *file;

	if (!device && strcmp(name, VB_FILES_KEEPER) && strcmp(name, VB_FILES_INTERFACE))
		return false;
	listing = listing_of(stream);
	if (!listing || !device)
		return listing;
	return paths_in_skeleton(dirfd(stream), name) &&
	       vb_files_find(listing->directory->path, name, &file);
}

#define WRAP_READS(type, plain, reentrant)                                                         \
	static struct type *added_##type(DIR *stream)                                              \
	{                                                                                          \
		struct listing *listing = listing_of(stream);                                      \
		const struct vb_file *file = listing ? next_entry(listing) : NULL;                 \
                                                                                                   \
		if (!file)                                                                         \
			return NULL;                                                               \
		listing->entry->type.d_ino = paths_inode(file);                                    \
		listing->entry->type.d_reclen = sizeof(struct type);                               \
		listing->entry->type.d_type = type_of(file);                                       \
		memcpy(listing->entry->type.d_name, file->name, strlen(file->name) + 1);           \
		return &listing->entry->type;                                                      \
	}                                                                                          \
	WRAP(struct type *, plain, DIR *stream)                                                    \
	{                                                                                          \
		struct type *entry = NEXT(plain)(stream);                                          \
                                                                                                   \
		while (entry && is_hidden(stream, entry->d_name))                                  \
			entry = NEXT(plain)(stream);                                               \
		return entry ?: added_##type(stream);                                              \
	}                                                                                          \
	WRAP(int, reentrant, DIR *stream, struct type *entry, struct type **result)                \
	{                                                                                          \
		int error = NEXT(reentrant)(stream, entry, result);                                \
		struct type *added;                                                                \
                                                                                                   \
		while (!error && *result && is_hidden(stream, entry->d_name))                      \
			error = NEXT(reentrant)(stream, entry, result);                            \
		added = error || *result ? NULL : added_##type(stream);                            \
		if (added)                                                                         \
			*result = memcpy(entry, added,                                             \
					 offsetof(struct type, d_name) + NAME_MAX + 1);            \
		return error;                                                                      \
	}

WRAP_READS(dirent, readdir, readdir_r)
WRAP_READS(dirent64, readdir64, readdir64_r)

static void restart(DIR *stream)
{
	struct listing *listing = listing_of(stream);

	if (listing)
		listing->position = 0;
}

WRAP(void, rewinddir, DIR *stream)
{
	NEXT(rewinddir)(stream);
	restart(stream);
}

/* telldir() knows only the real entries, so any place that it gave lies before all of ours. */
WRAP(void, seekdir, DIR *stream, long place)
{
	NEXT(seekdir)(stream, place);
	restart(stream);
}
