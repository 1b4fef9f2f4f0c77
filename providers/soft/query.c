#include "providers/soft/query.h"

#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "providers/soft/context.h"

/* A locally administered OUI, so that no program's table of adapters knows it. */
#define VENDOR_ID 0x027662
#define PART_ID 0x7662

/* PortInfo encodings, IBA 14.2.5.6. The rates are nominal: 4 lanes of 25 Gb/s, or 1 of 10. */
#define WIDTH_1X 1
#define WIDTH_4X 2
#define SPEED_QDR 4
#define SPEED_EDR 32
#define PHYSICAL_DISABLED 3
#define PHYSICAL_LINK_UP 5

/* The kernel's IB_UVERBS_DEVICE_FLUSH_GLOBAL, _FLUSH_PERSISTENT and _ATOMIC_WRITE. */
#define FLUSH_CAPS (1ULL << 38 | 1ULL << 39)
#define ATOMIC_WRITE_CAP (1ULL << 40)

#define ODP_UD (IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_RECV | IBV_ODP_SUPPORT_SRQ_RECV)
#define ODP_UC (ODP_UD | IBV_ODP_SUPPORT_WRITE)
#define ODP_RC                                                                                     \
	(ODP_UC | IBV_ODP_SUPPORT_READ | IBV_ODP_SUPPORT_ATOMIC | IBV_ODP_SUPPORT_FLUSH |          \
	 IBV_ODP_SUPPORT_ATOMIC_WRITE)

static void drop_missing_opcodes(uint32_t opcodes, struct ibv_device_attr_ex *attr)
{
	uint32_t *odp = &attr->odp_caps.per_transport_caps.rc_odp_caps;

	if (!(opcodes & SOFT_OPCODE(ATOMIC_FETCH_AND_ADD))) {
		attr->orig_attr.atomic_cap = IBV_ATOMIC_NONE;
		*odp &= ~(uint32_t)IBV_ODP_SUPPORT_ATOMIC;
	}
	if (!(opcodes & SOFT_OPCODE(FLUSH))) {
		attr->device_cap_flags_ex &= ~FLUSH_CAPS;
		*odp &= ~(uint32_t)IBV_ODP_SUPPORT_FLUSH;
	}
	if (!(opcodes & SOFT_OPCODE(ATOMIC_WRITE))) {
		attr->device_cap_flags_ex &= ~ATOMIC_WRITE_CAP;
		*odp &= ~(uint32_t)IBV_ODP_SUPPORT_ATOMIC_WRITE;
	}
}

static void drop_missing_features(const struct soft_device *device, struct ibv_device_attr_ex *attr)
{
	struct ibv_device_attr *basic = &attr->orig_attr;

	drop_missing_opcodes(device->opcodes, attr);
	if (!device->link->xrc) {
		basic->device_cap_flags &= ~(unsigned int)IBV_DEVICE_XRC;
		attr->xrc_odp_caps = 0;
	}
	if (!device->link->join) {
		basic->max_mcast_grp = 0;
		basic->max_mcast_qp_attach = 0;
		basic->max_total_mcast_qp_attach = 0;
	}
	if (device->protocol == SOFT_IWARP) {
		basic->device_cap_flags &= ~(unsigned int)IBV_DEVICE_RC_RNR_NAK_GEN;
		basic->max_ah = 0;
		attr->odp_caps.per_transport_caps.uc_odp_caps = 0;
		attr->odp_caps.per_transport_caps.ud_odp_caps = 0;
	}
}

int soft_query_device(struct ibv_context *context, struct ibv_device_attr_ex *attr)
{
	const struct soft_device *device = soft_device_of(context);

	attr->orig_attr = (struct ibv_device_attr){
		.node_guid = device->core.guid,
		.sys_image_guid = device->core.guid,
		.max_mr_size = UINT64_MAX,
		.page_size_cap = ~((uint64_t)sysconf(_SC_PAGESIZE) - 1),
		.vendor_id = VENDOR_ID,
		.vendor_part_id = PART_ID,
		.max_qp = SOFT_MAX_QP,
		.max_qp_wr = SOFT_MAX_WR,
		.device_cap_flags = IBV_DEVICE_CURR_QP_STATE_MOD | IBV_DEVICE_SYS_IMAGE_GUID |
				    IBV_DEVICE_RC_RNR_NAK_GEN | IBV_DEVICE_XRC |
				    IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_MEM_WINDOW_TYPE_2B,
		.max_sge = SOFT_MAX_SGE,
		.max_sge_rd = SOFT_MAX_SGE,
		.max_cq = SOFT_MAX_CQ,
		.max_cqe = SOFT_MAX_CQE,
		.max_mr = SOFT_MAX_MR,
		.max_mw = SOFT_MAX_MR,
		.max_pd = SOFT_MAX_PD,
		.max_qp_rd_atom = soft_max_rd_atomic(device),
		.max_res_rd_atom = soft_max_rd_atomic(device) * SOFT_MAX_QP,
		.max_qp_init_rd_atom = soft_max_rd_atomic(device),
		/* Atomics are the CPU's own instructions. */
		.atomic_cap = IBV_ATOMIC_GLOB,
		.max_mcast_grp = SOFT_MAX_GROUPS,
		.max_mcast_qp_attach = SOFT_MAX_GROUP_QPS,
		.max_total_mcast_qp_attach = SOFT_MAX_GROUPS * SOFT_MAX_GROUP_QPS,
		.max_ah = SOFT_MAX_AH,
		.max_srq = SOFT_MAX_SRQ,
		.max_srq_wr = SOFT_MAX_WR,
		.max_srq_sge = SOFT_MAX_SGE,
		.max_pkeys = 1,
		.local_ca_ack_delay = 15,
		.phys_port_cnt = 1,
	};
	attr->device_cap_flags_ex = FLUSH_CAPS | ATOMIC_WRITE_CAP;
	attr->max_dm_size = SOFT_MAX_DM;
	attr->odp_caps = (struct ibv_odp_caps){ IBV_ODP_SUPPORT | IBV_ODP_SUPPORT_IMPLICIT,
						{ ODP_RC, ODP_UC, ODP_UD } };
	attr->xrc_odp_caps = ODP_RC & ~IBV_ODP_SUPPORT_RECV;
	/* In kHz: a cycle is a nanosecond of vb_now(). */
	attr->hca_core_clock = VB_SECOND / 1000;
	attr->completion_timestamp_mask = UINT64_MAX;
	snprintf(attr->orig_attr.fw_ver, sizeof(attr->orig_attr.fw_ver), "%s", VERBENA_VERSION);
	drop_missing_features(device, attr);
	return 0;
}

static int check_entry(const char *call, struct ibv_context *context, uint32_t port, uint32_t index,
		       uint32_t entries)
{
	if (port != SOFT_PORT)
		return vb_fail(EINVAL, "%s(%s): port_num is %u; the only port is %u", call,
			       context->device->name, port, SOFT_PORT);
	if (index < entries)
		return 0;
	if (entries == 1)
		return vb_fail(EINVAL, "%s(%s): index is %d; the only index is 0", call,
			       context->device->name, (int)index);
	return vb_fail(EINVAL, "%s(%s): index is %d; it must be 0 to %u", call,
		       context->device->name, (int)index, entries - 1);
}

static uint32_t gid_count(const struct soft_device *device)
{
	return device->protocol == SOFT_ROCE ? SOFT_MAX_GIDS : 1;
}

/* soft0's port never changes, and its connection manager asks with the lock held. */
static void begin_reading(struct soft_device *device)
{
	if (device->protocol == SOFT_INFINIBAND)
		return;
	soft_enter(device->engine);
	soft_device_refresh(device);
}

static void end_reading(struct soft_device *device)
{
	if (device->protocol != SOFT_INFINIBAND)
		soft_leave(device->engine);
}

int soft_query_port(struct ibv_context *context, uint32_t port, struct ibv_port_attr *attr)
{
	struct soft_device *device = soft_device_of(context);
	const struct soft_port *own = &device->port;
	int error = check_entry("ibv_query_port", context, port, 0, 1);

	if (error)
		return error;
	begin_reading(device);
	attr->state = own->active ? IBV_PORT_ACTIVE : IBV_PORT_DOWN;
	attr->phys_state = own->active ? PHYSICAL_LINK_UP : PHYSICAL_DISABLED;
	attr->active_mtu = own->mtu;
	end_reading(device);

	attr->max_mtu = IBV_MTU_4096;
	attr->gid_tbl_len = (int)gid_count(device);
	attr->port_cap_flags = IBV_PORT_CM_SUP;
	attr->max_msg_sz = SOFT_MAX_MESSAGE;
	attr->pkey_tbl_len = 1;
	attr->lid = own->lid;
	attr->sm_lid = own->lid;
	attr->max_vl_num = 1;
	if (device->protocol == SOFT_INFINIBAND) {
		attr->active_width = WIDTH_4X;
		attr->active_speed = SPEED_EDR;
		attr->link_layer = IBV_LINK_LAYER_INFINIBAND;
		return 0;
	}
	attr->active_width = WIDTH_1X;
	attr->active_speed = SPEED_QDR;
	attr->link_layer = IBV_LINK_LAYER_ETHERNET;
	if (device->protocol == SOFT_ROCE) {
		attr->port_cap_flags |= IBV_PORT_IP_BASED_GIDS;
		attr->flags = IBV_QPF_GRH_REQUIRED;
	}
	return 0;
}

int soft_query_gid(struct ibv_context *context, uint32_t port, uint32_t index,
		   struct ibv_gid_entry *entry)
{
	struct soft_device *device = soft_device_of(context);
	int error = check_entry("ibv_query_gid", context, port, index, gid_count(device));

	if (error)
		return error;
	begin_reading(device);
	if (index && !soft_port_gid(&device->port, index)) {
		error = ENODATA;
	} else {
		entry->gid = device->port.gids[index];
		entry->gid_type =
			device->protocol == SOFT_ROCE ? IBV_GID_TYPE_ROCE_V2 : IBV_GID_TYPE_IB;
		entry->ndev_ifindex = device->port.ifindex;
	}
	end_reading(device);
	return error;
}

int soft_query_pkey(struct ibv_context *context, uint32_t port, uint32_t index, __be16 *pkey)
{
	int error = check_entry("ibv_query_pkey", context, port, index, 1);

	if (!error)
		*pkey = htobe16(SOFT_PKEY);
	return error;
}

int soft_query_cycles(struct ibv_context *context VB_UNUSED, uint64_t *cycles)
{
	*cycles = vb_now();
	return 0;
}

/*
 * The bytes are stored by memcpy or by the kernel's string copies, and neither keeps any order,
 * even within 128 bytes. That a write's last word lands last is less than either cap promises.
 */
uint32_t soft_query_data_order(struct ibv_qp *qp VB_UNUSED, enum ibv_wr_opcode opcode VB_UNUSED,
			       bool device_only VB_UNUSED)
{
	return 0;
}
