/* What binding a memory window is on any device. */
#ifndef VB_MAPPED_WINDOW_H
#define VB_MAPPED_WINDOW_H

#include "providers/mapped/refuse.h"

VB_INLINE int mapped_check_bind(const char *call, const struct mapped_qp *qp,
				const struct ibv_mw *mw, const struct ibv_mw_bind_info *info)
{
	if (!mw)
		return mapped_refused(
			mapped_refuse(EINVAL, call, qp, "the window to bind is NULL"));
	if (!info->mr && info->length)
		return mapped_refused(mapped_refuse(EINVAL, call, qp,
						    "bind_info has a length, but its mr is NULL"));
	return 0;
}

/* ibv_bind_mw(), through a function that posts one request. */
VB_INLINE int mapped_bind_mw(int (*post)(struct ibv_qp *qp, struct ibv_send_wr *wr),
			     struct ibv_qp *qp, struct ibv_mw *mw, const struct ibv_mw_bind *bind)
{
	struct ibv_send_wr wr = {
		.wr_id = bind->wr_id,
		.opcode = IBV_WR_BIND_MW,
		.send_flags = bind->send_flags & MAPPED_COMMON_FLAGS,
		.bind_mw = { mw, ibv_inc_rkey(mw->rkey), bind->bind_info },
	};
	int error = post(qp, &wr);

	if (!error)
		mw->rkey = wr.bind_mw.rkey;
	return error;
}

#endif
