/*
 * Exports that an older libibverbs lacks. Linking to one would keep the whole program from loading
 * there, so a file says `#define ibv_verb NEWER(ibv_verb)`, and a call looks it up or skips the
 * test.
 */
#ifndef VB_TESTS_EXTENSIONS_NEWER_H
#define VB_TESTS_EXTENSIONS_NEWER_H

#include <dlfcn.h>

#include "tests/behaviour/support/device.h"

static inline void *newer_verb(const char *name)
{
	void *verb = dlsym(RTLD_DEFAULT, name);

	if (!verb && library_is_ours())
		peer_fail("the library does not export %s", name);
	if (!verb)
		peer_skip("this libibverbs is too old to have %s", name);
	return verb;
}

#define NEWER(verb) ((__typeof__(&(verb)))newer_verb(#verb))

#endif
