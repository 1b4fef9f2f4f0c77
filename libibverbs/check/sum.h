/* A checksum that notices accidents, at about the speed of reading the memory. */
#ifndef VB_LIBIBVERBS_CHECK_SUM_H
#define VB_LIBIBVERBS_CHECK_SUM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* False if a buffer large enough for malloc() to unmap is not mapped. */
bool check_sum(const char *bytes, size_t length, uint64_t *sum);

#endif
