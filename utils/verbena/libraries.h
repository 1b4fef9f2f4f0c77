/* Where the libraries that belong to this `verbena` are. Failures are reported on stderr. */
#ifndef VB_UTILS_VERBENA_LIBRARIES_H
#define VB_UTILS_VERBENA_LIBRARIES_H

#include <stdbool.h>

#define LIBRARIES_CORE "libibverbs.so.1"

/* dlsym(), with the type that the function is declared with. */
#define LOOK_UP(library, function) ((__typeof__(&(function)))dlsym(library, #function))

/* Returns the directory of the executable's real path, or NULL. The caller frees it. */
char *libraries_own_directory(void);

/* Returns their directory, found from that one, or NULL. The caller frees it. */
char *libraries_find(const char *bin);

/* Both steps in one. */
char *libraries_directory(void);

/* A cluster may leave the software provider out. */
bool libraries_lack_soft0(void);
#define LIBRARIES_NO_SOFT0 "not installed; it is in the package verbena-soft"

/* Each returns the directory, which the caller frees, or quietly NULL if it is not installed. */
char *libraries_find_pkgconfig(const char *directory);
char *libraries_find_manual(const char *bin);

/*
 * Returns a name for `directory` that the dynamic loader's variables can hold, or NULL. The caller
 * frees it.
 */
char *libraries_loader_name(const char *directory);

#endif
