/* Writing or growing a file past `ulimit -f` raises SIGXFSZ, which would kill the program. */
#ifndef VB_COMMON_FILE_SIZE_H
#define VB_COMMON_FILE_SIZE_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>
#include <unistd.h>

/* Each of these sets errno when it returns false. */

static inline bool vb_file_may_reach(uint64_t end)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur == RLIM_INFINITY ||
	    end <= limit.rlim_cur)
		return true;
	errno = EFBIG;
	return false;
}

/* For a small record, of which only a full disk takes a part. */
static inline bool vb_file_put(int fd, const void *record, size_t size, off_t at)
{
	ssize_t written =
		vb_file_may_reach((uint64_t)at + size) ? pwrite(fd, record, size, at) : -1;

	if (written >= 0 && (size_t)written < size)
		errno = ENOSPC;
	return written == (ssize_t)size;
}

#endif
