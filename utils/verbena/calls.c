#include "utils/verbena/calls.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "utils/tool/tool.h"

/* The latest; its dependencies are searched too. */
static void *loaded;

static void *require(void *found)
{
	if (!found) {
		trial_fail("%s", dlerror());
		_exit(0);
	}
	return found;
}

void calls_load(const char *directory, const char *library)
{
	char *path = tool_format("%s/%s", directory, library);

	trial_step("dlopen");
	loaded = require(dlopen(path, RTLD_NOW));
	free(path);
}

void *calls_find(const char *function)
{
	trial_step(function);
	return require(dlsym(loaded, function));
}

bool calls_fail(void)
{
	int error = errno;
	const char *why = CALL(verbena_last_error);

	errno = error;
	return trial_fail("%s", *why ? why : strerror(error));
}

struct ibv_context *calls_open(const char *device)
{
	struct ibv_device **list = CALL(ibv_get_device_list, NULL), **next = list;
	struct ibv_context *context = NULL;

	while (next && *next && strcmp((*next)->name, device))
		next++;
	if (next && !*next)
		trial_fail("%s has gone", device);
	else if (!next || !(context = CALL(ibv_open_device, *next)))
		calls_fail();
	if (list)
		CALL(ibv_free_device_list, list);
	return context;
}
