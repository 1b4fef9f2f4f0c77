/* How rdma_cm's structures are shown in a trace. Any pointer may be NULL. */
#ifndef VB_LIBRDMACM_TRACE_STRUCTURES_H
#define VB_LIBRDMACM_TRACE_STRUCTURES_H

#include <rdma/rdma_cma.h>

#include "libibverbs/trace/wrap.h"

extern const struct vb_trace_symbol cm_trace_events[], cm_trace_spaces[];

void cm_trace_address(struct vb_trace *call, const char *label, const struct sockaddr *address);
void cm_trace_addrinfo(struct vb_trace *call, const char *label, const struct rdma_addrinfo *info);
void cm_trace_private_data(struct vb_trace *call, const void *data, uint8_t length);
void cm_trace_parameters(struct vb_trace *call, const struct rdma_conn_param *parameters);
void cm_trace_option(struct vb_trace *call, int level, int name, const void *value, size_t length);

/* These two need their object. An id shows its addresses and what it holds. */
void cm_trace_event(struct vb_trace *call, const struct rdma_cm_event *event);
void cm_trace_holdings(struct vb_trace *call, const struct rdma_cm_id *id);

#endif
