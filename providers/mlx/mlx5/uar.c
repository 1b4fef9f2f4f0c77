/* The pages of doorbell registers, each mapped when first needed, and which QP uses which. */
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_verbs.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "libibverbs/uverbs/command.h"
#include "providers/mlx/mlx5/mlx5.h"

#define MAP_COMMAND_SHIFT 8

#define FIELD(name, how, ...)                                                                      \
	{                                                                                          \
		.id = MLX5_IB_ATTR_UAR_OBJ_##name, .kind = VB_FIELD_##how, __VA_ARGS__             \
	}
#define RESULT(name, how, variable) FIELD(name, how, .data = &(variable), .size = sizeof(variable))

static uint32_t doorbells_per_page(const struct mlx5_context *context)
{
	return (context->limits.num_uars_per_page ?: 1) * MLX5_UAR_REGISTERS;
}

int mlx5_map_page(const char *call, struct mlx5_context *context, enum mlx5_ib_mmap_cmd command,
		  uint32_t index, int protection, void **page)
{
	uint64_t offset = ((uint64_t)command << MAP_COMMAND_SHIFT | index) * getpagesize();

	return vb_uverbs_map(call, &context->uverbs.base.verbs.context, offset, getpagesize(),
			     protection, page);
}

/* The kernel frees it with the context. */
static int allocate_page(const char *call, struct mlx5_context *context, bool combining,
			 uint32_t *uar, void **page)
{
	struct ibv_context *ibv = &context->uverbs.base.verbs.context;
	uint32_t handle, length = 0;
	uint64_t offset = 0;
	const struct vb_field fields[] = {
		RESULT(ALLOC_HANDLE, NEW, handle),
		FIELD(ALLOC_TYPE, CONSTANT,
		      .value = combining ? MLX5_IB_UAPI_UAR_ALLOC_TYPE_BF
					 : MLX5_IB_UAPI_UAR_ALLOC_TYPE_NC),
		RESULT(ALLOC_MMAP_OFFSET, OUT, offset),
		RESULT(ALLOC_MMAP_LENGTH, OUT, length),
		RESULT(ALLOC_PAGE_ID, OUT, *uar),
	};
	int error =
		vb_run(ibv, .object = MLX5_IB_OBJECT_UAR, .method = MLX5_IB_METHOD_UAR_OBJ_ALLOC,
		       .fields = fields, .field_count = VB_ARRAY_SIZE(fields));

	if (error)
		return vb_fail(error, "%s: %s gives no page of doorbells: %s", call,
			       ibv->device->name, strerror(error));
	error = vb_uverbs_map(call, ibv, offset, getpagesize(), PROT_WRITE, page);
	if (error)
		vb_run(ibv, .object = MLX5_IB_OBJECT_UAR, .method = MLX5_IB_METHOD_UAR_OBJ_DESTROY,
		       .fields = &(struct vb_field)FIELD(DESTROY_HANDLE, OBJECT, .value = handle),
		       .field_count = 1);
	return error;
}

static int open_page_of(const char *call, struct mlx5_context *context, uint32_t index)
{
	uint32_t count = doorbells_per_page(context), first = index - index % count, uar = 0;
	uint32_t size = context->limits.bf_reg_size;
	void *page;
	int error;

	if (context->doorbells[index].reg)
		return 0;
	if (mlx5_chooses_uars(context))
		error = allocate_page(call, context, first, &uar, &page);
	else
		error = mlx5_map_page(call, context, MLX5_IB_MMAP_REGULAR_PAGE, index / count,
				      PROT_WRITE, &page);
	if (error)
		return error;
	for (uint32_t i = 0; i < count; i++) {
		struct mlx5_doorbell *doorbell = &context->doorbells[first + i];
		bool shared = first + i < context->pooled - MLX5_PRIVATE_DOORBELLS;

		doorbell->uar = uar + i / MLX5_UAR_REGISTERS;
		doorbell->reg = (char *)page + i / MLX5_UAR_REGISTERS * MLX5_UAR_SIZE +
				MLX5_UAR_SEND + i % MLX5_UAR_REGISTERS * size;
		doorbell->half = first + i && context->blueflame ? size / 2 : 0;
		/* A doorbell that is a single store cannot be mixed up with another. */
		doorbell->locked = context->locked && shared &&
				   (doorbell->half || sizeof(void *) < sizeof(uint64_t));
	}
	return 0;
}

int mlx5_uars_start(struct mlx5_context *context)
{
	const char *call = "ibv_open_device";
	uint32_t per_page = doorbells_per_page(context);
	int error;

	/* Where we choose, the first page is not write-combining, and so comes on top. */
	context->pooled =
		context->limits.tot_bfregs ?: per_page + VB_ALIGN_UP(MLX5_DOORBELLS, per_page);
	context->doorbell_count =
		context->pooled + (mlx5_chooses_uars(context) ? MLX5_MAX_THREAD_DOMAINS : 0);
	error = mapped_allocate(call, context->doorbell_count * sizeof(*context->doorbells),
				(void **)&context->doorbells);
	error = error ?: open_page_of(call, context, 0);
	if (error)
		free(context->doorbells);
	else
		context->arm_page = context->doorbells[0].reg - MLX5_UAR_SEND;
	return error;
}

void mlx5_uars_stop(struct mlx5_context *context)
{
	for (uint32_t i = 0; i < context->doorbell_count; i += doorbells_per_page(context))
		if (context->doorbells[i].reg)
			munmap(context->doorbells[i].reg - MLX5_UAR_SEND, getpagesize());
	free(context->doorbells);
}

/* A free private one, or else the shared one with the fewest users. */
static uint32_t least_used(const struct mlx5_context *context)
{
	const struct mlx5_doorbell *all = context->doorbells;
	uint32_t private = context->pooled - MLX5_PRIVATE_DOORBELLS;
	uint32_t best = doorbells_per_page(context);

	for (uint32_t i = private; i < context->pooled; i++)
		if (!all[i].users)
			return i;
	for (uint32_t i = best; i < private; i++)
		if (all[i].users < all[best].users)
			best = i;
	return best;
}

static bool has_blueflame(const struct mlx5_context *context)
{
	return context->blueflame && context->limits.bf_reg_size;
}

struct mlx5_doorbell *mlx5_doorbell_choose(struct mlx5_context *context, const struct mlx5_td *td)
{
	uint32_t index = 0;

	pthread_mutex_lock(&context->mutex);
	if (td)
		index = td->doorbell - context->doorbells;
	else if (has_blueflame(context))
		index = least_used(context);
	/* An adapter that has run out of pages still works, without BlueFlame. */
	if (open_page_of("ibv_create_qp", context, index))
		index = 0;
	context->doorbells[index].users++;
	pthread_mutex_unlock(&context->mutex);
	return &context->doorbells[index];
}

int mlx5_doorbell_reserve(struct mlx5_context *context, struct mlx5_doorbell **doorbell)
{
	const char *call = "ibv_alloc_td";
	uint32_t index = has_blueflame(context) ? context->pooled : 0;
	int error;

	if (!mlx5_chooses_uars(context))
		return vb_fail(EOPNOTSUPP, "%s: the mlx5 provider needs Linux 5.7 for it", call);
	pthread_mutex_lock(&context->mutex);
	while (index && index < context->doorbell_count && context->doorbells[index].users)
		index++;
	if (index == context->doorbell_count)
		error = vb_fail(ENOMEM, "%s: a context can have %u", call, MLX5_MAX_THREAD_DOMAINS);
	else
		error = open_page_of(call, context, index);
	if (!error) {
		*doorbell = &context->doorbells[index];
		(*doorbell)->users++;
	}
	pthread_mutex_unlock(&context->mutex);
	return error;
}

int mlx5_doorbell_accept(struct mlx5_context *context, uint32_t number,
			 struct mlx5_doorbell **doorbell)
{
	uint32_t index = number / MLX5_UAR_NUMBERS * MLX5_UAR_REGISTERS + number % MLX5_UAR_NUMBERS;
	int error;

	if (index >= context->doorbell_count)
		return vb_fail(EPROTO, "ibv_create_qp: the kernel chose doorbell %u of %u", index,
			       context->doorbell_count);
	pthread_mutex_lock(&context->mutex);
	error = open_page_of("ibv_create_qp", context, index);
	if (!error) {
		*doorbell = &context->doorbells[index];
		(*doorbell)->users++;
	}
	pthread_mutex_unlock(&context->mutex);
	return error;
}

void mlx5_doorbell_release(struct mlx5_context *context, struct mlx5_doorbell *doorbell)
{
	pthread_mutex_lock(&context->mutex);
	if (doorbell)
		doorbell->users--;
	pthread_mutex_unlock(&context->mutex);
}
