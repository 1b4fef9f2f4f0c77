/* The software provider as the core sees it. */
#include "providers/soft/comp_cntr.h"
#include "providers/soft/dm.h"
#include "providers/soft/events.h"
#include "providers/soft/groups.h"
#include "providers/soft/iwarp/device.h"
#include "providers/soft/loans.h"
#include "providers/soft/local/device.h"
#include "providers/soft/mr.h"
#include "providers/soft/paging.h"
#include "providers/soft/post.h"
#include "providers/soft/qp.h"
#include "providers/soft/query.h"
#include "providers/soft/roce/device.h"
#include "providers/soft/target_qp.h"
#include "providers/soft/window.h"

const struct vb_ops soft_ops = {
	.device = {
		.open = soft_context_open,
		.close = soft_context_close,
		.query = soft_query_device,
		.query_port = soft_query_port,
		.query_gid = soft_query_gid,
		.query_pkey = soft_query_pkey,
		.read_cycles = soft_query_cycles,
		.get_async_event = soft_events_get,
	},
	.pd = {
		.alloc = soft_pd_alloc,
		.alloc_parent = soft_pd_alloc_parent,
		.dealloc = soft_pd_dealloc,
	},
	.td = { .alloc = soft_td_alloc, .dealloc = soft_td_dealloc },
	.mr = {
		.reg = soft_mr_reg,
		.rereg = soft_mr_rereg,
		.alloc_null = soft_mr_alloc_null,
		.alloc_pages = soft_mr_alloc_pages,
.dereg = soft_mr_dereg,
		.advise = soft_paging_advise,
	},
	.mw = { .alloc = soft_window_alloc, .dealloc = soft_window_dealloc },
	.dm = { .alloc = soft_dm_alloc, .reg = soft_dm_reg, .free = soft_dm_free },
	.xrcd = { .open = soft_xrcd_open, .close = soft_xrcd_close },
	.channel = {
		.create = soft_channel_create,
		.destroy = soft_channel_destroy,
		.get_event = soft_channel_get_event,
	},
	.cq = { .create = soft_cq_create, .resize = soft_cq_resize, .destroy = soft_cq_destroy },
	.srq = {
		.create = soft_loans_create_srq,
		.modify = soft_srq_modify,
		.query = soft_srq_query,
		.number = soft_srq_number,
		.destroy = soft_srq_destroy,
	},
	.qp = {
		.create = soft_loans_create_qp,
		.modify = soft_qp_modify,
		.query = soft_qp_query,
		.data_order = soft_query_data_order,
		.destroy = soft_qp_destroy,
		.open = soft_target_qp_open,
		.is_extended = soft_qp_is_extended,
		.attach = soft_group_attach,
		.detach = soft_group_detach,
	},
	.comp_cntr = {
		.query_caps = soft_comp_cntr_query_caps,
		.create = soft_comp_cntr_create,
		.attach = soft_comp_cntr_attach,
		.read = soft_comp_cntr_read,
		.set = soft_comp_cntr_set,
		.add = soft_comp_cntr_add,
		.destroy = soft_comp_cntr_destroy,
	},
	.ah = { .create = soft_ah_create, .destroy = soft_ah_destroy },
	.data = {
		.post_send = soft_post_send,
		.post_recv = soft_post_recv,
		.post_srq_recv = soft_post_srq_recv,
		.bind_mw = soft_post_bind,
		.poll_cq = soft_cq_poll,
		.req_notify_cq = soft_cq_arm,
	},
};

static const struct vb_device_kind kinds[] = {
	{ .name = "local", .request = local_device_request },
	{ .name = "roce", .argument = "NETDEV", .request = roce_device_request },
	{ .name = "iwarp", .argument = "NETDEV", .request = iwarp_device_request },
	{ .name = NULL },
};

const struct vb_provider vb_provider = {
	.abi = VB_PROVIDER_ABI,
	.name = "soft",
	.kinds = kinds,
};
