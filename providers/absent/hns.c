/* Every export of libhns.so.1. Each one refuses. */
#define VB_WHAT_IS_MISSING "hns driver; its libhns only lets programs load"
#include "providers/refusal.h"

VB_REFUSE_NULL(hnsdv_create_qp)
VB_REFUSE_FALSE(hnsdv_is_supported)
VB_REFUSE_ERRNO(hnsdv_query_device)
