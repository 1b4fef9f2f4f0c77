/* open(), fopen() and their kin. */
#include "utils/preload/open.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "utils/preload/paths.h"

static void close_quietly(int fd)
{
	int before = errno;

	syscall(SYS_close, fd);
	errno = before;
}

static int open_text(const struct vb_file *file, int flags)
{
	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT },
					  { OPEN_MARK_SECONDS, (long)vb_file_index(file) } };
	char text[VB_FILE_TEXT_MAX];
	int error = vb_file_read(file, text), fd;

	if (error)
		return paths_fail(error);
	fd = memfd_create(file->path, MFD_ALLOW_SEALING | (flags & O_CLOEXEC ? MFD_CLOEXEC : 0));
	if (fd < 0)
		return -1;
	if (syscall(SYS_write, fd, text, strlen(text)) < 0 || lseek(fd, 0, SEEK_SET)) {
		close_quietly(fd);
		return -1;
	}
	/* A sandbox may refuse any of these, and the file can still be read. */
	if (!futimens(fd, times))
		fchmod(fd, OPEN_MARK_MODE & ALLPERMS);
	fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK);
	return fd;
}

static int open_entry(const struct vb_file *file, int flags)
{
	int before = errno, fd;

	if ((flags & O_CREAT) && (flags & O_EXCL))
		return paths_fail(EEXIST);
	if ((flags & O_TMPFILE) == O_TMPFILE && vb_file_is_directory(file))
		return paths_fail(EACCES);
	paths_visit(file);
	if (!vb_file_is_regular(file))
		return (int)syscall(SYS_openat, AT_FDCWD, STAND_IN(file), flags, 0666);
	if (flags & O_DIRECTORY)
		return paths_fail(ENOTDIR);
	if ((flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC))
		return paths_fail(EACCES);
	fd = open_text(file, flags);
	if (fd >= 0)
		errno = before;
	return fd;
}

/* Such a call is treated as having missed: there a new file would hide ours ever after. */
static bool would_litter(int directory, const char *path, int flags)
{
	return (flags & O_CREAT) && paths_in_skeleton(directory, path);
}

static int after_open(int fd, int directory, const char *path, int flags, int before)
{
	const struct vb_file *file;

	if (fd >= 0) {
		paths_opened(directory, path);
		return fd;
	}
	file = paths_missed(directory, path, before);
	return file ? open_entry(file, flags) : -1;
}

#define OPEN(directory, call)                                                                      \
	({                                                                                         \
		int before = errno;                                                                \
		int fd = would_litter(directory, path, flags) ? paths_fail(ENOENT) : (call);       \
                                                                                                   \
		after_open(fd, directory, path, flags, before);                                    \
	})

#define MODE_ARGUMENT()                                                                            \
	({                                                                                         \
		mode_t mode = 0;                                                                   \
		va_list rest;                                                                      \
                                                                                                   \
		va_start(rest, flags);                                                             \
		if ((flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE)                         \
			mode = va_arg(rest, mode_t);                                               \
		va_end(rest);                                                                      \
		mode;                                                                              \
	})

/* _FORTIFY_SOURCE turns a call without a mode into one of the second pair. */
#define WRAP_OPENS(plain, at, checked, checked_at)                                                 \
	WRAP(int, plain, const char *path, int flags, ...)                                         \
	{                                                                                          \
		return OPEN(AT_FDCWD, NEXT(plain)(path, flags, MODE_ARGUMENT()));                  \
	}                                                                                          \
	WRAP(int, at, int directory, const char *path, int flags, ...)                             \
	{                                                                                          \
		return OPEN(directory, NEXT(at)(directory, path, flags, MODE_ARGUMENT()));         \
	}                                                                                          \
	WRAP(int, checked, const char *path, int flags)                                            \
	{                                                                                          \
		return OPEN(AT_FDCWD, NEXT(checked)(path, flags));                                 \
	}                                                                                          \
	WRAP(int, checked_at, int directory, const char *path, int flags)                          \
	{                                                                                          \
		return OPEN(directory, NEXT(checked_at)(directory, path, flags));                  \
	}

WRAP_OPENS(open, openat, __open_2, __openat_2)
WRAP_OPENS(open64, openat64, __open64_2, __openat64_2)

#define WRAP_CREAT(name)                                                                           \
	WRAP(int, name, const char *path, mode_t mode)                                             \
	{                                                                                          \
		const int flags = O_WRONLY | O_CREAT | O_TRUNC;                                    \
                                                                                                   \
		return OPEN(AT_FDCWD, NEXT(name)(path, mode));                                     \
	}

WRAP_CREAT(creat)
WRAP_CREAT(creat64)

static int stream_flags(const char *mode)
{
	int flags = *mode == 'w' || *mode == 'a' ? O_WRONLY | O_CREAT : O_RDONLY;

	for (; *mode && *mode != ','; mode++) {
		if (*mode == '+')
			flags = (flags & ~O_ACCMODE) | O_RDWR;
		flags |= *mode == 'e' ? O_CLOEXEC : *mode == 'x' ? O_EXCL : 0;
	}
	return flags;
}

static FILE *open_stream(FILE *(*next)(const char *, const char *), const char *path,
			 const char *mode)
{
	int before = errno, flags = stream_flags(mode), fd;
	FILE *stream = NULL;

	if (would_litter(AT_FDCWD, path, flags))
		errno = ENOENT;
	else
		stream = next(path, mode);
	fd = stream ? -1 : after_open(-1, AT_FDCWD, path, flags, before);
	if (fd >= 0 && !(stream = fdopen(fd, mode)))
		close_quietly(fd);
	return stream;
}

/* A failure closes the stream, so this alone must look at the path first. */
static FILE *reopen_stream(FILE *(*next)(const char *, const char *, FILE *), const char *path,
			   const char *mode, FILE *stream)
{
	const struct vb_file *file;
	char link[PATHS_DESCRIPTOR_MAX];
	int before = errno, error = paths_find(AT_FDCWD, path, &file), fd;
	bool real = error == ENOENT || !syscall(SYS_faccessat, AT_FDCWD, path, F_OK);

	errno = before;
	if (real)
		return next(path, mode, stream);
	fd = error ? paths_fail(error) : open_entry(file, stream_flags(mode) | O_CLOEXEC);
	if (fd < 0) {
		error = errno;
		next("", mode, stream);
		errno = error;
		return NULL;
	}
	paths_name_descriptor(fd, link);
	stream = next(link, mode, stream);
	close_quietly(fd);
	return stream;
}

#define WRAP_STREAMS(first, again)                                                                 \
	WRAP(FILE *, first, const char *path, const char *mode)                                    \
	{                                                                                          \
		return open_stream(NEXT(first), path, mode);                                       \
	}                                                                                          \
	WRAP(FILE *, again, const char *path, const char *mode, FILE *stream)                      \
	{                                                                                          \
		return reopen_stream(NEXT(again), path, mode, stream);                             \
	}

WRAP_STREAMS(fopen, freopen)
WRAP_STREAMS(fopen64, freopen64)
