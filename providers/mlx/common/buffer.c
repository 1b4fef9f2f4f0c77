#include "providers/mlx/common/buffer.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libibverbs/explain.h"
#include "libibverbs/undeclared.h"

int mlx_buffer_alloc(const char *call, size_t size, struct mlx_buffer *buffer)
{
	size_t whole = VB_ALIGN_UP(size, (size_t)sysconf(_SC_PAGESIZE));
	void *start;

	*buffer = (struct mlx_buffer){ 0 };
	if (!size)
		return 0;
	/* The kernel pins a work queue for reading, which leaves a fault for a post to take. */
	start = mmap(NULL, whole, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (start == MAP_FAILED)
		return vb_fail(ENOMEM, "%s: cannot allocate %zu bytes for a queue: %m", call, size);
	/* Like a region's pages, these must stay the parent's after a fork. */
	if (ibv_dontfork_range(start, whole)) {
		int error = errno;

		munmap(start, whole);
		return error;
	}
	*buffer = (struct mlx_buffer){ start, whole };
	return 0;
}

void mlx_buffer_free(struct mlx_buffer *buffer)
{
	if (buffer->start) {
		ibv_dofork_range(buffer->start, buffer->size);
		munmap(buffer->start, buffer->size);
	}
	*buffer = (struct mlx_buffer){ 0 };
}
