/* Sealed memfds: no peer can shrink one under a mapping, and none outlives its users. */
#ifndef VB_SOFT_LOCAL_SHARED_MEMORY_H
#define VB_SOFT_LOCAL_SHARED_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/descriptor.h"

/* The descriptor, or -1 with errno. */
int local_shared_file(uint64_t size);

/* These map a file's first `size` bytes, which a forked child does not inherit; or NULL, errno. */
void *local_shared_create(uint64_t file_size, size_t size, int *fd);
void *local_shared_map(int fd, uint64_t file_size, size_t size);
/* The same for the program's data, which gets huge pages if the machine's policy gives them. */
void *local_shared_map_dense(int fd, uint64_t file_size, size_t size);

/* Has the kernel gather a file of one huge page's `size` into one. Linux 6.1 and later may. */
bool local_shared_make_huge(int fd, size_t size);

/* Harmless on NULL. */
void local_shared_unmap(void *mapping, size_t size);

#endif
