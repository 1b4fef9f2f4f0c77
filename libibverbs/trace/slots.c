/* The control verbs that have no export: the headers' inline functions find them in a table. */
#include "libibverbs/core.h"
#include "libibverbs/trace/parts.h"

/* The core's own functions, which are the same in every context. */
static struct verbs_context core;

#define TRACE_SLOT(type, verb, slot, parameters, arguments, before, after)                         \
	TRACE_FUNCTION(type, traced_##verb, "ibv_" #verb, core.slot, parameters, arguments,        \
		       before, after)

static void show_cq_init(struct vb_trace *call, const struct ibv_cq_init_attr_ex *attr)
{
	INT_OF(attr, cqe);
	HEX_AS("cq_context", (uintptr_t)attr->cq_context);
	OBJECT_AS("channel", channel, attr->channel);
	INT_OF(attr, comp_vector);
	FLAGS("wc_flags", vb_trace_cq_fields, attr->wc_flags);
	if (attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS)
		FLAGS("flags", vb_trace_cq_flags, attr->flags);
	if (attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD)
		OBJECT(pd, attr->parent_domain);
}

static void show_wq_init(struct vb_trace *call, const struct ibv_wq_init_attr *attr)
{
	OBJECT(pd, attr->pd);
	OBJECT(cq, attr->cq);
	INT_OF(attr, max_wr);
	INT_OF(attr, max_sge);
	if (attr->comp_mask & IBV_WQ_INIT_ATTR_FLAGS)
		FLAGS("create_flags", vb_trace_wq_flags, attr->create_flags);
}

static void show_wq_attr(struct vb_trace *call, const struct ibv_wq_attr *attr)
{
	if (attr->attr_mask & IBV_WQ_ATTR_STATE)
		ENUM("wq_state", vb_trace_wq_states, attr->wq_state);
	if (attr->attr_mask & IBV_WQ_ATTR_CURR_STATE)
		ENUM("curr_wq_state", vb_trace_wq_states, attr->curr_wq_state);
	if (attr->attr_mask & IBV_WQ_ATTR_FLAGS) {
		FLAGS("flags", vb_trace_wq_flags, attr->flags);
		FLAGS("flags_mask", vb_trace_wq_flags, attr->flags_mask);
	}
}

static void show_flow(struct vb_trace *call, const struct ibv_flow_attr *attr)
{
	ENUM(NULL, vb_trace_flow_types, attr->type);
	INT_OF(attr, port);
	INT_OF(attr, priority);
	INT_OF(attr, num_of_specs);
	HEX_OF(attr, flags);
}

/* clang-format off */

TRACE_SLOT(int, query_device_ex, query_device_ex,
	(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
	 struct ibv_device_attr_ex *attr, size_t size),
	(context, input, attr, size),
	OBJECT(context, context), THEN(ERRNO(), vb_trace_device_attr(call, &attr->orig_attr)))
TRACE_SLOT(int, query_port, query_port,
	(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr, size_t size),
	(context, port, attr, size),
	OBJECT(context, context); INT(port), THEN(ERRNO(), vb_trace_port_attr(call, attr)))
TRACE_SLOT(int, query_rt_values_ex, query_rt_values,
	(struct ibv_context *context, struct ibv_values_ex *values), (context, values),
	OBJECT(context, context); STRUCTURE(NULL, values, HEX_OF(values, comp_mask)), ERRNO())

TRACE_SLOT(struct ibv_td *, alloc_td, alloc_td,
	(struct ibv_context *context, struct ibv_td_init_attr *attr), (context, attr),
	OBJECT(context, context), MADE(td))
TRACE_SLOT(int, dealloc_td, dealloc_td, (struct ibv_td *td), (td), OBJECT(td, td), ERRNO())
TRACE_SLOT(struct ibv_pd *, alloc_parent_domain, alloc_parent_domain,
	(struct ibv_context *context, struct ibv_parent_domain_init_attr *attr), (context, attr),
	OBJECT(context, context);
	STRUCTURE(NULL, attr,
		OBJECT(pd, attr->pd); OBJECT_AS("td", td, attr->td); HEX_OF(attr, comp_mask)),
	MADE(pd))
TRACE_SLOT(struct ibv_xrcd *, open_xrcd, open_xrcd,
	(struct ibv_context *context, struct ibv_xrcd_init_attr *attr), (context, attr),
	OBJECT(context, context); STRUCTURE(NULL, attr, INT_OF(attr, fd); HEX_OF(attr, oflags)),
	MADE(xrcd))
TRACE_SLOT(int, close_xrcd, close_xrcd, (struct ibv_xrcd *xrcd), (xrcd),
	OBJECT(xrcd, xrcd), ERRNO())

TRACE_SLOT(struct ibv_mr *, alloc_null_mr, alloc_null_mr, (struct ibv_pd *pd), (pd),
	OBJECT(pd, pd), MADE_MR())
TRACE_SLOT(int, advise_mr, advise_mr,
	(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, uint32_t flags, struct ibv_sge *list,
	 uint32_t num_sge),
	(pd, advice, flags, list, num_sge),
	OBJECT(pd, pd); ENUM(NULL, vb_trace_advice, advice); HEX(flags); INT(num_sge), ERRNO())
TRACE_SLOT(struct ibv_mw *, alloc_mw, context.ops.alloc_mw,
	(struct ibv_pd *pd, enum ibv_mw_type type), (pd, type),
	OBJECT(pd, pd); INT(type), THEN(MADE(mw), HEX_OF(result, rkey)))
TRACE_SLOT(int, dealloc_mw, context.ops.dealloc_mw, (struct ibv_mw *mw), (mw),
	OBJECT(mw, mw), ERRNO())
TRACE_SLOT(struct ibv_dm *, alloc_dm, alloc_dm,
	(struct ibv_context *context, struct ibv_alloc_dm_attr *attr), (context, attr),
	OBJECT(context, context);
	STRUCTURE(NULL, attr, SIZE_OF(attr, length); INT_OF(attr, log_align_req)),
	MADE(dm))
TRACE_SLOT(struct ibv_mr *, reg_dm_mr, reg_dm_mr,
	(struct ibv_pd *pd, struct ibv_dm *dm, uint64_t offset, size_t length, unsigned int access),
	(pd, dm, offset, length, access),
	OBJECT(pd, pd); OBJECT(dm, dm); SIZE(offset); SIZE(length); ACCESS(access), MADE_MR())
TRACE_SLOT(int, free_dm, free_dm, (struct ibv_dm *dm), (dm), OBJECT(dm, dm), ERRNO())

TRACE_SLOT(struct ibv_cq_ex *, create_cq_ex, create_cq_ex,
	(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr), (context, attr),
	OBJECT(context, context); STRUCTURE(NULL, attr, show_cq_init(call, attr)),
	THEN(MADE(cq), INT_OF(result, cqe)))
TRACE_SLOT(int, modify_cq, modify_cq, (struct ibv_cq *cq, struct ibv_modify_cq_attr *attr),
	(cq, attr),
	OBJECT(cq, cq);
	STRUCTURE(NULL, attr, INT_OF(&attr->moderate, cq_count); INT_OF(&attr->moderate, cq_period)),
	ERRNO())

TRACE_SLOT(struct ibv_qp *, create_qp_ex, create_qp_ex,
	(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr), (context, attr),
	OBJECT(context, context); vb_trace_qp_init_ex(call, attr),
	THEN(MADE(qp), HEX_OF(result, qp_num); vb_trace_qp_cap(call, &attr->cap)))
TRACE_SLOT(struct ibv_qp *, open_qp, open_qp,
	(struct ibv_context *context, struct ibv_qp_open_attr *attr), (context, attr),
	OBJECT(context, context);
	STRUCTURE(NULL, attr,
		ENUM(NULL, vb_trace_qp_types, attr->qp_type); HEX_OF(attr, qp_num);
		OBJECT(xrcd, attr->xrcd)),
	MADE(qp))
TRACE_SLOT(int, modify_qp_rate_limit, modify_qp_rate_limit,
	(struct ibv_qp *qp, struct ibv_qp_rate_limit_attr *attr), (qp, attr),
	OBJECT(qp, qp);
	STRUCTURE(NULL, attr,
		INT_OF(attr, rate_limit); INT_OF(attr, max_burst_sz); INT_OF(attr, typical_pkt_sz)),
	ERRNO())

TRACE_SLOT(struct ibv_srq *, create_srq_ex, create_srq_ex,
	(struct ibv_context *context, struct ibv_srq_init_attr_ex *init), (context, init),
	OBJECT(context, context); vb_trace_srq_init_ex(call, init),
	THEN(MADE(srq), INT_OF(&init->attr, max_wr); INT_OF(&init->attr, max_sge)))
TRACE_SLOT(int, get_srq_num, get_srq_num, (struct ibv_srq *srq, uint32_t *number), (srq, number),
	OBJECT(srq, srq), THEN(ERRNO(), HEX_AS("srq_num", *number)))
TRACE_SLOT(int, post_srq_ops, post_srq_ops,
	(struct ibv_srq *srq, struct ibv_ops_wr *wr, struct ibv_ops_wr **bad), (srq, wr, bad),
	OBJECT(srq, srq); STRUCTURE(NULL, wr, HEX_OF(wr, wr_id); INT_OF(wr, opcode)), ERRNO())

TRACE_SLOT(struct ibv_wq *, create_wq, create_wq,
	(struct ibv_context *context, struct ibv_wq_init_attr *attr), (context, attr),
	OBJECT(context, context); STRUCTURE(NULL, attr, show_wq_init(call, attr)),
	THEN(MADE(wq), HEX_OF(result, wq_num)))
TRACE_SLOT(int, modify_wq, modify_wq, (struct ibv_wq *wq, struct ibv_wq_attr *attr), (wq, attr),
	OBJECT(wq, wq); STRUCTURE(NULL, attr, show_wq_attr(call, attr)), ERRNO())
TRACE_SLOT(int, destroy_wq, destroy_wq, (struct ibv_wq *wq), (wq), OBJECT(wq, wq), ERRNO())
TRACE_SLOT(struct ibv_rwq_ind_table *, create_rwq_ind_table, create_rwq_ind_table,
	(struct ibv_context *context, struct ibv_rwq_ind_table_init_attr *attr), (context, attr),
	OBJECT(context, context); STRUCTURE(NULL, attr, INT_OF(attr, log_ind_tbl_size)),
	MADE(table))
TRACE_SLOT(int, destroy_rwq_ind_table, destroy_rwq_ind_table, (struct ibv_rwq_ind_table *table),
	(table), OBJECT(table, table), ERRNO())

TRACE_SLOT(struct ibv_flow *, create_flow, ibv_create_flow,
	(struct ibv_qp *qp, struct ibv_flow_attr *attr), (qp, attr),
	OBJECT(qp, qp); STRUCTURE(NULL, attr, show_flow(call, attr)), MADE(flow))
TRACE_SLOT(int, destroy_flow, ibv_destroy_flow, (struct ibv_flow *flow), (flow),
	OBJECT(flow, flow), ERRNO())
/* Their attributes hold cryptographic keys, and are not shown. */
TRACE_SLOT(struct ibv_flow_action *, create_flow_action_esp, create_flow_action_esp,
	(struct ibv_context *context, struct ibv_flow_action_esp_attr *attr), (context, attr),
	OBJECT(context, context), MADE(action))
TRACE_SLOT(int, modify_flow_action_esp, modify_flow_action_esp,
	(struct ibv_flow_action *action, struct ibv_flow_action_esp_attr *attr), (action, attr),
	OBJECT(action, action), ERRNO())
TRACE_SLOT(int, destroy_flow_action, destroy_flow_action, (struct ibv_flow_action *action),
	(action), OBJECT(action, action), ERRNO())

TRACE_SLOT(struct ibv_counters *, create_counters, create_counters,
	(struct ibv_context *context, struct ibv_counters_init_attr *attr), (context, attr),
	OBJECT(context, context), MADE(counters))
TRACE_SLOT(int, attach_counters_point_flow, attach_counters_point_flow,
	(struct ibv_counters *counters, struct ibv_counter_attach_attr *attr, struct ibv_flow *flow),
	(counters, attr, flow),
	OBJECT(counters, counters);
	STRUCTURE(NULL, attr, INT_OF(attr, counter_desc); INT_OF(attr, index)); OBJECT(flow, flow),
	ERRNO())
TRACE_SLOT(int, read_counters, read_counters,
	(struct ibv_counters *counters, uint64_t *values, uint32_t count, uint32_t flags),
	(counters, values, count, flags),
	OBJECT(counters, counters); INT(count); HEX(flags),
	THEN(ERRNO(), for (uint32_t i = 0; i < count; i++) SIZE_AS(NULL, values[i])))
TRACE_SLOT(int, destroy_counters, destroy_counters, (struct ibv_counters *counters), (counters),
	OBJECT(counters, counters), ERRNO())

/* clang-format on */

/* The first device to be opened fills `core`. */
#define INTERPOSE(slot, verb)                                                                      \
	do {                                                                                       \
		__typeof__(core.slot) unset = NULL;                                                \
		__atomic_compare_exchange_n(&core.slot, &unset, verbs->slot, false,                \
					    __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);                   \
		verbs->slot = traced_##verb;                                                       \
	} while (0)

void vb_trace_slots(struct ibv_context *context)
{
	struct verbs_context *verbs = &vb_context_of(context)->verbs;

	vb_trace_exported_slots(verbs);
	vb_trace_refused_slots(context);
	INTERPOSE(query_device_ex, query_device_ex);
	INTERPOSE(query_port, query_port);
	INTERPOSE(query_rt_values, query_rt_values_ex);
	INTERPOSE(alloc_td, alloc_td);
	INTERPOSE(dealloc_td, dealloc_td);
	INTERPOSE(alloc_parent_domain, alloc_parent_domain);
	INTERPOSE(open_xrcd, open_xrcd);
	INTERPOSE(close_xrcd, close_xrcd);
	INTERPOSE(alloc_null_mr, alloc_null_mr);
	INTERPOSE(advise_mr, advise_mr);
	INTERPOSE(context.ops.alloc_mw, alloc_mw);
	INTERPOSE(context.ops.dealloc_mw, dealloc_mw);
	INTERPOSE(alloc_dm, alloc_dm);
	INTERPOSE(reg_dm_mr, reg_dm_mr);
	INTERPOSE(free_dm, free_dm);
	INTERPOSE(create_cq_ex, create_cq_ex);
	INTERPOSE(modify_cq, modify_cq);
	INTERPOSE(create_qp_ex, create_qp_ex);
	INTERPOSE(open_qp, open_qp);
	INTERPOSE(modify_qp_rate_limit, modify_qp_rate_limit);
	INTERPOSE(create_srq_ex, create_srq_ex);
	INTERPOSE(get_srq_num, get_srq_num);
	INTERPOSE(post_srq_ops, post_srq_ops);
	INTERPOSE(create_wq, create_wq);
	INTERPOSE(modify_wq, modify_wq);
	INTERPOSE(destroy_wq, destroy_wq);
	INTERPOSE(create_rwq_ind_table, create_rwq_ind_table);
	INTERPOSE(destroy_rwq_ind_table, destroy_rwq_ind_table);
	INTERPOSE(ibv_create_flow, create_flow);
	INTERPOSE(ibv_destroy_flow, destroy_flow);
	INTERPOSE(create_flow_action_esp, create_flow_action_esp);
	INTERPOSE(modify_flow_action_esp, modify_flow_action_esp);
	INTERPOSE(destroy_flow_action, destroy_flow_action);
	INTERPOSE(create_counters, create_counters);
	INTERPOSE(attach_counters_point_flow, attach_counters_point_flow);
	INTERPOSE(read_counters, read_counters);
	INTERPOSE(destroy_counters, destroy_counters);
}
