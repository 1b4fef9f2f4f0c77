#include "libibverbs/uverbs/libnl.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "common/shortage.h"
#include "libibverbs/explain.h"

/* It needs libnl-3, so its handle finds the functions of both. */
#define LIBRARY "libnl-route-3.so.200"

const struct vb_libnl *_Atomic vb_libnl;

static bool find_functions(void *library, struct vb_libnl *table)
{
#define FIND(name) &&(table->name = dlsym(library, #name))
	return library VB_LIBNL_FUNCTIONS(FIND);
#undef FIND
}

/* Takes no lock, which a forked child could inherit: the later of two threads gives way. */
int vb_libnl_load(void)
{
	const struct vb_libnl *none = NULL;
	struct vb_libnl *table;
	void *library;
	int error = 0;

	if (vb_libnl)
		return 0;
	table = malloc(sizeof(*table));
	if (!table)
		return ENOMEM;
	library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
	if (!find_functions(library, table)) {
		const char *why;

		/* It is dlerror() that sets errno. */
		errno = 0;
		why = dlerror();
		error = vb_is_shortage(errno) ? errno : ELIBACC;
		vb_log(VB_LOG_WARN, "cannot load libnl: %s", why);
	} else if (atomic_compare_exchange_strong(&vb_libnl, &none, table)) {
		return 0;
	}
	if (library)
		dlclose(library);
	free(table);
	return vb_libnl ? 0 : error;
}
