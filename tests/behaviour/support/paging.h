/* Regions with on-demand paging. Each function skips the test if the device lacks what it needs. */
#ifndef VB_TESTS_PAGING_H
#define VB_TESTS_PAGING_H

#include "traffic.h"

struct ibv_mr *new_paged_mr(struct ibv_pd *pd, void *bytes, size_t size, int access);
/* The whole address space. */
struct ibv_mr *new_implicit_mr(int access);
void require_paged(enum ibv_qp_type type, struct role role);

size_t resident_pages(void *start, size_t size);

#endif
