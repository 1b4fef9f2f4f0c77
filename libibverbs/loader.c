#include "libibverbs/loader.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/shortage.h"
#include "libibverbs/sentence.h"

VB_PRINTF(2, 3) static void note_trouble(struct vb_providers *providers, const char *format, ...)
{
	char sentence[VB_SENTENCE_MAX];
	va_list args;

	va_start(args, format);
	vb_sentence_vformat(sentence, format, args);
	va_end(args);
	vb_log(VB_LOG_WARN, "%s", sentence);
	vb_sentence_list(providers->trouble, "; ", sentence);
}

/* Each of these writes PATH_MAX bytes at most, and on failure sets errno and returns false. */

static bool join(char *path, const char *folder, const char *name)
{
	if (snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX)
		return true;
	errno = ENAMETOOLONG;
	return false;
}

/* The program may have changed directory since; the dynamic linker knows where it was then. */
static bool resolve_relative(char *path, const char *loaded_as)
{
	void *self = dlopen(loaded_as, RTLD_LAZY | RTLD_NOLOAD);
	char origin[PATH_MAX], absolute[PATH_MAX];
	bool known = self && !dlinfo(self, RTLD_DI_ORIGIN, origin);

	if (self)
		dlclose(self);
	errno = ENOENT;
	return known && join(absolute, origin, basename(loaded_as)) && realpath(absolute, path);
}

static bool find_folder(char *folder)
{
	static const char anchor = 0;
	char library[PATH_MAX];
	Dl_info info;

	if (!dladdr(&anchor, &info)) {
		errno = ENOENT;
		return false;
	}
	if (info.dli_fname[0] == '/' ? !realpath(info.dli_fname, library)
				     : !resolve_relative(library, info.dli_fname))
		return false;
	*strrchr(library, '/') = '\0';
	return join(folder, library, VB_PROVIDER_DIR);
}

/* A provider that is unfit is left out. Only a shortage is an error. */
static int load(struct vb_providers *providers, const char *folder, const char *file,
		const char *call)
{
	const struct vb_provider *provider;
	char path[PATH_MAX];
	void *handle;

	if (!join(path, folder, file)) {
		note_trouble(providers, "cannot load %s: %m", file);
		return 0;
	}
	handle = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
	if (!handle) {
		const char *why;

		/* It is dlerror() that sets errno. */
		errno = 0;
		why = dlerror();
		if (vb_is_shortage(errno))
			return vb_fail(errno, "%s: cannot load %s: %s", call, file, why);
		note_trouble(providers, "cannot load %s: %s", file, why);
		return 0;
	}
	provider = dlsym(handle, "vb_provider");
	if (!provider) {
		note_trouble(providers, "%s is not a Verbena provider", path);
	} else if (provider->abi != VB_PROVIDER_ABI) {
		note_trouble(providers, "%s was built for provider interface %u, not %u", path,
			     provider->abi, VB_PROVIDER_ABI);
	} else {
		vb_log(VB_LOG_DEBUG, "provider %s is %s", provider->name, path);
		providers->loaded[providers->count++] = provider;
	}
	dlclose(handle);
	return 0;
}

static int is_shared_object(const struct dirent *entry)
{
	const char *suffix = strrchr(entry->d_name, '.');

	return entry->d_name[0] != '.' && suffix && !strcmp(suffix, ".so");
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

int vb_providers_load(const char *call, struct vb_providers *providers)
{
	struct dirent **files;
	char folder[PATH_MAX];
	int count, error;

	*providers = (struct vb_providers){ 0 };
	if (!find_folder(folder))
		return vb_fail(errno, "%s: cannot find the library's folder: %m", call);
	count = scandir(folder, &files, is_shared_object, by_name);
	if (count < 0)
		return vb_fail(errno, "%s: cannot read the providers in %s: %m", call, folder);
	if (!count)
		note_trouble(providers, "%s holds no provider", folder);
	providers->loaded = calloc(count + 1, sizeof(*providers->loaded));
	error = providers->loaded ? 0 : vb_fail(ENOMEM, "%s: out of memory", call);
	for (int i = 0; i < count; i++) {
		if (!error)
			error = load(providers, folder, files[i]->d_name, call);
		free(files[i]);
	}
	free(files);
	if (error) {
		free(providers->loaded);
		*providers = (struct vb_providers){ 0 };
	}
	return error;
}

void vb_providers_release(struct vb_providers *providers)
{
	free(providers->loaded);
}
