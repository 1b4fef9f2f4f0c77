#include "providers/soft/net/crc.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>

#include "libibverbs/explain.h"

#define LIBRARY "libisal.so.2"

struct net_crc_functions net_crc_functions;

static char trouble[VB_SENTENCE_MAX];

static void load(void)
{
	void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
	struct net_crc_functions found;

	if (!library || !(found.gzip = dlsym(library, "crc32_gzip_refl")) ||
	    !(found.iscsi = dlsym(library, "crc32_iscsi"))) {
		snprintf(trouble, sizeof(trouble), "%s", dlerror() ?: "it lacks a function");
		return;
	}
	net_crc_functions = found;
	/* Each picks its instructions at its first call, which is better made by one thread. */
	net_crc32c(net_crc32(0, "", 1), "", 1);
}

int net_crc_load(const char *call)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load);
	if (!*trouble)
		return 0;
	return vb_fail(ELIBACC,
		       "%s: a network device needs ISA-L for its CRCs (the package libisal2, or "
		       "isa-l): %s",
		       call, trouble);
}
