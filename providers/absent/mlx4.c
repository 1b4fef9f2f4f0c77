/* Every export of libmlx4.so.1. Each one refuses. */
#define VB_WHAT_IS_MISSING "direct verbs for mlx4; its libmlx4 only lets programs load"
#include "providers/refusal.h"

VB_REFUSE_NULL(mlx4dv_create_qp)
VB_REFUSE_ERRNO(mlx4dv_init_obj)
VB_REFUSE_ERRNO(mlx4dv_query_device)
VB_REFUSE_ERRNO(mlx4dv_set_context_attr)
