/* Memory windows. */
#include "libibverbs/uverbs/diagnose.h"

int vb_uverbs_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type, struct ibv_mw **created)
{
	const char *call = "ibv_alloc_mw";
	const struct ib_uverbs_alloc_mw request = { .pd_handle = pd->handle, .mw_type = type };
	struct ib_uverbs_alloc_mw_resp response = { 0 };
	struct ibv_mw *mw;
	int error = vb_allocate(call, mw);

	if (error)
		return error;
	error = vb_run(pd->context, VB_ASK(ALLOC_MW, request, response));
	mw->handle = response.mw_handle;
	mw->rkey = response.rkey;
	return vb_hand_over(vb_explained(call, pd->context, error, NULL), mw, created);
}

int vb_uverbs_dealloc_mw(struct ibv_mw *mw)
{
	const struct ib_uverbs_dealloc_mw request = { .mw_handle = mw->handle };
	int error = vb_run_ending(mw->context, VB_TELL(DEALLOC_MW, request));

	return vb_free_unless(vb_explained("ibv_dealloc_mw", mw->context, error, NULL), mw);
}

const struct vb_ops vb_plain_mw_ops = {
	.mw = { .alloc = vb_uverbs_alloc_mw, .dealloc = vb_uverbs_dealloc_mw },
};
