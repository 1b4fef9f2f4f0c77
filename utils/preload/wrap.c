#include "utils/preload/wrap.h"

#include <dlfcn.h>
#include <errno.h>

static int missing(void)
{
	errno = ENOSYS;
	return -1;
}

void *wrap_find(void *_Atomic *next, const char *name, const char *version)
{
	int before = errno;
	void *found = version ? dlvsym(RTLD_NEXT, name, version) : dlsym(RTLD_NEXT, name);

#ifdef WRAP_OLDEST
	/* Since glibc 2.33, __xstat and its kin may have no default version. */
	found = found ?: dlvsym(RTLD_NEXT, name, WRAP_OLDEST);
	/* That of __fxstatat. */
	found = found ?: dlvsym(RTLD_NEXT, name, "GLIBC_2.4");
#endif
	if (!found) {
		/* The program must not find our message there. */
		dlerror();
		found = missing;
	}
	atomic_store_explicit(next, found, memory_order_relaxed);
	errno = before;
	return found;
}
