/* What the tracer's own files share. None of it is exported. */
#ifndef VB_LIBIBVERBS_TRACE_PARTS_H
#define VB_LIBIBVERBS_TRACE_PARTS_H

#include <stdarg.h>

#include "libibverbs/trace/wrap.h"

#define MADE_MR() THEN(MADE(mr), vb_trace_keys(call, result))
#define ACCESS(value) FLAGS("access", vb_trace_access, (unsigned int)(value))

/* output.c: adds the process, the thread and the time, and writes the line whole. */
void vb_trace_write(const char *text);

/* idle.c: counts a call that found nothing, and prints the thread's counts so far. */
void vb_trace_count_idle(const char *name, const char *object, const char *result);
void vb_trace_flush_idle(void);

/* items.c: adds to the line with no separator. What does not fit becomes "...". */
void vb_trace_put(struct vb_trace *call, const char *format, ...) VB_PRINTF(2, 3);
void vb_trace_vput(struct vb_trace *call, const char *format, va_list args) VB_PRINTF(2, 0);
/* A list ends early when this is false, so that the end of the line still fits. */
bool vb_trace_has_room(const struct vb_trace *call);

/* objects.c */
#define VB_TRACE_NAME_MAX 32
const char *vb_trace_name(enum vb_trace_kind kind, const void *object, char *name);

/* structures.c */
void vb_trace_gid(struct vb_trace *call, const char *label, const union ibv_gid *gid);
void vb_trace_address(struct vb_trace *call, const char *label, const struct ibv_ah_attr *attr);
void vb_trace_qp_cap(struct vb_trace *call, const struct ibv_qp_cap *cap);
void vb_trace_device_attr(struct vb_trace *call, const struct ibv_device_attr *attr);
void vb_trace_port_attr(struct vb_trace *call, const struct ibv_port_attr *attr);
void vb_trace_keys(struct vb_trace *call, const struct ibv_mr *mr);

/* data.c: traces the data ops that the provider lacks, which no layer sees. */
void vb_trace_refused_slots(struct ibv_context *context);

/* exports.c: traces the slots that hold exported functions. */
void vb_trace_exported_slots(struct verbs_context *verbs);

/* slots.c: traces the control verbs that programs reach through a new context's tables. */
void vb_trace_slots(struct ibv_context *context);

/* symbols.c */
extern const struct vb_trace_symbol vb_trace_access[], vb_trace_advice[], vb_trace_cq_flags[],
	vb_trace_cq_fields[], vb_trace_errors[], vb_trace_events[], vb_trace_flow_types[],
	vb_trace_fork_states[], vb_trace_gid_types[], vb_trace_link_layers[],
	vb_trace_migration_states[], vb_trace_mtus[], vb_trace_port_states[],
	vb_trace_qp_create_flags[], vb_trace_qp_masks[], vb_trace_qp_states[], vb_trace_qp_types[],
	vb_trace_rereg_flags[], vb_trace_send_flags[], vb_trace_send_ops[], vb_trace_srq_masks[],
	vb_trace_srq_types[], vb_trace_wc_flags[], vb_trace_wc_opcodes[], vb_trace_wc_statuses[],
	vb_trace_wq_flags[], vb_trace_wq_states[], vb_trace_wr_opcodes[];

#endif
