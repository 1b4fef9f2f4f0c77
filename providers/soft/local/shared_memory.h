/* Sealed memfds: no peer can shrink one under a mapping, and none outlives its users. */
#ifndef VB_SOFT_LOCAL_SHARED_MEMORY_H
#define VB_SOFT_LOCAL_SHARED_MEMORY_H

#include <stddef.h>
#include <stdint.h>

#include "common/descriptor.h"

/* The descriptor, or -1 with errno. */
int local_shared_file(uint64_t size);

/* These return the mapping, which a forked child does not inherit, or NULL with errno. */
void *local_shared_create(size_t size, int *fd);
void *local_shared_map(int fd, size_t size);
void *local_shared_map_start(int fd, uint64_t file_size, size_t size);

/* Harmless on NULL. */
void local_shared_unmap(void *mapping, size_t size);

#endif
