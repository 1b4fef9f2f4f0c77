/* A checksum that notices accidents, at about the speed of reading the memory. */
#ifndef VB_LIBIBVERBS_CHECK_SUM_H
#define VB_LIBIBVERBS_CHECK_SUM_H

#include <stddef.h>
#include <stdint.h>

uint64_t check_sum(const char *bytes, size_t length);

#endif
