/*
 * The devices' files: the kernel's, and the software devices' from common/soft_files.h.
 *
 * ibsim's preloaded library replaces open(), opendir(), read(), write(), ioctl(), poll() and
 * close(), and knows whole paths only. So nothing in this library uses their relatives.
 */
#ifndef VB_LIBIBUMAD_SYSFS_H
#define VB_LIBIBUMAD_SYSFS_H

#include <limits.h>
#include <stdbool.h>

#include <infiniband/umad.h>

#include "common/compiler.h"

/* Holds a device's name, and what we put around it. */
struct mad_folder {
	char path[NAME_MAX + 64];
};

struct mad_folder mad_folder(const char *format, ...) VB_PRINTF(1, 2);

bool mad_is_software(const char *device);

/* Calls `visit` with each name, the kernel's first and in its order, until it gives an error. */
int mad_list(const struct mad_folder *folder, int (*visit)(const char *name, void *context),
	     void *context);

/* Whether the name is `prefix` and then a decimal number. */
bool mad_is_numbered(const char *name, const char *prefix, int *number);

/* Cuts the line to fit. */
int mad_read_text(const struct mad_folder *folder, const char *file, char *text, size_t size);
/* The number that the line starts with, as in "4: ACTIVE" and "0x1f". */
int mad_read_number(const struct mad_folder *folder, const char *file, unsigned int *number);
/* A GUID, with a `count` of 1, or a GID, with 2. */
int mad_read_address(const struct mad_folder *folder, const char *file, __be64 *words, int count);

#endif
