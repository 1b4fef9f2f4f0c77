/* The attributes of a kernel device and its ports, and its GID and P_Key tables. */
#include <arpa/inet.h>
#include <net/if.h>
#include <stdio.h>

#include "common/line_file.h"
#include "common/shortage.h"
#include "libibverbs/uverbs/diagnose.h"

#define SAME(field) to->field = from->field

static void take_base(struct ibv_device_attr *to, const struct ib_uverbs_query_device_resp *from)
{
	snprintf(to->fw_ver, sizeof(to->fw_ver), "%u.%u.%u", (uint16_t)(from->fw_ver >> 32),
		 (uint16_t)(from->fw_ver >> 16), (uint16_t)from->fw_ver);
	/* clang-format off */
	SAME(node_guid); SAME(sys_image_guid); SAME(max_mr_size); SAME(page_size_cap);
	SAME(vendor_id); SAME(vendor_part_id); SAME(hw_ver); SAME(max_qp); SAME(max_qp_wr);
	SAME(device_cap_flags); SAME(max_sge); SAME(max_sge_rd); SAME(max_cq); SAME(max_cqe);
	SAME(max_mr); SAME(max_pd); SAME(max_qp_rd_atom); SAME(max_ee_rd_atom);
	SAME(max_res_rd_atom); SAME(max_qp_init_rd_atom); SAME(max_ee_init_rd_atom);
	SAME(atomic_cap); SAME(max_ee); SAME(max_rdd); SAME(max_mw); SAME(max_raw_ipv6_qp);
	SAME(max_raw_ethy_qp); SAME(max_mcast_grp); SAME(max_mcast_qp_attach);
	SAME(max_total_mcast_qp_attach); SAME(max_ah); SAME(max_fmr); SAME(max_map_per_fmr);
	SAME(max_srq); SAME(max_srq_wr); SAME(max_srq_sge); SAME(max_pkeys);
	SAME(local_ca_ack_delay); SAME(phys_port_cnt);
	/* clang-format on */
}

static void take_extensions(struct ibv_device_attr_ex *to,
			    const struct ib_uverbs_ex_query_device_resp *from)
{
	SAME(odp_caps.general_caps);
	SAME(odp_caps.per_transport_caps.rc_odp_caps);
	SAME(odp_caps.per_transport_caps.uc_odp_caps);
	SAME(odp_caps.per_transport_caps.ud_odp_caps);
	SAME(xrc_odp_caps);
	SAME(hca_core_clock);
	SAME(device_cap_flags_ex);
	SAME(rss_caps.supported_qpts);
	SAME(rss_caps.max_rwq_indirection_tables);
	SAME(rss_caps.max_rwq_indirection_table_size);
	SAME(max_wq_type_rq);
	SAME(raw_packet_caps);
	SAME(tm_caps.max_rndv_hdr_size);
	SAME(tm_caps.max_num_tags);
	SAME(tm_caps.flags);
	SAME(tm_caps.max_ops);
	SAME(tm_caps.max_sge);
	SAME(max_dm_size);
	to->completion_timestamp_mask = from->timestamp_mask;
	to->cq_mod_caps.max_cq_count = from->cq_moderation_caps.max_cq_moderation_count;
	to->cq_mod_caps.max_cq_period = from->cq_moderation_caps.max_cq_moderation_period;
}

int vb_read_device(struct ibv_context *context, struct ibv_device_attr_ex *attr,
		   const struct vb_udata *udata)
{
	const struct ib_uverbs_ex_query_device request = { 0 };
	struct ib_uverbs_ex_query_device_resp response = { 0 };
	struct vb_command command = { VB_ASK_EX(QUERY_DEVICE, request, response), .udata = udata };
	int error = vb_command_run(context, &command);

	if (error == EOPNOTSUPP) {
		vb_command_make_plain(&command, sizeof(struct ib_uverbs_query_device),
				      sizeof(response.base));
		command.udata = NULL;
		error = vb_command_run(context, &command);
	}
	take_base(&attr->orig_attr, &response.base);
	take_extensions(attr, &response);
	return error;
}

int vb_uverbs_query_device(struct ibv_context *context, struct ibv_device_attr_ex *attr,
			   const struct vb_udata *udata)
{
	char version[sizeof(attr->orig_attr.fw_ver)];
	int error = vb_read_device(context, attr, udata);

	/* Each vendor writes versions its own way, which sysfs knows. */
	if (!vb_read_line(version, sizeof(version), "%s/fw_ver", context->device->ibdev_path) &&
	    *version)
		memcpy(attr->orig_attr.fw_ver, version, strlen(version) + 1);
	return vb_explained("ibv_query_device", context, error, NULL);
}

static int query_device(struct ibv_context *context, struct ibv_device_attr_ex *attr)
{
	return vb_uverbs_query_device(context, attr, NULL);
}

int vb_read_port(struct ibv_context *context, uint32_t port, struct ibv_port_attr *to)
{
	const struct ib_uverbs_query_port request = { .port_num = port };
	struct ib_uverbs_query_port_resp_ex response = { 0 };
	const struct ib_uverbs_query_port_resp *from = &response.legacy_resp;
	const struct vb_field fields[] = {
		VB_CONSTANT(QUERY_PORT_PORT_NUM, port),
		VB_OUT(QUERY_PORT_RESP, response),
	};
	int error = port > UINT8_MAX
			    ? EINVAL
			    : vb_run(context, VB_ASK(QUERY_PORT, request, response.legacy_resp),
				     VB_METHOD(DEVICE, QUERY_PORT, fields));

	/* clang-format off */
	SAME(state); SAME(max_mtu); SAME(active_mtu); SAME(gid_tbl_len); SAME(port_cap_flags);
	SAME(max_msg_sz); SAME(bad_pkey_cntr); SAME(qkey_viol_cntr); SAME(pkey_tbl_len); SAME(lid);
	SAME(sm_lid); SAME(lmc); SAME(max_vl_num); SAME(sm_sl); SAME(subnet_timeout);
	SAME(init_type_reply); SAME(active_width); SAME(active_speed); SAME(phys_state);
	SAME(link_layer); SAME(flags);
	/* clang-format on */
	to->port_cap_flags2 = response.port_cap_flags2;
	to->active_speed_ex = response.active_speed_ex;
	return error;
}

static int explain_port(const char *call, struct ibv_context *context, uint32_t port, int error)
{
	if (error && (error != EINVAL || !vb_blame_port(call, context, "port_num", port)))
		vb_blame_kernel(call, context, error);
	return error;
}

static int query_port(struct ibv_context *context, uint32_t port, struct ibv_port_attr *attr)
{
	return explain_port("ibv_query_port", context, port, vb_read_port(context, port, attr));
}

static int read_entry(struct ibv_context *context, uint32_t port, const char *table, uint32_t index,
		      char *line, size_t size)
{
	int error = vb_read_line(line, size, "%s/ports/%u/%s/%u", context->device->ibdev_path, port,
				 table, index);

	return error == ENOENT ? EINVAL : error;
}

/* Either file may be missing, and the interface may be in another namespace. */
static int read_gid_attributes(struct ibv_context *context, uint32_t port, uint32_t index,
			       struct ibv_gid_entry *entry)
{
	char line[64];
	int error = read_entry(context, port, "gid_attrs/types", index, line, sizeof(line));

	if (!error && !strcmp(line, "RoCE v2"))
		entry->gid_type = IBV_GID_TYPE_ROCE_V2;
	if (!vb_is_shortage(error))
		error = read_entry(context, port, "gid_attrs/ndevs", index, line, sizeof(line));
	if (!error && !(entry->ndev_ifindex = if_nametoindex(line)))
		error = errno;
	return vb_is_shortage(error) ? error : 0;
}

/* Before Linux 5.10, the table is only there. */
static int read_gid_from_sysfs(struct ibv_context *context, uint32_t port, uint32_t index,
			       struct ibv_gid_entry *entry)
{
	struct ibv_port_attr attr = { 0 };
	char line[64];
	int error = read_entry(context, port, "gids", index, line, sizeof(line));

	if (!error && inet_pton(AF_INET6, line, entry->gid.raw) != 1)
		error = EPROTO;
	error = error ?: vb_read_port(context, port, &attr);
	if (error)
		return error;
	if (!entry->gid.global.subnet_prefix && !entry->gid.global.interface_id)
		return ENODATA;
	if (attr.link_layer != IBV_LINK_LAYER_ETHERNET)
		return entry->gid.global.interface_id ? 0 : ENODATA;
	/* iWARP's one entry is of the first type, as the kernel's own query has it. */
	if (context->device->transport_type != IBV_TRANSPORT_IWARP)
		entry->gid_type = IBV_GID_TYPE_ROCE_V1;
	return read_gid_attributes(context, port, index, entry);
}

int vb_read_gid(struct ibv_context *context, uint32_t port, uint32_t index,
		struct ibv_gid_entry *entry)
{
	struct ib_uverbs_gid_entry found = { 0 };
	const uint32_t flags = 0;
	const struct vb_field fields[] = {
		VB_CONSTANT(QUERY_GID_ENTRY_PORT, port),
		VB_CONSTANT(QUERY_GID_ENTRY_GID_INDEX, index),
		VB_IN(QUERY_GID_ENTRY_FLAGS, flags),
		VB_OUT(QUERY_GID_ENTRY_RESP_ENTRY, found),
	};
	int error = vb_run(context, VB_METHOD(DEVICE, QUERY_GID_ENTRY, fields));

	if (error == EOPNOTSUPP)
		return read_gid_from_sysfs(context, port, index, entry);
	memcpy(entry->gid.raw, found.gid, sizeof(found.gid));
	entry->gid_type = found.gid_type;
	entry->ndev_ifindex = found.netdev_ifindex;
	return error;
}

static int explain_entry(const char *call, struct ibv_context *context, uint32_t port,
			 uint32_t index, bool of_gids, int error)
{
	struct ibv_port_attr attr = { 0 };
	int port_error = vb_read_port(context, port, &attr);
	uint32_t length = of_gids ? attr.gid_tbl_len : attr.pkey_tbl_len;

	if (port_error)
		return explain_port(call, context, port, port_error);
	if (index >= length)
		return vb_fail(error, "%s(port %u): index is %u; the table has %u entries", call,
			       port, index, length);
	errno = error;
	return vb_fail(error, "%s(port %u): cannot read entry %u from the kernel or from %s: %m",
		       call, port, index, context->device->ibdev_path);
}

static int query_gid(struct ibv_context *context, uint32_t port, uint32_t index,
		     struct ibv_gid_entry *entry)
{
	int error = vb_read_gid(context, port, index, entry);

	if (!error || error == ENODATA)
		return error;
	return explain_entry("ibv_query_gid", context, port, index, true, error);
}

static int query_pkey(struct ibv_context *context, uint32_t port, uint32_t index, __be16 *pkey)
{
	char line[16];
	int error = read_entry(context, port, "pkeys", index, line, sizeof(line));

	if (error)
		return explain_entry("ibv_query_pkey", context, port, index, false, error);
	*pkey = htons(strtoul(line, NULL, 16));
	return 0;
}

const struct vb_ops vb_plain_query_ops = {
	.device = { .query = query_device,
		    .query_port = query_port,
		    .query_gid = query_gid,
		    .query_pkey = query_pkey },
};
