/* The objects that can only be leaked. */
#include "libibverbs/check/check.h"

/* The op's last parameter is `made`. */
#define MAKER(group, op, kind, ending, owner, parameters, arguments)                               \
	static int group##_##op(UNPACK parameters)                                                 \
	{                                                                                          \
		void *shadow = check_new(sizeof(struct check_object), kind, ending);               \
		int error =                                                                        \
			shadow ? check_below(owner)->group.op(UNPACK arguments, made) : ENOMEM;    \
                                                                                                   \
		return check_adopt(owner, shadow, error ? NULL : *made, error);                    \
	}

#define ENDER(group, op, type)                                                                     \
	static int group##_##op(struct type *object)                                               \
	{                                                                                          \
		struct ibv_context *context = object->context;                                     \
		void *shadow = check_find(context, object);                                        \
                                                                                                   \
		return check_drop(context, shadow, check_below(context)->group.op(object));        \
	}

/* clang-format off */
MAKER(pd, alloc, "PD", "ibv_dealloc_pd", context,
      (struct ibv_context *context, struct ibv_pd **made), (context))
MAKER(pd, alloc_parent, "parent domain", "ibv_dealloc_pd", attr->pd->context,
      (const struct ibv_parent_domain_init_attr *attr, struct ibv_pd **made), (attr))
MAKER(pd, import, "imported PD", "ibv_unimport_pd", context,
      (struct ibv_context *context, uint32_t handle, struct ibv_pd **made), (context, handle))
MAKER(td, alloc, "thread domain", "ibv_dealloc_td", context,
      (struct ibv_context *context, struct ibv_td **made), (context))
MAKER(mw, alloc, "memory window", "ibv_dealloc_mw", pd->context,
      (struct ibv_pd *pd, enum ibv_mw_type type, struct ibv_mw **made), (pd, type))
MAKER(dm, alloc, "device memory block", "ibv_free_dm", context,
      (struct ibv_context *context, const struct ibv_alloc_dm_attr *attr, struct ibv_dm **made),
      (context, attr))
MAKER(xrcd, open, "XRC domain", "ibv_close_xrcd", context,
      (struct ibv_context *context, int fd, int oflags, struct ibv_xrcd **made),
      (context, fd, oflags))
MAKER(channel, create, "completion channel", "ibv_destroy_comp_channel", context,
      (struct ibv_context *context, struct ibv_comp_channel **made), (context))
MAKER(qp, open, "opened QP", "ibv_destroy_qp", xrcd->context,
      (struct ibv_xrcd *xrcd, uint32_t number, struct ibv_qp **made), (xrcd, number))
MAKER(wq, create_table, "indirection table", "ibv_destroy_rwq_ind_table", context,
      (struct ibv_context *context, const struct ibv_rwq_ind_table_init_attr *attr,
       struct ibv_rwq_ind_table **made), (context, attr))
MAKER(flow, create, "flow", "ibv_destroy_flow", qp->context,
      (struct ibv_qp *qp, const struct vb_flow_rule *rule, struct ibv_flow **made), (qp, rule))
MAKER(counters, create, "counter set", "ibv_destroy_counters", context,
      (struct ibv_context *context, struct ibv_counters **made), (context))
MAKER(comp_cntr, create, "completion counter", "ibv_destroy_comp_cntr", context,
      (struct ibv_context *context, enum ibv_comp_cntr_type type, struct ibv_comp_cntr **made),
      (context, type))
MAKER(ah, create, "AH", "ibv_destroy_ah", pd->context,
      (struct ibv_pd *pd, const struct ibv_ah_attr *attr, struct ibv_ah **made), (pd, attr))

ENDER(pd, dealloc, ibv_pd)
ENDER(pd, unimport, ibv_pd)
ENDER(td, dealloc, ibv_td)
ENDER(mw, dealloc, ibv_mw)
ENDER(dm, free, ibv_dm)
ENDER(xrcd, close, ibv_xrcd)
ENDER(channel, destroy, ibv_comp_channel)
ENDER(wq, destroy_table, ibv_rwq_ind_table)
ENDER(flow, destroy, ibv_flow)
ENDER(counters, destroy, ibv_counters)
ENDER(comp_cntr, destroy, ibv_comp_cntr)
ENDER(ah, destroy, ibv_ah)
/* clang-format on */

static int import_pd(struct ibv_context *context, uint32_t handle, struct ibv_pd **pd)
{
	check_context_of(context)->is_shared = true;
	return pd_import(context, handle, pd);
}

void check_offer_plain(struct vb_layer *layer)
{
	struct vb_ops *ops = &layer->ops;

	ops->pd = (struct vb_pd_ops){ .alloc = pd_alloc,
				      .dealloc = pd_dealloc,
				      .import = import_pd,
				      .unimport = pd_unimport,
				      .alloc_parent = pd_alloc_parent };
	ops->td = (struct vb_td_ops){ .alloc = td_alloc, .dealloc = td_dealloc };
	ops->mw = (struct vb_mw_ops){ .alloc = mw_alloc, .dealloc = mw_dealloc };
	ops->xrcd = (struct vb_xrcd_ops){ .open = xrcd_open, .close = xrcd_close };
	ops->flow = (struct vb_flow_ops){ .create = flow_create, .destroy = flow_destroy };
	ops->ah = (struct vb_ah_ops){ .create = ah_create, .destroy = ah_destroy };
	ops->dm.alloc = dm_alloc;
	ops->dm.free = dm_free;
	ops->channel.create = channel_create;
	ops->channel.destroy = channel_destroy;
	ops->qp.open = qp_open;
	ops->wq.create_table = wq_create_table;
	ops->wq.destroy_table = wq_destroy_table;
	ops->counters.create = counters_create;
	ops->counters.destroy = counters_destroy;
	ops->comp_cntr.create = comp_cntr_create;
	ops->comp_cntr.destroy = comp_cntr_destroy;
}
