#include "libibverbs/uverbs/libnl.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>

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
bool vb_libnl_load(void)
{
	const struct vb_libnl *none = NULL;
	struct vb_libnl *table;
	void *library;

	if (vb_libnl)
		return true;
	table = malloc(sizeof(*table));
	if (!table)
		return false;
	library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
	if (!find_functions(library, table))
		vb_log(VB_LOG_WARN, "cannot load libnl: %s", dlerror());
	else if (atomic_compare_exchange_strong(&vb_libnl, &none, table))
		return true;
	if (library)
		dlclose(library);
	free(table);
	return vb_libnl;
}
