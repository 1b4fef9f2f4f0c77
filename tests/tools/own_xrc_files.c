/*
 * XRC tools name their domains by fixed files in /tmp, which another user's run may have left
 * unreadable. This preload puts them in the current directory.
 */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS
#include <fcntl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <string.h>

#include "tests/tools/preload.h"

static int open_with(int (*real)(const char *, int, ...), const char *path, int flags,
		     va_list arguments)
{
	static const char prefix[] = "/tmp/xrc_domain";
	bool creates = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;

	if (!strncmp(path, prefix, strlen(prefix)))
		path += strlen("/tmp/");
	return real(path, flags, creates ? va_arg(arguments, mode_t) : 0);
}

#define OPEN(name)                                                                                 \
	int name(const char *path, int flags, ...)                                                 \
	{                                                                                          \
		va_list arguments;                                                                 \
		int fd;                                                                            \
                                                                                                   \
		va_start(arguments, flags);                                                        \
		fd = open_with(REAL(name), path, flags, arguments);                                \
		va_end(arguments);                                                                 \
		return fd;                                                                         \
	}

OPEN(open)
OPEN(open64)
