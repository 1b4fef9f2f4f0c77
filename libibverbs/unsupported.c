/*
 * Verbs that the provider interface has no op for, and stand-ins for data ops that a provider
 * lacks. Each refuses with EOPNOTSUPP in its own convention, and says so.
 *
 * A NULL slot would crash some of the header's inline verbs, and make the rest fail unexplained.
 * The slots left NULL are those that no header reads.
 */
#include "libibverbs/core.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define CONTEXT_OF(object) ((object) ? (object)->context : NULL)

static int refuse(const char *call, const struct ibv_context *context)
{
	return vb_as_errno(vb_unsupported(call, context));
}

static void *refuse_object(const char *call, const struct ibv_context *context)
{
	return vb_as_pointer(vb_unsupported(call, context), NULL);
}

/* Exports. */

#define REFUSE(verb, context, ...)                                                                 \
	int verb(__VA_ARGS__)                                                                      \
	{                                                                                          \
		return refuse(#verb, context);                                                     \
	}

#define REFUSE_OBJECT(type, verb, context, ...)                                                    \
	struct type *verb(__VA_ARGS__)                                                             \
	{                                                                                          \
		return refuse_object(#verb, context);                                              \
	}

#define REFUSE_VOID(verb, context, ...)                                                            \
	void verb(__VA_ARGS__)                                                                     \
	{                                                                                          \
		refuse(#verb, context);                                                            \
	}

/* clang-format off */
REFUSE_OBJECT(ibv_dm, ibv_import_dm, context, struct ibv_context *context, uint32_t dm_handle)
REFUSE_VOID(ibv_unimport_dm, CONTEXT_OF(dm), struct ibv_dm *dm)

REFUSE_OBJECT(ibv_dmah, ibv_alloc_dmah, context,
	      struct ibv_context *context, struct ibv_dmah_init_attr *attr)
REFUSE(ibv_dealloc_dmah, CONTEXT_OF(dmah), struct ibv_dmah *dmah)
/* clang-format on */

int ibv_dm_export_dmabuf_fd(struct ibv_dm *dm)
{
	return vb_as_minus_one(vb_unsupported(__func__, CONTEXT_OF(dm)));
}

/* Table slots, each named no_VERB for the inline ibv_VERB that calls it. */

#define SLOT(verb, context, ...)                                                                   \
	static int no_##verb(__VA_ARGS__)                                                          \
	{                                                                                          \
		return refuse("ibv_" #verb, context);                                              \
	}

#define SLOT_OBJECT(type, verb, context, ...)                                                      \
	static struct type *no_##verb(__VA_ARGS__)                                                 \
	{                                                                                          \
		return refuse_object("ibv_" #verb, context);                                       \
	}

#define SLOT_POST(verb, queue_type, wr_type)                                                       \
	static int no_##verb(struct queue_type *queue, struct wr_type *wr,                         \
			     struct wr_type **bad_wr)                                              \
	{                                                                                          \
		if (bad_wr)                                                                        \
			*bad_wr = wr;                                                              \
		return refuse("ibv_" #verb, queue->context);                                       \
	}

/* clang-format off */
SLOT_POST(post_send, ibv_qp, ibv_send_wr)
SLOT_POST(post_recv, ibv_qp, ibv_recv_wr)
SLOT_POST(post_srq_recv, ibv_srq, ibv_recv_wr)
SLOT_POST(post_srq_ops, ibv_srq, ibv_ops_wr)
SLOT(req_notify_cq, cq->context, struct ibv_cq *cq, int solicited_only)

SLOT(modify_qp_rate_limit, qp->context, struct ibv_qp *qp, struct ibv_qp_rate_limit_attr *attr)

SLOT(bind_mw, mw->context, struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind)

SLOT_OBJECT(ibv_flow_action, create_flow_action_esp, context,
	    struct ibv_context *context, struct ibv_flow_action_esp_attr *attr)
SLOT(modify_flow_action_esp, action->context,
     struct ibv_flow_action *action, struct ibv_flow_action_esp_attr *attr)
SLOT(destroy_flow_action, action->context, struct ibv_flow_action *action)
/* clang-format on */

static int no_poll_cq(struct ibv_cq *cq, int count, struct ibv_wc *wc)
{
	return -refuse("ibv_poll_cq", cq->context);
}

void vb_refuse_all(struct verbs_context *verbs)
{
	struct ibv_context_ops *ops = &verbs->context.ops;

	ops->post_send = no_post_send;
	ops->post_recv = no_post_recv;
	ops->post_srq_recv = no_post_srq_recv;
	ops->poll_cq = no_poll_cq;
	ops->req_notify_cq = no_req_notify_cq;
	ops->bind_mw = no_bind_mw;

	verbs->post_srq_ops = no_post_srq_ops;
	verbs->modify_qp_rate_limit = no_modify_qp_rate_limit;
	verbs->create_flow_action_esp = no_create_flow_action_esp;
	verbs->modify_flow_action_esp = no_modify_flow_action_esp;
	verbs->destroy_flow_action = no_destroy_flow_action;
	verbs->alloc_dmah = ibv_alloc_dmah;
	verbs->dealloc_dmah = ibv_dealloc_dmah;
	verbs->dm_export_dmabuf_fd = ibv_dm_export_dmabuf_fd;
}
