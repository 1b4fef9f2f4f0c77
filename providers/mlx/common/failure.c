#include "providers/mlx/common/failure.h"

#include <stdio.h>

static enum ibv_wc_status status_of(uint8_t syndrome)
{
	static const uint8_t statuses[] = {
		[0x01] = IBV_WC_LOC_LEN_ERR,	[0x02] = IBV_WC_LOC_QP_OP_ERR,
		[0x04] = IBV_WC_LOC_PROT_ERR,	[0x05] = IBV_WC_WR_FLUSH_ERR,
		[0x06] = IBV_WC_MW_BIND_ERR,	[0x10] = IBV_WC_BAD_RESP_ERR,
		[0x11] = IBV_WC_LOC_ACCESS_ERR, [0x12] = IBV_WC_REM_INV_REQ_ERR,
		[0x13] = IBV_WC_REM_ACCESS_ERR, [0x14] = IBV_WC_REM_OP_ERR,
		[0x15] = IBV_WC_RETRY_EXC_ERR,	[0x16] = IBV_WC_RNR_RETRY_EXC_ERR,
		[0x22] = IBV_WC_REM_ABORT_ERR,
	};
	uint8_t status = syndrome < sizeof(statuses) ? statuses[syndrome] : 0;

	return status ?: IBV_WC_GENERAL_ERR;
}

/* If the QP is not leaving after the query, its handle was still its own during it. */
static bool describe_silence(struct mapped_qp *qp, char cause[static VB_SENTENCE_MAX])
{
	return qp && vb_uverbs_describe_silence(&qp->uverbs.ibv, cause) && !qp->leaving;
}

void mlx_decode_failure(const struct mlx_syndromes *syndromes, struct ibv_wc *wc,
			struct mapped_qp *sender)
{
	char silence[VB_SENTENCE_MAX], cause[VB_SENTENCE_MAX + 64];
	bool described;

	wc->status = status_of(syndromes->standard);
	wc->vendor_err = syndromes->vendor;
	if (wc->status == IBV_WC_WR_FLUSH_ERR)
		return;
	described = wc->status == IBV_WC_RETRY_EXC_ERR && describe_silence(sender, silence);
	snprintf(cause, sizeof(cause), "%s (syndrome 0x%02x, vendor syndrome 0x%02x)",
		 described ? silence : vb_wc_meaning(wc->status), syndromes->standard,
		 syndromes->vendor);
	mapped_explain_failure(wc, cause);
}

int mlx_destroy_qp(struct mapped_qp *qp)
{
	int error;

	qp->leaving = true;
	error = vb_uverbs_destroy_qp(&qp->uverbs);
	if (error)
		qp->leaving = false;
	return error;
}
