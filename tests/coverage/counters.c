/*
 * Keeps the gcov counters of a library or program in a file that all its processes map, in the
 * directory COVERAGE_COUNTERS. So a process that is killed or calls _exit or exec loses no count,
 * and none pays for writing .gcda files. One last process, with COVERAGE_DUMP=NAME, writes those.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#pragma GCC visibility push(hidden)
extern char coverage_start[], coverage_end[];
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void __real___gcov_exit(void);
void __wrap___gcov_exit(void);

void __wrap___gcov_exit(void)
{
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* By system calls, since tests put their own functions in the place of libc's. */
static void map_counters(const char *path)
{
	size_t size = (uintptr_t)coverage_end - (uintptr_t)coverage_start;
	long fd = syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CREAT | O_NOFOLLOW, DEFFILEMODE);

	if (fd < 0)
		return;
	syscall(SYS_fchmod, fd, DEFFILEMODE);
	if (syscall(SYS_lseek, fd, 0L, SEEK_END) == (long)size || !syscall(SYS_ftruncate, fd, size))
		syscall(SYS_mmap, coverage_start, size, PROT_READ | PROT_WRITE,
			MAP_SHARED | MAP_FIXED, fd, 0L);
	syscall(SYS_close, fd);
}

/* Just after gcov's own constructors. */
__attribute__((constructor(102))) static void share_counters(void)
{
	const char *directory = getenv("COVERAGE_COUNTERS"), *dump = getenv("COVERAGE_DUMP");
	char path[PATH_MAX];
	Dl_info module;

	if (!directory || !dladdr(coverage_start, &module))
		return;
	snprintf(path, sizeof(path), "%s/%s", directory, basename(module.dli_fname));
	map_counters(path);
	if (dump && !strcmp(dump, basename(path))) {
		__real___gcov_exit();
		_exit(0);
	}
}
