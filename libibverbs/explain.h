/*
 * Failures explain themselves. The place that knows the cause records one sentence: the call, the
 * object, the field, the value given and what is allowed. Private to Verbena's own libraries.
 */
#ifndef VB_LIBIBVERBS_EXPLAIN_H
#define VB_LIBIBVERBS_EXPLAIN_H

#include <infiniband/verbs.h>

#include "common/compiler.h"

/* Longer sentences are cut. Includes the terminator. */
#define VB_SENTENCE_MAX 384

enum vb_log_level {
	VB_LOG_SILENT,
	VB_LOG_WARN,
	VB_LOG_INFO,
	VB_LOG_DEBUG
};

/* Prints one line if VERBENA_LOG asks for `level`. Keeps errno. */
void vb_log(enum vb_log_level level, const char *format, ...) VB_PRINTF(2, 3) VB_COLD;

/* Records why the calling thread's call fails, and logs it as a warning. Keeps errno. */
void vb_explain(const char *format, ...) VB_PRINTF(1, 2) VB_COLD;
/* The same, without the warning. */
void vb_explain_quietly(const char *format, ...) VB_PRINTF(1, 2);

/* The one error convention inside: `return vb_fail(EINVAL, "ibv_x(QP 0x%x): ...", ...)`. */
#define vb_fail(error, ...)                                                                        \
	({                                                                                         \
		int fail_error_ = (error);                                                         \
		vb_explain(__VA_ARGS__);                                                           \
		fail_error_;                                                                       \
	})

/* Explains EAGAIN or EINTR from a wait. Both are routine in an event loop, so it logs nothing. */
void vb_explain_no_event(const char *call, int error);

/*
 * Records the cause of an error completion for verbena_wc_error(), and logs it as a warning. The
 * QP number, wr_id and status of `wc` identify it, and are put before `cause`. A device that gives
 * no cause passes NULL, for the general meaning of the status.
 */
void vb_explain_wc(const struct ibv_wc *wc, const char *cause) VB_COLD;

/* That general meaning, for a device that has something to add to it. */
const char *vb_wc_meaning(enum ibv_wc_status status);

/*
 * Records, without logging, why a QP flushes its requests: the cause that verbena_wc_error() gives
 * for all of its IBV_WC_WR_FLUSH_ERR completions.
 */
void vb_explain_flush(uint32_t qp_num, const char *cause) VB_COLD;

/* Short names for sentences: "RTR", "RC". An unknown value gives "unknown". */
const char *vb_qp_state_name(enum ibv_qp_state state);
const char *vb_qp_type_name(enum ibv_qp_type type);

#endif
