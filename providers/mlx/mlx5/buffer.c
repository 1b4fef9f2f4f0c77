/* Memory for rings and records, which a program may supply with mlx5dv_set_context_attr(). */
#include <unistd.h>

#include "libibverbs/undeclared.h"
#include "providers/mlx/mlx5/mlx5.h"

static struct mlx5dv_ctx_allocators current_source(struct mlx5_context *context)
{
	struct mlx5dv_ctx_allocators source;

	pthread_mutex_lock(&context->mutex);
	source = context->allocators;
	pthread_mutex_unlock(&context->mutex);
	return source;
}

static int borrow(const char *call, struct mlx5dv_ctx_allocators source, size_t size,
		  struct mlx5_buffer *buffer)
{
	void *start = source.alloc(size, source.data);
	int error = 0;

	if (!start)
		return vb_fail(ENOMEM, "%s: the program's allocator gave NULL for %zu bytes", call,
			       size);
	if ((uintptr_t)start % MLX5_BLOCK)
		error = vb_fail(
			EINVAL,
			"%s: the program's allocator gave %p, which is not aligned to %u bytes",
			call, start, MLX5_BLOCK);
	else if (ibv_dontfork_range(start, size))
		error = errno;
	if (error)
		source.free(start, source.data);
	else
		*buffer = (struct mlx5_buffer){ { memset(start, 0, size), size }, source };
	return error;
}

int mlx5_buffer_alloc(const char *call, struct mlx5_context *context, size_t size,
		      struct mlx5_buffer *buffer)
{
	struct mlx5dv_ctx_allocators source = current_source(context);

	*buffer = (struct mlx5_buffer){ 0 };
	if (source.alloc && size)
		return borrow(call, source, VB_ALIGN_UP(size, (size_t)getpagesize()), buffer);
	return mlx_buffer_alloc(call, size, &buffer->memory);
}

void mlx5_buffer_free(struct mlx5_buffer *buffer)
{
	if (buffer->source.free) {
		ibv_dofork_range(buffer->memory.start, buffer->memory.size);
		buffer->source.free(buffer->memory.start, buffer->source.data);
	} else {
		mlx_buffer_free(&buffer->memory);
	}
	*buffer = (struct mlx5_buffer){ 0 };
}

int mlx5_record_alloc(const char *call, struct mlx5_context *context, struct mlx5_buffer *buffer,
		      union mlx5_record **record)
{
	struct mlx5dv_ctx_allocators source = current_source(context);
	int error;

	if (!source.alloc)
		return mlx_record_alloc(call, &context->records, (__be32 **)record);
	/* A whole page, since a fork may leave it out of the child. */
	error = borrow(call, source, getpagesize(), buffer);
	*record = buffer->memory.start;
	return error;
}

void mlx5_record_free(struct mlx5_context *context, struct mlx5_buffer *buffer,
		      union mlx5_record *record)
{
	if (buffer->memory.start)
		mlx5_buffer_free(buffer);
	else
		mlx_record_free(&context->records, (__be32 *)record);
}
