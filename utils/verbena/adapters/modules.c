#include "utils/verbena/adapters/modules.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "utils/tool/memory.h"
#include "utils/tool/tool.h"

struct module_alias {
	char pattern[256], module[64];
	struct module_alias *next;
};

/* These RDMA drivers have no alias: a udev rule loads each after its network driver. */
static const struct {
	const char *driver, *module;
} companions[] = { { "be2net", "ocrdma" }, { "cxgb4", "iw_cxgb4" }, { "qede", "qedr" } };

static FILE *open_index(const char *name)
{
	struct utsname kernel;
	char *path;
	FILE *file;

	if (uname(&kernel))
		return NULL;
	path = tool_format("/lib/modules/%s/%s", kernel.release, name);
	file = fopen(path, "re");
	free(path);
	return file;
}

/* A line is "PATH: PATH...". Gives the names with a space on each side; the caller frees it. */
static char *read_rdma_modules(void)
{
	char *names = tool_format(" "), *line = NULL;
	FILE *file = open_index("modules.dep");
	size_t size;

	while (file && getline(&line, &size, file) > 0) {
		char *needs = strchr(line, ':'), *name;

		if (!needs || !(strstr(needs, "/ib_core.ko") || strstr(needs, "/ib_uverbs.ko")))
			continue;
		*needs = '\0';
		name = basename(line);
		tool_append(&names, "%.*s ", (int)strcspn(name, "."), name);
	}
	for (char *dash = names; (dash = strchr(dash, '-'));)
		*dash = '_';
	if (file)
		fclose(file);
	free(line);
	return names;
}

struct module_alias *modules_read(void)
{
	char *names = read_rdma_modules(), *line = NULL;
	FILE *file = open_index("modules.alias");
	struct module_alias read = { 0 };
	size_t size;

	while (file && getline(&line, &size, file) > 0) {
		char word[sizeof(read.module) + 2];
		struct module_alias *kept;

		if (sscanf(line, "alias %255s %63s", read.pattern, read.module) != 2)
			continue;
		snprintf(word, sizeof(word), " %s ", read.module);
		if (!strstr(names, word))
			continue;
		kept = tool_allocate(1, sizeof(*kept));
		*kept = read;
		read.next = kept;
	}
	if (file)
		fclose(file);
	free(line);
	free(names);
	return read.next;
}

void modules_free(struct module_alias *aliases)
{
	for (struct module_alias *alias; (alias = aliases); free(alias))
		aliases = alias->next;
}

const char *modules_find(const struct module_alias *aliases, const char *modalias,
			 const char *driver)
{
	for (; aliases; aliases = aliases->next) {
		if (!fnmatch(aliases->pattern, modalias, 0))
			return aliases->module;
	}
	for (size_t i = 0; i < VB_ARRAY_SIZE(companions); i++) {
		if (!strcmp(driver, companions[i].driver))
			return companions[i].module;
	}
	return NULL;
}
