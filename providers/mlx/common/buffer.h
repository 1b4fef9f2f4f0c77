/* Memory for a queue, which the kernel pins and the adapter reads or writes. */
#ifndef VB_MLX_COMMON_BUFFER_H
#define VB_MLX_COMMON_BUFFER_H

#include <stddef.h>
#include <stdint.h>

struct mlx_buffer {
	void *start;
	/* Whole pages. */
	size_t size;
};

/* Zeroed pages that hold nothing else. Returns 0 or an explained errno. A size of 0 gives none. */
int mlx_buffer_alloc(const char *call, size_t size, struct mlx_buffer *buffer);
/* Leaves it empty; an empty one may be freed. */
void mlx_buffer_free(struct mlx_buffer *buffer);

/* Rings and their slots come in such sizes. 0 if `least` is above 2^31. */
static inline uint32_t mlx_power_of_two(uint32_t least)
{
	return least <= 1 ? 1 : 2U << (31 - __builtin_clz(least - 1));
}

#endif
