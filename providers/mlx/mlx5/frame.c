/*
 * Raw packets on an adapter that steers by the descriptor, and so needs a frame's header there. The
 * data is first encoded whole. A frame shorter than the header is padded, as the wire would pad it.
 */
#include "providers/mapped/refuse.h"
#include "providers/mlx/mlx5/mlx5.h"

static uint8_t *clear_header(const struct mlx5_draft *draft)
{
	return memset(((struct mlx5_frame *)(draft->control + 1))->header, 0, MLX5_FRAME_HEADER);
}

int mlx5_lift_listed_header(const char *call, struct mlx5_qp *qp)
{
	struct mlx5_context *context = mlx5_context_of(qp->base.uverbs.ibv.context);
	struct mlx5_draft *draft = &qp->draft;
	struct mlx5_pointer *list = draft->data;
	uint32_t count = draft->control->units - draft->header, filled = 0, kept = 0;
	uint8_t *header = clear_header(draft);

	for (uint32_t i = 0; i < count; i++) {
		struct mlx5_pointer pointer = list[i];
		uint32_t length = mlx5_pointer_length(&pointer);
		uint32_t part = vb_min(length, MLX5_FRAME_HEADER - filled);

		if (part) {
			const void *from = mlx5_mr_locate(context, &pointer);

			if (!from)
				return mapped_refuse(EINVAL, call, &qp->base,
						     "the frame's first %u bytes must be in memory "
						     "that the CPU can read",
						     MLX5_FRAME_HEADER);
			memcpy(header + filled, from, part);
			filled += part;
			pointer.length = htobe32(length - part);
			pointer.address = htobe64(be64toh(pointer.address) + part);
		}
		if (part < length)
			list[kept++] = pointer;
	}
	draft->control->units = draft->header + kept;
	return 0;
}

void mlx5_lift_inline_header(struct mlx5_qp *qp, uint32_t length)
{
	struct mlx5_draft *draft = &qp->draft;
	struct mlx5_inline *segment = draft->data;
	uint32_t part = vb_min(length, MLX5_FRAME_HEADER);

	memcpy(clear_header(draft), segment->data, part);
	memmove(segment->data, segment->data + part, length - part);
	mlx5_draft_end_inline(draft, length - part);
}
