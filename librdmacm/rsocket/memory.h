/* Zeroed memory for a socket's queues, of the kind that the device likes best. */
#ifndef VB_LIBRDMACM_RSOCKET_MEMORY_H
#define VB_LIBRDMACM_RSOCKET_MEMORY_H

#include <infiniband/verbs.h>

struct rs_memory {
	char *bytes;
	struct ibv_mr *mr;
	struct ibv_buf *buf;
};

/* Registers it too. Returns 0 or an errno, which the caller explains. */
int rs_memory_open(struct rs_memory *memory, struct ibv_pd *pd, size_t size, int access);
/* Harmless on one that is zeroed, as it is left. */
void rs_memory_close(struct rs_memory *memory);

#endif
