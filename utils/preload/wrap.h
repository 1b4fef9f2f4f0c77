/* How a function of the C library is replaced, and how the replacement reaches the original. */
#ifndef VB_UTILS_PRELOAD_WRAP_H
#define VB_UTILS_PRELOAD_WRAP_H

#include <stdatomic.h>

#include "common/compiler.h"

/* glibc's first version on this architecture, which older programs ask for. */
#if defined(__x86_64__)
#define WRAP_OLDEST "GLIBC_2.2.5"
#elif defined(__aarch64__) || (defined(__powerpc64__) && defined(__LITTLE_ENDIAN__))
#define WRAP_OLDEST "GLIBC_2.17"
#endif

/* With no `version`, finds the default. A function that glibc lacks fails with ENOSYS. */
void *wrap_find(void *_Atomic *next, const char *name, const char *version);

/*
 * Starts the definition of wrap_ID(), exported as `symbol`. Under its own name it escapes the
 * headers' redirections and their promise that a path is not NULL.
 *
 * The original is found at load, since dlsym() is not for signal handlers; a call that comes
 * before the constructors finds it then.
 */
#define WRAP_AS(id, symbol, name, version, type, ...)                                              \
	VB_EXPORT type wrap_##id(__VA_ARGS__) __asm__(symbol);                                     \
	VB_INLINE __typeof__(&wrap_##id) next_##id(void)                                           \
	{                                                                                          \
		static void *_Atomic next;                                                         \
                                                                                                   \
		return atomic_load_explicit(&next, memory_order_relaxed)                           \
			       ?: wrap_find(&next, name, version);                                 \
	}                                                                                          \
	__attribute__((constructor)) static void find_##id(void)                                   \
	{                                                                                          \
		next_##id();                                                                       \
	}                                                                                          \
	type wrap_##id(__VA_ARGS__)

#define WRAP(type, name, ...) WRAP_AS(name, #name, #name, NULL, type, __VA_ARGS__)
#define NEXT(name) next_##name()

#endif
