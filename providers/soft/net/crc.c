#include "providers/soft/net/crc.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>

#include "common/shortage.h"
#include "libibverbs/explain.h"

#define LIBRARY "libisal.so.2"

struct net_crc_functions net_crc_functions;

static int load(const char *call)
{
	void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
	struct net_crc_functions found;

	if (!library || !(found.gzip = dlsym(library, "crc32_gzip_refl")) ||
	    !(found.iscsi = dlsym(library, "crc32_iscsi"))) {
		const char *why;

		/* It is dlerror() that sets errno. */
		errno = 0;
		why = dlerror() ?: "it lacks a function";
		return vb_fail(vb_is_shortage(errno) ? errno : ELIBACC,
			       "%s: a network device needs ISA-L for its CRCs (the package "
			       "libisal2, or isa-l): %s",
			       call, why);
	}
	net_crc_functions = found;
	/* Each picks its instructions at its first call, which is better made by one thread. */
	net_crc32c(net_crc32(0, "", 1), "", 1);
	return 0;
}

int net_crc_load(const char *call)
{
	/* A fork waits for the listing of devices, and so for this lock. */
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	int error;

	pthread_mutex_lock(&lock);
	error = net_crc_functions.gzip ? 0 : load(call);
	pthread_mutex_unlock(&lock);
	return error;
}
