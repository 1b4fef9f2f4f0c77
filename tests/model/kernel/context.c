/* Opening a context, and what the adapter and its port say of themselves. */
#include <endian.h>

#include "tests/model/kernel/kernel.h"

static void describe(struct ib_uverbs_ex_query_device_resp *attr, struct udata *udata)
{
	attr->base = (struct ib_uverbs_query_device_resp){
		.fw_ver = UINT64_C(1) << 32,
		.node_guid = htobe64(MODEL_GUID),
		.sys_image_guid = htobe64(MODEL_GUID),
		.max_mr_size = UINT64_MAX,
		.page_size_cap = -(uint64_t)getpagesize(),
		.device_cap_flags = IBV_DEVICE_SYS_IMAGE_GUID | IBV_DEVICE_RC_RNR_NAK_GEN,
		.max_qp = 65536,
		.max_qp_wr = 16384,
		.max_sge = 30,
		.max_sge_rd = 30,
		.max_cq = 65536,
		.max_cqe = (1 << 22) - 1,
		.max_mr = 65536,
		.max_pd = 65536,
		.max_ah = 65536,
		.max_qp_rd_atom = 16,
		.max_qp_init_rd_atom = 16,
		.max_res_rd_atom = 16 * 65536,
		.atomic_cap = IBV_ATOMIC_HCA,
		.max_srq = 65536,
		.max_srq_wr = 16383,
		.max_srq_sge = 30,
		.max_pkeys = 1,
		.local_ca_ack_delay = 16,
		.phys_port_cnt = 1,
	};
	if (device->query)
		device->query(attr, udata);
	attr->device_cap_flags_ex |= attr->base.device_cap_flags;
}

const struct ib_uverbs_query_device_resp *device_limits(void)
{
	static struct ib_uverbs_ex_query_device_resp attr;

	if (!attr.base.phys_port_cnt)
		describe(&attr, &(struct udata){ 0 });
	return &attr.base;
}

int get_context(struct call *call)
{
	struct ib_uverbs_get_context_resp *response = call->response;
	struct file *file = call->file;
	int error;

	if (file->has_context)
		return EINVAL;
	file->context = (struct context){ .pid = call->pid };
	file->memory = memory_open(call->pid);
	if (file->memory < 0)
		return errno;
	error = device->open ? device->open(&file->context, &call->udata) : 0;
	if (error) {
		close(file->memory);
		return error;
	}
	file->has_context = true;
	response->num_comp_vectors = COMPLETION_VECTORS;
	/* Only the method passes this on. */
	response->driver_data[0] = IB_UVERBS_CORE_SUPPORT_OPTIONAL_MR_ACCESS;
	return 0;
}

int get_context_and_events(struct call *call)
{
	return get_context(call) ?: create_async_events(call);
}

int query_device(struct call *call)
{
	const struct ib_uverbs_ex_query_device *request = call->request;
	struct ib_uverbs_ex_query_device_resp *response = call->response;

	if (request->comp_mask || request->reserved)
		return EINVAL;
	describe(response, &call->udata);
	response->response_length = MIN(call->response_size, sizeof(*response));
	return 0;
}

int query_port(struct call *call)
{
	const struct ib_uverbs_query_port *request = call->request;
	struct ib_uverbs_query_port_resp *response = call->response;

	if (request->port_num != MODEL_PORT)
		return EINVAL;
	*response = (struct ib_uverbs_query_port_resp){
		.state = IBV_PORT_ACTIVE,
		.max_mtu = IBV_MTU_4096,
		.active_mtu = IBV_MTU_4096,
		.max_msg_sz = 1 << 30,
		.gid_tbl_len = port_table_size(),
		.pkey_tbl_len = 1,
		.lid = MODEL_LID,
		.sm_lid = 1,
		.subnet_timeout = 18,
		.link_layer = IBV_LINK_LAYER_INFINIBAND,
		/* Four lanes of EDR with the link up, and eight virtual lanes. */
		.active_width = 2,
		.active_speed = 32,
		.phys_state = 5,
		.max_vl_num = 4,
	};
	if (port_is_ethernet()) {
		response->lid = response->sm_lid = response->subnet_timeout = 0;
		response->link_layer = IBV_LINK_LAYER_ETHERNET;
		response->port_cap_flags = IBV_PORT_IP_BASED_GIDS;
		response->flags = IB_UVERBS_QPF_GRH_REQUIRED;
	}
	return 0;
}
