#include "utils/verbena/sysfs.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/line_file.h"
#include "utils/tool/memory.h"
#include "utils/tool/tool.h"

/* As for the library, an empty SYSFS_PATH is an unset one. */
const char *sysfs_root(void)
{
	const char *chosen = getenv("SYSFS_PATH");

	return chosen && *chosen ? chosen : "/sys";
}

static VB_PRINTF(1, 0) char *whole_path(const char *format, va_list args)
{
	char *relative = tool_vformat(format, args);
	char *path = tool_format("%s/%s", sysfs_root(), relative);

	free(relative);
	return path;
}

static int by_version(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

void sysfs_glob(glob_t *found, const char *format, ...)
{
	char *pattern;
	va_list args;
	int error;

	va_start(args, format);
	pattern = whole_path(format, args);
	va_end(args);
	*found = (glob_t){ 0 };
	error = glob(pattern, GLOB_NOSORT | GLOB_BRACE, NULL, found);
	free(pattern);
	/* An empty list would pass for a host without adapters. */
	if (error == GLOB_NOSPACE)
		tool_exit_without_memory();
	if (!error)
		qsort(found->gl_pathv, found->gl_pathc, sizeof(char *), by_version);
}

bool sysfs_exists(const char *format, ...)
{
	va_list args;
	bool exists;
	char *path;

	va_start(args, format);
	path = whole_path(format, args);
	va_end(args);
	exists = !access(path, F_OK);
	free(path);
	return exists;
}

double sysfs_number(const char *folder, const char *file)
{
	char line[64], *end;
	double number;

	if (vb_read_line(line, sizeof(line), "%s/%s", folder, file))
		return -1;
	number = strtod(line, &end);
	return end != line && number >= 0 && number <= INT_MAX ? number : -1;
}
