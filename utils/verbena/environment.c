#include "utils/verbena/environment.h"

#include <errno.h>
#include <paths.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/soft_files.h"
#include "utils/tool/memory.h"
#include "utils/tool/tool.h"
#include "utils/verbena/libraries.h"

#define ASAN_ORDER_CHECK "verify_asan_link_order"

#define FILES_LIBRARY "libverbena-files.so"
#define SOCKETS_LIBRARY "libverbena-sockets.so"

/* All or none: rdma-core's libmlx5 and libefa load only beside its own libibverbs. */
static const char *const replaced_libraries[] = {
	LIBRARIES_CORE, "librdmacm.so.1", "libibumad.so.3", "libmlx5.so.1", "libefa.so.1",
};

void environment_set(const char *name, const char *value)
{
	if (setenv(name, value, 1))
		tool_exit_without_memory();
}

static const char *list_get(const char *name)
{
	const char *value = getenv(name);

	return value ? value : "";
}

/* No stray colon: an empty entry of LD_LIBRARY_PATH would mean the current directory. */
static void list_join(const char *name, const char *first, const char *second)
{
	char *value = tool_format("%s%s%s", first, *first && *second ? ":" : "", second);

	environment_set(name, value);
	free(value);
}

/* Removes the entries that `matches` accepts. Were there any? */
static bool list_remove(const char *name, const char *separators,
			bool (*matches)(const char *entry, const char *key), const char *key)
{
	char *entries = tool_format("%s", list_get(name));
	char *kept = tool_format("%s:", entries);
	char *rest = entries, *end = kept, *entry;
	bool removed = false;

	while ((entry = strsep(&rest, separators))) {
		if (matches(entry, key))
			removed = true;
		else
			end = stpcpy(stpcpy(end, entry), ":");
	}
	if (end == kept) {
		unsetenv(name);
	} else if (removed) {
		end[-1] = '\0';
		environment_set(name, kept);
	}
	free(kept);
	free(entries);
	return removed;
}

static bool is_same(const char *entry, const char *key)
{
	return !strcmp(entry, key);
}

static bool has_file_name(const char *entry, const char *key)
{
	return !strcmp(basename(entry), key);
}

static void list_put_first(const char *name, const char *separators, const char *directory)
{
	list_remove(name, separators, is_same, directory);
	list_join(name, directory, list_get(name));
}

void environment_search_first(const char *directory)
{
	list_put_first("LD_LIBRARY_PATH", ":;", directory);
}

void environment_pkgconfig_first(const char *directory)
{
	if (directory && !strchr(directory, ':'))
		list_put_first("PKG_CONFIG_PATH", ":", directory);
}

void environment_manual_first(const char *directory)
{
	char *value;

	if (!directory || strchr(directory, ':'))
		return;
	list_remove("MANPATH", ":", is_same, directory);
	/* An empty entry stands for the system's manuals, as an unset MANPATH does. */
	value = tool_format("%s:%s", directory, list_get("MANPATH"));
	environment_set("MANPATH", value);
	free(value);
}

void environment_run_last(const char *directory)
{
	/* An unset PATH stands for the system's directories, which must stay ahead. */
	const char *path = getenv("PATH") ?: _PATH_DEFPATH;
	char *entries = tool_format(":%s:", path), *entry = tool_format(":%s:", directory);

	if (!strchr(directory, ':') && !strstr(entries, entry))
		list_join("PATH", path, directory);
	free(entry);
	free(entries);
}

bool environment_shed_preloads(char **argv)
{
	bool dropped = list_remove("LD_PRELOAD", ": ", has_file_name, FILES_LIBRARY);

	dropped |= list_remove("LD_PRELOAD", ": ", has_file_name, SOCKETS_LIBRARY);
	for (size_t i = 0; i < VB_ARRAY_SIZE(replaced_libraries); i++)
		dropped |= list_remove("LD_PRELOAD", ": ", has_file_name, replaced_libraries[i]);
	if (!dropped)
		return true;
	execv("/proc/self/exe", argv);
	return tool_complain("cannot run /proc/self/exe: %s", strerror(errno));
}

/* After the user's own, so that one of those can still wrap our functions. */
static bool preload(const char *directory, const char *name)
{
	char *path = tool_format("%s/%s", directory, name);
	/* A package may leave some of them out. */
	bool exists = access(path, R_OK) == 0;

	if (exists)
		list_join("LD_PRELOAD", list_get("LD_PRELOAD"), path);
	free(path);
	return exists;
}

/* Most programs do without it, so this is only a notice. */
static void check_skeleton(const char *directory)
{
	bool whole = true;

	for (size_t i = 0; whole && i < vb_file_count(); i++) {
		const struct vb_file *file = vb_file_at(i);
		char *path;

		if (file->kind != VB_FILE_DIRECTORY)
			continue;
		path = tool_format("%s%s%s", directory, vb_file_skeleton(file), file->path);
		whole = access(path, F_OK) == 0;
		if (!whole)
			tool_complain("%s is missing, so programs such as UCX will not find %s; "
				      "copy the whole of lib",
				      path, file->request ? "the device" : "soft0");
		free(path);
	}
}

void environment_preload(const char *directory)
{
	for (size_t i = 0; i < VB_ARRAY_SIZE(replaced_libraries); i++)
		preload(directory, replaced_libraries[i]);
	/* A job on real adapters has no use for it. */
	if (vb_files_exist() && preload(directory, FILES_LIBRARY))
		check_skeleton(directory);

	/*
	 * ASan refuses to start unless it is the first library, lest an earlier one hide its
	 * interceptors. Ours pass on every call that it intercepts.
	 */
	if (!strstr(list_get("ASAN_OPTIONS"), ASAN_ORDER_CHECK "="))
		list_join("ASAN_OPTIONS", ASAN_ORDER_CHECK "=0", list_get("ASAN_OPTIONS"));
}

bool environment_preload_sockets(const char *directory)
{
	return preload(directory, SOCKETS_LIBRARY) ||
	       tool_complain("--sockets needs %s/" SOCKETS_LIBRARY ", which is missing", directory);
}
