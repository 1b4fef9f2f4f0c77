/* How work requests and completions are shown in a trace. */
#ifndef VB_LIBIBVERBS_TRACE_REQUESTS_H
#define VB_LIBIBVERBS_TRACE_REQUESTS_H

#include "libibverbs/trace/parts.h"

void vb_trace_sends(struct vb_trace *call, enum ibv_qp_type type, const struct ibv_send_wr *list);
void vb_trace_send(struct vb_trace *call, const char *label, enum ibv_qp_type type,
		   const struct ibv_send_wr *wr);
void vb_trace_receives(struct vb_trace *call, const struct ibv_recv_wr *list);
void vb_trace_receive(struct vb_trace *call, const char *label, const struct ibv_recv_wr *wr);

void vb_trace_sges(struct vb_trace *call, const struct ibv_sge *list, int64_t num_sge);
void vb_trace_binding(struct vb_trace *call, const struct ibv_mw_bind_info *info);
void vb_trace_completions(struct vb_trace *call, const struct ibv_wc *wc, int count);
/* Of a completion whose status is an error. */
void vb_trace_completion_cause(struct vb_trace *call, const struct ibv_wc *wc);

#endif
