/* How work requests and completions are shown in a trace. */
#ifndef VB_LIBIBVERBS_TRACE_REQUESTS_H
#define VB_LIBIBVERBS_TRACE_REQUESTS_H

#include "libibverbs/trace/parts.h"

/*
 * These two come after the post, and stop at the request that it `refused`, if any: what follows
 * that one has not been checked, and may be no list at all.
 */
void vb_trace_sends(struct vb_trace *call, enum ibv_qp_type type, const struct ibv_send_wr *wr,
		    const struct ibv_send_wr *refused);
void vb_trace_receives(struct vb_trace *call, const struct ibv_recv_wr *wr,
		       const struct ibv_recv_wr *refused);

/* The count may be wrong, so only the first is read. */
void vb_trace_unchecked_sges(struct vb_trace *call, const struct ibv_sge *list, size_t count);
void vb_trace_binding(struct vb_trace *call, const struct ibv_mw_bind_info *info);
void vb_trace_completions(struct vb_trace *call, const struct ibv_wc *wc, int count);
/* Of a completion whose status is an error. */
void vb_trace_completion_cause(struct vb_trace *call, const struct ibv_wc *wc);

#endif
