/*
 * VERBENA_TRACE: a line for each call that the program makes. Private to Verbena's own libraries.
 *
 * A line is built on the caller's stack, in this order: begin, the arguments, enter, the call
 * itself, a result, the outputs, end. None of the steps changes errno as the call and the program
 * see it. A call made inside another goes through the same steps, and they print nothing.
 */
#ifndef VB_LIBIBVERBS_TRACE_TRACE_H
#define VB_LIBIBVERBS_TRACE_TRACE_H

#include <infiniband/verbs.h>
#include <limits.h>
#include <stdbool.h>

#include "common/compiler.h"

/* Leaves room for the prefix in one write, which even a pipe keeps whole. */
#define VB_TRACE_TEXT_MAX (PIPE_BUF - 64)

struct vb_trace {
	const char *name;
	bool inner, folded;
	int saved_errno;
	/* The thread's count of causes when the call began. */
	unsigned int causes;
	/* What goes before the next item. */
	const char *separator;
	size_t length, limit;
	char text[VB_TRACE_TEXT_MAX];
};

/* The kinds of object. Each is numbered from 1, and a number is never used again. */
#define VB_TRACE_KINDS(KIND)                                                                       \
	KIND(action)                                                                               \
	KIND(ah)                                                                                   \
	KIND(buf)                                                                                  \
	KIND(channel)                                                                              \
	KIND(cm_channel)                                                                           \
	KIND(comp_cntr)                                                                            \
	KIND(context)                                                                              \
	KIND(counters)                                                                             \
	KIND(cq)                                                                                   \
	KIND(dm)                                                                                   \
	KIND(dmah)                                                                                 \
	KIND(flow)                                                                                 \
	KIND(id)                                                                                   \
	KIND(mr)                                                                                   \
	KIND(mw)                                                                                   \
	KIND(pd)                                                                                   \
	KIND(qp)                                                                                   \
	KIND(srq)                                                                                  \
	KIND(table)                                                                                \
	KIND(td)                                                                                   \
	KIND(wq)                                                                                   \
	KIND(xrcd)

enum vb_trace_kind {
#define VB_TRACE_KIND(kind) VB_TRACE_##kind,
	VB_TRACE_KINDS(VB_TRACE_KIND)
#undef VB_TRACE_KIND
	VB_TRACE_KIND_COUNT
};

/* The names of an enumeration's values, or of flags. A NULL name ends the table. */
struct vb_trace_symbol {
	uint64_t value;
	const char *name;
};

/* output.c */

/* The variable is read at the first call. */
bool vb_trace_on(void);

/* call.c */

void vb_trace_begin(struct vb_trace *call, const char *name);
void vb_trace_enter(struct vb_trace *call);
/* Comes first after the call, and puts its errno in saved_errno. */
void vb_trace_returned(struct vb_trace *call);
/* Shows the value, and an `error` with its cause. True if the call's outputs are to be shown. */
bool vb_trace_result(struct vb_trace *call, int error, const char *format, ...) VB_PRINTF(3, 4);
/* Adds the cause that the call recorded, if it recorded one. */
void vb_trace_cause(struct vb_trace *call);
void vb_trace_end(struct vb_trace *call);

/* In place of a result: the call found nothing, and joins the thread's run of such calls. */
void vb_trace_idle(struct vb_trace *call, enum vb_trace_kind kind, const void *object,
		   const char *result);
/* After the arguments: says so at once if the call is about to sleep on `fd`. */
void vb_trace_may_wait(struct vb_trace *call, int fd);
/* For a thread of the libraries' own: none of its calls is the program's. */
void vb_trace_mute_thread(void);

/* items.c: each adds `label=value`, or the value alone if `label` is NULL. */

void vb_trace_item(struct vb_trace *call, const char *label, const char *format, ...)
	VB_PRINTF(3, 4);
/* Opens a group with "{" or "[", and closes it. */
void vb_trace_open(struct vb_trace *call, const char *label, const char *bracket);
void vb_trace_close(struct vb_trace *call, const char *bracket);
void vb_trace_enum(struct vb_trace *call, const char *label, const struct vb_trace_symbol *symbols,
		   uint64_t value);
void vb_trace_flags(struct vb_trace *call, const char *label, const struct vb_trace_symbol *symbols,
		    uint64_t value);
void vb_trace_text(struct vb_trace *call, const char *label, const char *text);

/* objects.c. The pointer is never followed. */

void vb_trace_object(struct vb_trace *call, const char *label, enum vb_trace_kind kind,
		     const void *object);
/* A new object is at this address: the name of the one before does not pass to it. */
void vb_trace_new_object(enum vb_trace_kind kind, const void *object);
/* The result of a call that returns a new object, or NULL with errno. */
bool vb_trace_made(struct vb_trace *call, enum vb_trace_kind kind, const void *object);

/* structures.c: those that rdma_cm calls take too. Any of them may be NULL. */

void vb_trace_qp_init(struct vb_trace *call, const struct ibv_qp_init_attr *attr);
void vb_trace_qp_init_ex(struct vb_trace *call, const struct ibv_qp_init_attr_ex *attr);
void vb_trace_qp_attr(struct vb_trace *call, const struct ibv_qp_attr *attr, unsigned int mask);
void vb_trace_srq_init_ex(struct vb_trace *call, const struct ibv_srq_init_attr_ex *attr);
void vb_trace_srq_attr(struct vb_trace *call, const struct ibv_srq_attr *attr);
void vb_trace_ece(struct vb_trace *call, const struct ibv_ece *ece);
void vb_trace_event_type(struct vb_trace *call, enum ibv_event_type type);

#endif
