/* The two drivers that rdmavt serves. Only hfi1 has the memory management extensions. */
#include <rdma/ib_user_ioctl_verbs.h>

#include "tests/model/rdmavt/rdmavt.h"

static void query(struct ib_uverbs_ex_query_device_resp *attr, struct udata *udata VB_UNUSED)
{
	struct ib_uverbs_query_device_resp *base = &attr->base;
	bool is_hfi1 = device == &hfi1_device;

	base->vendor_id = 0x1175;
	base->vendor_part_id = is_hfi1 ? 0x24f0 : 0x7322;
	base->device_cap_flags = IBV_DEVICE_BAD_PKEY_CNTR | IBV_DEVICE_BAD_QKEY_CNTR |
				 IBV_DEVICE_SHUTDOWN_PORT | IBV_DEVICE_SYS_IMAGE_GUID |
				 IBV_DEVICE_RC_RNR_NAK_GEN | IBV_DEVICE_PORT_ACTIVE_EVENT |
				 IBV_DEVICE_SRQ_RESIZE |
				 (is_hfi1 ? IBV_DEVICE_MEM_MGT_EXTENSIONS : 0);
	base->max_qp_wr = RVT_MAX_QP_WR;
	base->max_sge = base->max_sge_rd = base->max_srq_sge = RVT_MAX_SGE;
	base->max_cqe = RVT_MAX_CQE;
	base->max_srq_wr = RVT_MAX_SRQ_WR;
	base->max_mw = 0;
	/* The drivers say IBV_ATOMIC_GLOB, but the model reads and writes in two steps. */
	base->atomic_cap = IBV_ATOMIC_HCA;
}

/* clang-format off */
#define RDMAVT                                                                                     \
	.abi_version = 2,                                                                          \
	.qp_types = 1 << IBV_QPT_RC | 1 << IBV_QPT_UC | 1 << IBV_QPT_UD,                           \
	.query = query, .map = rvt_map,                                                            \
	.create_cq = rvt_create_cq, .resize_cq = rvt_resize_cq, .arm_cq = rvt_arm_cq,              \
	.destroy_cq = rvt_destroy_cq,                                                              \
	.create_srq = rvt_create_srq, .resize_srq = rvt_resize_srq,                                \
	.destroy_srq = rvt_destroy_srq,                                                            \
	.create_qp = rvt_create_qp, .modify_qp = rvt_modify_qp, .destroy_qp = rvt_destroy_qp,      \
	.post_send = rvt_post_send, .post_recv = rvt_post_recv,                                    \
	.next_request = rvt_next_request, .next_receive = rvt_next_receive,                        \
	.next_shared_receive = rvt_next_shared_receive, .shared_receives = rvt_shared_receives,    \
	.retire = rvt_retire, .complete = rvt_complete
/* clang-format on */

const struct device hfi1_device = {
	.kind = "hfi1",
	.name = "hfi1_0",
	.modalias = "pci:v00008086d000024F0sv00008086sd00002628bc02sc08i00",
	.driver_id = RDMA_DRIVER_HFI1,
	.invalidates_regions = true,
	RDMAVT,
};

const struct device qib_device = {
	.kind = "qib",
	.name = "qib0",
	.modalias = "pci:v00001077d00007322sv00001077sd00007322bc0Csc06i00",
	.driver_id = RDMA_DRIVER_QIB,
	RDMAVT,
};
