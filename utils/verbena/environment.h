/*
 * Edits to this process's environment that make the dynamic loader choose our libraries. Each keeps
 * what the user put there, and doing it twice changes nothing.
 */
#ifndef VB_UTILS_VERBENA_ENVIRONMENT_H
#define VB_UTILS_VERBENA_ENVIRONMENT_H

#include <stdbool.h>

/* Exits when memory runs out. */
void environment_set(const char *name, const char *value);

/* Puts `directory` first in LD_LIBRARY_PATH. */
void environment_search_first(const char *directory);

/* The same for PKG_CONFIG_PATH and MANPATH, unless it is NULL or they cannot hold its name. */
void environment_pkgconfig_first(const char *directory);
void environment_manual_first(const char *directory);

/* Adds `directory` to the end of PATH, unless it is there or PATH cannot hold its name. */
void environment_run_last(const char *directory);

/*
 * Takes any copy of the libraries that we preload out of LD_PRELOAD. If there was one, this program
 * starts again without it, or complains and gives false.
 */
bool environment_shed_preloads(char **argv);

/*
 * Adds the libraries in `directory` to LD_PRELOAD, which also wins over a program's DT_RPATH. If
 * VERBENA_DEVICES asks for a software device, that includes the one that shows it in /dev and /sys.
 */
void environment_preload(const char *directory);

/* Adds the library that moves TCP onto RDMA. Complains if it is missing. */
bool environment_preload_sockets(const char *directory);

#endif
