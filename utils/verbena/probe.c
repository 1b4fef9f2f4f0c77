/*
 * The library is opened by path and not linked: whatever the loader's variables say, this is the
 * copy that the command will get, and a missing one is our error message and not the loader's.
 */
#include "utils/verbena/probe.h"

#include <dlfcn.h>
#include <errno.h>
#include <infiniband/verbena.h>
#include <infiniband/verbs.h>
#include <stdlib.h>
#include <string.h>

#include "common/words.h"
#include "utils/tool/tool.h"
#include "utils/verbena/environment.h"
#include "utils/verbena/libraries.h"
#include "utils/verbena/sysfs.h"

static bool kernel_has_devices(void)
{
	glob_t found;
	bool any;

	sysfs_glob(&found, "class/infiniband/*");
	any = found.gl_pathc;
	globfree(&found);
	return any;
}

/* A cluster must never mistake the software device for its fabric. */
static void tell_of_no_device(const char *why)
{
	bool unusable = kernel_has_devices();

	if (libraries_lack_soft0())
		tool_complain("there is no usable device, and soft0 is " LIBRARIES_NO_SOFT0 "%s%s",
			      unusable ? ". " : "", unusable ? why : "");
	else if (unusable)
		tool_complain(
			"using soft0, since no device of the kernel's is usable; --local "
			"chooses it without this notice, and `verbena doctor` has remedies. %s",
			why);
}

static int count_devices(void *library, const char *path)
{
	__auto_type get_list = LOOK_UP(library, ibv_get_device_list);
	__auto_type free_list = LOOK_UP(library, ibv_free_device_list);
	__auto_type last_error = LOOK_UP(library, verbena_last_error);
	struct ibv_device **list;
	int count;

	if (!get_list || !free_list || !last_error) {
		tool_complain("%s is not Verbena's", path);
		return -1;
	}
	list = get_list(&count);
	if (!list) {
		tool_complain("%s", *last_error() ? last_error() : strerror(errno));
		return -1;
	}
	free_list(list);
	if (!count && !vb_word_of_variable("VERBENA_DEVICES").length)
		tell_of_no_device(last_error());
	return count;
}

static int open_and_count(const char *directory)
{
	char *path = tool_format("%s/" LIBRARIES_CORE, directory);
	void *library = dlopen(path, RTLD_NOW);
	int count = -1;

	if (library)
		count = count_devices(library, path);
	else
		tool_complain("%s", dlerror());
	free(path);
	return count;
}

/* Returns the value that the variable had, for restore(); or NULL. */
static char *hide(const char *variable)
{
	const char *value = getenv(variable);
	char *saved = value ? tool_format("%s", value) : NULL;

	unsetenv(variable);
	return saved;
}

static void restore(const char *variable, char *saved)
{
	if (saved)
		environment_set(variable, saved);
	free(saved);
}

/* In a log or a trace, our calls would pass for the command's, which gets the same pid. */
int probe_count_devices(const char *directory)
{
	char *trace = hide("VERBENA_TRACE"), *log = hide("VERBENA_LOG");
	int count = open_and_count(directory);

	restore("VERBENA_LOG", log);
	restore("VERBENA_TRACE", trace);
	return count;
}
