#include "libibumad/sysfs.h"

#include <ctype.h>
#include <dirent.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/line_file.h"
#include "common/soft_files.h"
#include "libibumad/report.h"

#define LONGEST_LINE 256

struct mad_folder mad_folder(const char *format, ...)
{
	struct mad_folder folder;
	va_list args;

	va_start(args, format);
	vsnprintf(folder.path, sizeof(folder.path), format, args);
	va_end(args);
	return folder;
}

static const struct vb_file *find_software(const char *folder, const char *name)
{
	const struct vb_file *file;

	return vb_files_exist() && !vb_files_find(folder, name, &file) ? file : NULL;
}

bool mad_is_software(const char *device)
{
	return find_software(SYS_INFINIBAND, device);
}

static int refuse_listing(const struct mad_folder *folder, int error)
{
	return mad_because(error, "cannot list %s: %s", folder->path, strerror(error));
}

static int list_kernels(const struct mad_folder *folder, DIR *directory,
			int (*visit)(const char *name, void *context), void *context)
{
	for (int error = 0;;) {
		const struct dirent *entry;

		errno = 0;
		entry = readdir(directory);
		if (!entry)
			return vb_is_shortage(errno) ? refuse_listing(folder, errno) : 0;
		/* `verbena run` shows the software devices here too, wherever it likes. */
		if (entry->d_name[0] != '.' && !find_software(folder->path, entry->d_name))
			error = visit(entry->d_name, context);
		if (error)
			return error;
	}
}

int mad_list(const struct mad_folder *folder, int (*visit)(const char *name, void *context),
	     void *context)
{
	DIR *directory = opendir(folder->path);
	int error = directory ? 0 : errno;

	if (error && (error != ENOENT || !find_software(folder->path, ".")))
		return refuse_listing(folder, error);
	error = directory ? list_kernels(folder, directory, visit, context) : 0;
	if (directory)
		closedir(directory);

	for (size_t i = 0; !error && i < vb_file_count(); i++) {
		const struct vb_file *file = vb_file_at(i);

		if (!strcmp(file->parent, folder->path) && vb_file_is_shown(file))
			error = visit(file->name, context);
	}
	return error;
}

bool mad_is_numbered(const char *name, const char *prefix, int *number)
{
	size_t digits;

	if (strncmp(name, prefix, strlen(prefix)))
		return false;
	name += strlen(prefix);
	digits = strspn(name, "0123456789");
	*number = (int)strtol(name, NULL, 10);
	return digits && digits < 10 && !name[digits];
}

static int read_line(const struct mad_folder *folder, const char *file, char line[LONGEST_LINE])
{
	const struct vb_file *software = find_software(folder->path, file);
	int error;

	if (!software)
		error = vb_read_line(line, LONGEST_LINE, "%s/%s", folder->path, file);
	else
		error = vb_file_read(software, line);
	if (error)
		return mad_because(error, "cannot read %s/%s: %s", folder->path, file,
				   strerror(error));
	line[strcspn(line, "\n")] = '\0';
	return 0;
}

int mad_read_text(const struct mad_folder *folder, const char *file, char *text, size_t size)
{
	char line[LONGEST_LINE];
	int error = read_line(folder, file, line);

	snprintf(text, size, "%s", error ? "" : line);
	return error;
}

int mad_read_number(const struct mad_folder *folder, const char *file, unsigned int *number)
{
	char line[LONGEST_LINE];
	unsigned long long value;
	int error = read_line(folder, file, line);

	if (error)
		return error;
	value = strtoull(line, NULL, 0);
	if (!isdigit((unsigned char)line[0]) || value > UINT_MAX)
		return mad_because(EIO, "%s/%s holds '%s', not a number of 32 bits", folder->path,
				   file, line);
	*number = (unsigned int)value;
	return 0;
}

int mad_read_address(const struct mad_folder *folder, const char *file, __be64 *words, int count)
{
	char line[LONGEST_LINE], *next = line;
	int error = read_line(folder, file, line);
	uint64_t word = 0;

	if (error)
		return error;
	for (int group = 0; group < 4 * count; group++) {
		size_t digits = strspn(next, "0123456789abcdefABCDEF");

		if (!digits || digits > 4 || next[digits] != (group + 1 < 4 * count ? ':' : '\0'))
			return mad_because(EIO, "%s/%s holds '%s', not %d groups of hex digits",
					   folder->path, file, line, 4 * count);
		word = word << 16 | strtoul(next, NULL, 16);
		words[group / 4] = htobe64(word);
		next += digits + 1;
	}
	return 0;
}
