#include <errno.h>
#include <stdlib.h>

#include "providers/soft/iwarp/core/internal.h"

/* Each buffer has room for one FPDU beyond its nominal size, and a little more. */
#define SLACK (FPDU_MAX + 1024U)

int rdmap_init(struct rdmap *rdmap, struct soft_qp *qp, const struct iwarp_terms *terms)
{
	memset(rdmap, 0, offsetof(struct rdmap, fetches));
	/* Their pages are committed as they are used, and small messages keep to the first. */
	rdmap->in.buffer = malloc(RDMAP_IN_BYTES + SLACK);
	rdmap->out.stage = malloc(RDMAP_OUT_BYTES + SLACK);
	if (!rdmap->in.buffer || !rdmap->out.stage) {
		rdmap_release(rdmap);
		return ENOMEM;
	}
	rdmap->qp = qp;
	rdmap->terms = *terms;
	rdmap->terms.ird = (uint16_t)vb_min((uint32_t)terms->ird, IWARP_MAX_READS);
	rdmap->in.rtr_due = !terms->initiator && terms->rtr != IWARP_RTR_NONE;
	rdmap->out.max_payload = FPDU_MAX_PAYLOAD;
	rdmap->out.held = !terms->initiator;
	for (int queue = 0; queue < DDP_QUEUES; queue++)
		rdmap->in.msn[queue] = rdmap->out.msn[queue] = 1;
	if (terms->initiator && terms->rtr != IWARP_RTR_NONE)
		rdmap_frame_rtr(rdmap);
	return 0;
}

void rdmap_release(struct rdmap *rdmap)
{
	free(rdmap->in.buffer);
	free(rdmap->out.stage);
}
