/* The adapter's cycles, and their time of day by a page that the kernel keeps up to date. */
#include <sys/mman.h>

#include "common/shortage.h"
#include "providers/mlx/mlx5/mlx5.h"

static int map_clock(const char *call, struct mlx5_context *context)
{
	int error = 0;

	if (!(context->limits.clock_info_versions & 1 << MLX5_IB_CLOCK_INFO_V1))
		return vb_fail(EOPNOTSUPP, "%s: %s has no wall clock for completions", call,
			       context->uverbs.base.verbs.context.device->name);
	pthread_mutex_lock(&context->mutex);
	if (!context->clock)
		error = mlx5_map_page(call, context, MLX5_IB_MMAP_CLOCK_INFO, MLX5_IB_CLOCK_INFO_V1,
				      PROT_READ, (void **)&context->clock);
	pthread_mutex_unlock(&context->mutex);
	return error;
}

/* Pairs with mlx5_update_clock_info_page(), which changes `sign` before and after the rest. */
static struct mlx5_ib_clock_info read_clock(const struct mlx5_ib_clock_info *page)
{
	for (;; vb_cpu_relax()) {
		uint32_t sign = __atomic_load_n(&page->sign, __ATOMIC_ACQUIRE);
		struct mlx5_ib_clock_info copy = *page;

		vb_dma_consume();
		if (!(sign & MLX5_IB_CLOCK_INFO_KERNEL_UPDATING) &&
		    sign == __atomic_load_n(&page->sign, __ATOMIC_RELAXED))
			return copy;
	}
}

int mlx5_clock_read(const char *call, struct mlx5_context *context,
		    struct mlx5_ib_clock_info *clock)
{
	int error = map_clock(call, context);

	if (!error)
		*clock = read_clock(context->clock);
	return error;
}

uint64_t mlx5_clock_nanoseconds(const struct mlx5_context *context, uint64_t timestamp)
{
	struct mlx5_ib_clock_info clock = read_clock(context->clock);
	uint64_t after = (timestamp - clock.cycles) & clock.mask;
	uint64_t before = (clock.cycles - timestamp) & clock.mask;

	if (after <= before)
		return clock.nsec + ((after * clock.mult + clock.frac) >> clock.shift);
	return clock.nsec - ((before * clock.mult - clock.frac) >> clock.shift);
}

int mlx5_clock_counter(const char *call, struct mlx5_context *context, void **counter)
{
	int error = EOPNOTSUPP;

	if (context->limits.comp_mask & MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_CORE_CLOCK_OFFSET) {
		pthread_mutex_lock(&context->mutex);
		error = context->counter_page
				? 0
				: mlx5_map_page(call, context, MLX5_IB_MMAP_CORE_CLOCK, 0,
						PROT_READ, &context->counter_page);
		pthread_mutex_unlock(&context->mutex);
	}
	if (!error)
		*counter = (char *)context->counter_page +
			   context->limits.hca_core_clock_offset % getpagesize();
	else if (!vb_is_shortage(error))
		error = vb_fail(EOPNOTSUPP, "%s: the kernel does not show the clock of %s", call,
				context->uverbs.base.verbs.context.device->name);
	return error;
}

int mlx5_read_cycles(struct ibv_context *context, uint64_t *cycles)
{
	const __be32 *counter = NULL;
	__be32 high, low;
	int error = mlx5_clock_counter("ibv_query_rt_values_ex", mlx5_context_of(context),
				       (void **)&counter);

	if (error)
		return error;
	/* The low word may wrap between the reads. */
	do {
		high = vb_mmio_read32(counter);
		vb_dma_consume();
		low = vb_mmio_read32(counter + 1);
		vb_dma_consume();
	} while (high != vb_mmio_read32(counter));
	*cycles = (uint64_t)be32toh(high) << 32 | be32toh(low);
	return 0;
}
