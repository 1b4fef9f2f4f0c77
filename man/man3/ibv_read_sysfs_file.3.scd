ibv_read_sysfs_file(3)

# NAME

ibv_read_sysfs_file, ibv_get_sysfs_path - read a device's files in sysfs

# SYNOPSIS

```
#include <stddef.h>

int ibv_read_sysfs_file(const char *dir, const char *file,
                        char *buf, size_t size);
const char *ibv_get_sysfs_path(void);
```

# DESCRIPTION

These helpers are exported because existing programs use them. No header
declares them.

*ibv_get_sysfs_path*() gives the root of sysfs: _/sys_, or the value of
*SYSFS_PATH* without trailing slashes. The variable is read once, and a
set-user-ID program ignores it.

*ibv_read_sysfs_file*() reads _file_ in the directory _dir_, usually a device's
_ibdev_path_, into the _size_ bytes at _buf_. The result is a string, without
the file's final newline. soft0's files can be read in this way although the
kernel does not have them.

# RETURN VALUE

*ibv_get_sysfs_path*() returns a string that belongs to the library.

*ibv_read_sysfs_file*() returns the string's length, or -1 with _errno_ set.

# ERRORS

*EINVAL*
	A pointer is NULL.

*ENOENT*
	The file does not exist, or _dir_ is empty.

*EOVERFLOW*
	The text and its terminator do not fit in _size_ bytes.

*EISDIR*
	_file_ is a directory.

*ENAMETOOLONG*
	The path is too long.

Other failures to open or read the file keep the system call's value.

# SEE ALSO

*ibv_get_device_list*(3), *ibv_query_device*(3)
