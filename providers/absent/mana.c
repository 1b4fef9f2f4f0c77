/* Every export of libmana.so.1. Each one refuses. */
#define VB_WHAT_IS_MISSING "mana driver; its libmana only lets programs load"
#include "providers/refusal.h"

VB_REFUSE_ERRNO(manadv_init_obj)
VB_REFUSE_ERRNO(manadv_set_context_attr)
VB_REFUSE_NULL(manadv_alloc_pd)
