/* The ops that are the same for any exchange. */
#ifndef VB_SOFT_LOCAL_CM_OPS_H
#define VB_SOFT_LOCAL_CM_OPS_H

#include <errno.h>

#include "providers/soft/local/cm/endpoint.h"
#include "providers/soft/local/mail.h"

/* Evaluates `step` under the lock, unless the endpoint is no longer part of a fabric. */
#define CM_LOCKED(endpoint, why, step)                                                             \
	({                                                                                         \
		int step_error_;                                                                   \
		local_mail_lock();                                                                 \
		if ((endpoint)->state == ENDPOINT_FORGOTTEN)                                       \
			step_error_ = vb_cm_fail(why, ENODEV, "the id's device has been closed");  \
		else                                                                               \
			step_error_ = (step);                                                      \
		local_mail_unlock();                                                               \
		step_error_;                                                                       \
	})

/*
 * A step, which needs the lock. A port that is neither named nor `bound` is taken whole: such locks
 * merge, and stay few.
 */
int cm_take_port(struct cm_endpoint *endpoint, union vb_cm_address address, bool bound,
		 struct vb_cm_text *why);

void cm_op_destroy(struct vb_cm_endpoint *base);
int cm_op_configure(struct vb_cm_endpoint *base, const struct vb_cm_options *options,
		    struct vb_cm_text *why);
int cm_op_listen(struct vb_cm_endpoint *base, unsigned backlog, struct vb_cm_text *why);
void cm_op_request_taken(struct vb_cm_endpoint *listener);
int cm_op_resolve_route(struct vb_cm_endpoint *base, int timeout_ms, struct vb_cm_text *why);
int cm_op_connect(struct vb_cm_endpoint *base, const struct vb_cm_offer *offer,
		  struct vb_cm_text *why);
int cm_op_accept(struct vb_cm_endpoint *base, const struct vb_cm_offer *offer,
		 struct vb_cm_text *why);
int cm_op_reject(struct vb_cm_endpoint *base, enum vb_cm_reject_reason reason, const void *data,
		 uint8_t length, struct vb_cm_text *why);
int cm_op_establish(struct vb_cm_endpoint *base, struct vb_cm_text *why);
int cm_op_notify(struct vb_cm_endpoint *base, struct vb_cm_text *why);
int cm_op_disconnect(struct vb_cm_endpoint *base, struct vb_cm_text *why);

/* All but create, bind, resolve_address and multicast. */
#define CM_SHARED_OPS                                                                              \
	.destroy = cm_op_destroy, .configure = cm_op_configure, .listen = cm_op_listen,            \
	.request_taken = cm_op_request_taken, .resolve_route = cm_op_resolve_route,                \
	.connect = cm_op_connect, .accept = cm_op_accept, .reject = cm_op_reject,                  \
	.establish = cm_op_establish, .notify = cm_op_notify, .disconnect = cm_op_disconnect,      \
	.query = cm_path_query, .qp_attr = cm_path_qp_attr

#endif
