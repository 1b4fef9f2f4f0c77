/* Every export of libionic.so.1. Each one refuses. */
#include <stdint.h>

#define VB_WHAT_IS_MISSING "ionic driver; its libionic only lets programs load"
#include "providers/refusal.h"

#define REFUSE_ZERO(function) VB_REFUSE_AS(function, #function, uint8_t, 0)

REFUSE_ZERO(ionic_dv_ctx_get_udma_count)
REFUSE_ZERO(ionic_dv_ctx_get_udma_mask)
REFUSE_ZERO(ionic_dv_pd_get_udma_mask)
VB_REFUSE_ERRNO(ionic_dv_pd_set_rqcmb)
VB_REFUSE_ERRNO(ionic_dv_pd_set_sqcmb)
VB_REFUSE_ERRNO(ionic_dv_pd_set_udma_mask)
