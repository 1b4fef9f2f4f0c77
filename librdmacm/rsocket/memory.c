#include "librdmacm/rsocket/memory.h"

#include <errno.h>
#include <sys/mman.h>

int rs_memory_open(struct rs_memory *memory, struct ibv_pd *pd, size_t size, int access)
{
	int error;

	memory->bytes = ibv_alloc_buf(pd, size, &memory->buf);
	if (!memory->bytes)
		return errno;
	/* A child has no use for the pages, and copy-on-write would part them from the device. */
	madvise(memory->bytes, size, MADV_DONTFORK);
	memory->mr = ibv_reg_buf_mr(pd, memory->buf, memory->bytes, size, access);
	if (memory->mr)
		return 0;
	error = errno;
	rs_memory_close(memory);
	return error;
}

void rs_memory_close(struct rs_memory *memory)
{
	if (memory->mr)
		ibv_dereg_mr(memory->mr);
	if (memory->bytes)
		ibv_free_buf(memory->buf);
	*memory = (struct rs_memory){ 0 };
}
