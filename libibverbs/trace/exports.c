/* The traced exports of libibverbs. */
#include <endian.h>

#include "libibverbs/core.h"
#include "libibverbs/trace/parts.h"
#include "libibverbs/undeclared.h"

static void show_device(struct vb_trace *call, const struct ibv_device *device)
{
	vb_trace_text(call, NULL, device ? device->name : NULL);
}

static void show_list(struct vb_trace *call, struct ibv_device **list)
{
	if (!list) {
		vb_trace_result(call, call->saved_errno, "NULL");
		return;
	}
	vb_trace_result(call, 0, "[");
	call->separator = "";
	for (; *list; list++)
		show_device(call, *list);
	vb_trace_close(call, "]");
}

/* Whoever opened it, the program may be given the context. */
static void show_opened(struct vb_trace *call, struct ibv_context *result)
{
	if (result)
		vb_trace_slots(result);
	MADE(context);
}

static void show_gid_entry(struct vb_trace *call, const struct ibv_gid_entry *entry)
{
	vb_trace_gid(call, "gid", &entry->gid);
	ENUM("gid_type", vb_trace_gid_types, entry->gid_type);
	INT_OF(entry, ndev_ifindex);
}

static void show_mr_init(struct vb_trace *call, const struct ibv_mr_init_attr *attr)
{
	if (attr->comp_mask & IBV_REG_MR_MASK_ADDR)
		HEX_AS("addr", (uintptr_t)attr->addr);
	SIZE_OF(attr, length);
	ACCESS(attr->access);
	if (attr->comp_mask & IBV_REG_MR_MASK_IOVA)
		HEX_OF(attr, iova);
	if (attr->comp_mask & IBV_REG_MR_MASK_FD)
		INT_OF(attr, fd);
	if (attr->comp_mask & IBV_REG_MR_MASK_FD_OFFSET)
		SIZE_OF(attr, fd_offset);
	if (attr->comp_mask & IBV_REG_MR_MASK_DMAH)
		OBJECT(dmah, attr->dmah);
	if (attr->comp_mask & IBV_REG_MR_MASK_BUF)
		OBJECT(buf, attr->buf);
}

static void show_event(struct vb_trace *call, const struct ibv_async_event *event)
{
	vb_trace_event_type(call, event->event_type);
	switch (vb_event_subject(event->event_type)) {
	case VB_ABOUT_CQ:
		OBJECT(cq, event->element.cq);
		break;
	case VB_ABOUT_QP:
		OBJECT(qp, event->element.qp);
		break;
	case VB_ABOUT_SRQ:
		OBJECT(srq, event->element.srq);
		break;
	case VB_ABOUT_WQ:
		OBJECT(wq, event->element.wq);
		break;
	case VB_ABOUT_PORT:
		if (event->event_type != IBV_EVENT_DEVICE_FATAL)
			INT_OF(&event->element, port_num);
	}
}

static void show_link(struct vb_trace *call, const uint8_t *mac, const uint16_t *vid)
{
	vb_trace_item(call, "mac", "%02x:%02x:%02x:%02x:%02x:%02x", mac[0], mac[1], mac[2], mac[3],
		      mac[4], mac[5]);
	if (vid)
		INT_AS("vid", *vid);
}

static void show_sender(struct vb_trace *call, const struct ibv_wc *wc)
{
	STRUCTURE("wc", wc, HEX_OF(wc, src_qp); INT_OF(wc, slid);
		  FLAGS("wc_flags", vb_trace_wc_flags, wc->wc_flags));
}

/* clang-format off */

/* Devices. */

TRACE_EXPORT(struct ibv_device **, ibv_get_device_list, (int *count), (count),
	, show_list(call, result))
TRACE_VOID_EXPORT(ibv_free_device_list, (struct ibv_device **list), (list), )
TRACE_EXPORT(const char *, ibv_get_device_name, (struct ibv_device *device), (device),
	show_device(call, device),
	if (!result) ADDRESS(); else { call->separator = " = "; vb_trace_text(call, NULL, result); })
TRACE_EXPORT(__be64, ibv_get_device_guid, (struct ibv_device *device), (device),
	show_device(call, device),
	vb_trace_result(call, device ? 0 : call->saved_errno, "%#" PRIx64, be64toh(result)))
TRACE_EXPORT(int, ibv_get_device_index, (struct ibv_device *device), (device),
	show_device(call, device),
	vb_trace_result(call, device ? 0 : call->saved_errno, "%d", result))
TRACE_EXPORT(struct ibv_context *, ibv_open_device, (struct ibv_device *device), (device),
	show_device(call, device), show_opened(call, result))
TRACE_EXPORT(struct ibv_context *, ibv_import_device, (int cmd_fd), (cmd_fd),
	INT(cmd_fd), show_opened(call, result))
TRACE_EXPORT(int, ibv_close_device, (struct ibv_context *context), (context),
	OBJECT(context, context), MINUS_ONE())

TRACE_EXPORT(int, ibv_fork_init, (void), (), , ERRNO())
TRACE_EXPORT(enum ibv_fork_status, ibv_is_fork_initialized, (void), (),
	, call->separator = " = "; ENUM(NULL, vb_trace_fork_states, result))

/* Queries. */

TRACE_EXPORT(int, ibv_query_device, (struct ibv_context *context, struct ibv_device_attr *attr),
	(context, attr),
	OBJECT(context, context), THEN(ERRNO(), vb_trace_device_attr(call, attr)))
#undef ibv_query_port
TRACE_EXPORT(int, ibv_query_port,
	(struct ibv_context *context, uint8_t port, struct _compat_ibv_port_attr *attr),
	(context, port, attr),
	OBJECT(context, context); INT(port),
	THEN(ERRNO(), vb_trace_port_attr(call, (struct ibv_port_attr *)attr)))
TRACE_EXPORT(int, ibv_query_port_speed,
	(struct ibv_context *context, uint32_t port, uint64_t *speed), (context, port, speed),
	OBJECT(context, context); INT(port), THEN(ERRNO(), SIZE_AS("port_speed", *speed)))
TRACE_EXPORT(int, ibv_query_pkey,
	(struct ibv_context *context, uint8_t port, int index, __be16 *pkey),
	(context, port, index, pkey),
	OBJECT(context, context); INT(port); INT(index),
	THEN(MINUS_ONE(), HEX_AS("pkey", be16toh(*pkey))))
TRACE_EXPORT(int, ibv_get_pkey_index, (struct ibv_context *context, uint8_t port, __be16 pkey),
	(context, port, pkey),
	OBJECT(context, context); INT(port); HEX_AS("pkey", be16toh(pkey)), MINUS_ONE())
TRACE_EXPORT(int, ibv_query_gid,
	(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid),
	(context, port, index, gid),
	OBJECT(context, context); INT(port); INT(index),
	THEN(MINUS_ONE(), vb_trace_gid(call, "gid", gid)))
TRACE_EXPORT(int, ibv_query_gid_type,
	(struct ibv_context *context, uint8_t port, unsigned int index,
	 enum vb_sysfs_gid_type *type),
	(context, port, index, type),
	OBJECT(context, context); INT(port); INT(index),
	THEN(MINUS_ONE(), vb_trace_item(call, "type", "%s",
		*type == VB_SYSFS_GID_ROCE_V2 ? "ROCE_V2" : "IB_OR_ROCE_V1")))
TRACE_EXPORT(int, _ibv_query_gid_ex,
	(struct ibv_context *context, uint32_t port, uint32_t index, struct ibv_gid_entry *entry,
	 uint32_t flags, size_t size),
	(context, port, index, entry, flags, size),
	OBJECT(context, context); INT(port); INT(index); HEX(flags),
	THEN(ERRNO(), show_gid_entry(call, entry)))
TRACE_EXPORT(ssize_t, _ibv_query_gid_table,
	(struct ibv_context *context, struct ibv_gid_entry *entries, size_t max_entries,
	 uint32_t flags, size_t size),
	(context, entries, max_entries, flags, size),
	OBJECT(context, context); SIZE(max_entries); HEX(flags),
	vb_trace_result(call, result < 0 ? (int)-result : 0, "%zd", result))

/* Domains and memory. */

TRACE_EXPORT(struct ibv_pd *, ibv_alloc_pd, (struct ibv_context *context), (context),
	OBJECT(context, context), MADE(pd))
TRACE_EXPORT(int, ibv_dealloc_pd, (struct ibv_pd *pd), (pd), OBJECT(pd, pd), ERRNO())
TRACE_EXPORT(struct ibv_pd *, ibv_import_pd, (struct ibv_context *context, uint32_t handle),
	(context, handle),
	OBJECT(context, context); INT(handle), MADE(pd))
TRACE_VOID_EXPORT(ibv_unimport_pd, (struct ibv_pd *pd), (pd), OBJECT(pd, pd))

#undef ibv_reg_mr
TRACE_EXPORT(struct ibv_mr *, ibv_reg_mr,
	(struct ibv_pd *pd, void *addr, size_t length, int access), (pd, addr, length, access),
	OBJECT(pd, pd); POINTER(addr); SIZE(length); ACCESS(access), MADE_MR())
#undef ibv_reg_mr_iova
TRACE_EXPORT(struct ibv_mr *, ibv_reg_mr_iova,
	(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, int access),
	(pd, addr, length, iova, access),
	OBJECT(pd, pd); POINTER(addr); SIZE(length); HEX(iova); ACCESS(access), MADE_MR())
TRACE_EXPORT(struct ibv_mr *, ibv_reg_mr_iova2,
	(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, unsigned int access),
	(pd, addr, length, iova, access),
	OBJECT(pd, pd); POINTER(addr); SIZE(length); HEX(iova); ACCESS(access), MADE_MR())
TRACE_EXPORT(struct ibv_mr *, ibv_reg_dmabuf_mr,
	(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova, int fd, int access),
	(pd, offset, length, iova, fd, access),
	OBJECT(pd, pd); SIZE(offset); SIZE(length); HEX(iova); INT(fd); ACCESS(access), MADE_MR())
TRACE_EXPORT(struct ibv_mr *, ibv_reg_buf_mr,
	(struct ibv_pd *pd, struct ibv_buf *buf, void *addr, size_t length, int access),
	(pd, buf, addr, length, access),
	OBJECT(pd, pd); OBJECT(buf, buf); POINTER(addr); SIZE(length); ACCESS(access), MADE_MR())
TRACE_EXPORT(struct ibv_mr *, ibv_reg_mr_ex, (struct ibv_pd *pd, struct ibv_mr_init_attr *attr),
	(pd, attr),
	OBJECT(pd, pd); STRUCTURE(NULL, attr, show_mr_init(call, attr)), MADE_MR())
TRACE_EXPORT(int, ibv_rereg_mr,
	(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length, int access),
	(mr, flags, pd, addr, length, access),
	OBJECT(mr, mr); FLAGS("change", vb_trace_rereg_flags, (unsigned int)flags); OBJECT(pd, pd);
	POINTER(addr); SIZE(length); ACCESS(access),
	THEN(MINUS_ONE(), vb_trace_keys(call, mr)))
TRACE_EXPORT(int, ibv_dereg_mr, (struct ibv_mr *mr), (mr), OBJECT(mr, mr), ERRNO())
TRACE_EXPORT(struct ibv_mr *, ibv_import_mr, (struct ibv_pd *pd, uint32_t handle), (pd, handle),
	OBJECT(pd, pd); INT(handle), MADE_MR())
TRACE_VOID_EXPORT(ibv_unimport_mr, (struct ibv_mr *mr), (mr), OBJECT(mr, mr))

TRACE_EXPORT(void *, ibv_alloc_buf, (struct ibv_pd *pd, size_t size, struct ibv_buf **buf),
	(pd, size, buf),
	OBJECT(pd, pd); SIZE(size),
	THEN(ADDRESS(), vb_trace_new_object(VB_TRACE_buf, *buf); OBJECT(buf, *buf)))
TRACE_VOID_EXPORT(ibv_free_buf, (struct ibv_buf *buf), (buf), OBJECT(buf, buf))
TRACE_EXPORT(int, ibv_export_buf_dmabuf_fd, (struct ibv_buf *buf), (buf),
	OBJECT(buf, buf), MINUS_ONE())
TRACE_EXPORT(struct ibv_dm *, ibv_import_dm, (struct ibv_context *context, uint32_t handle),
	(context, handle),
	OBJECT(context, context); INT(handle), MADE(dm))
TRACE_VOID_EXPORT(ibv_unimport_dm, (struct ibv_dm *dm), (dm), OBJECT(dm, dm))
TRACE_EXPORT(int, ibv_dm_export_dmabuf_fd, (struct ibv_dm *dm), (dm), OBJECT(dm, dm), MINUS_ONE())
TRACE_EXPORT(struct ibv_dmah *, ibv_alloc_dmah,
	(struct ibv_context *context, struct ibv_dmah_init_attr *attr), (context, attr),
	OBJECT(context, context); STRUCTURE(NULL, attr, HEX_OF(attr, comp_mask)), MADE(dmah))
TRACE_EXPORT(int, ibv_dealloc_dmah, (struct ibv_dmah *dmah), (dmah), OBJECT(dmah, dmah), ERRNO())

/* Completions and events. */

TRACE_EXPORT(struct ibv_comp_channel *, ibv_create_comp_channel, (struct ibv_context *context),
	(context),
	OBJECT(context, context), THEN(MADE(channel), INT_OF(result, fd)))
TRACE_EXPORT(int, ibv_destroy_comp_channel, (struct ibv_comp_channel *channel), (channel),
	OBJECT(channel, channel), ERRNO())
TRACE_EXPORT(struct ibv_cq *, ibv_create_cq,
	(struct ibv_context *context, int cqe, void *cq_context, struct ibv_comp_channel *channel,
	 int comp_vector),
	(context, cqe, cq_context, channel, comp_vector),
	OBJECT(context, context); INT(cqe); POINTER(cq_context);
	OBJECT_AS("channel", channel, channel); INT(comp_vector),
	THEN(MADE(cq), INT_OF(result, cqe)))
TRACE_EXPORT(int, ibv_resize_cq, (struct ibv_cq *cq, int cqe), (cq, cqe),
	OBJECT(cq, cq); INT(cqe), THEN(ERRNO(), INT_OF(cq, cqe)))
TRACE_EXPORT(int, ibv_destroy_cq, (struct ibv_cq *cq), (cq), OBJECT(cq, cq), ERRNO())
TRACE_EXPORT(int, ibv_get_cq_event,
	(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context),
	(channel, cq, cq_context),
	OBJECT(channel, channel); vb_trace_may_wait(call, channel ? channel->fd : -1),
	EVENT(channel, channel, OBJECT(cq, *cq)))
TRACE_VOID_EXPORT(ibv_ack_cq_events, (struct ibv_cq *cq, unsigned int nevents), (cq, nevents),
	OBJECT(cq, cq); INT(nevents))
TRACE_EXPORT(int, ibv_get_async_event, (struct ibv_context *context, struct ibv_async_event *event),
	(context, event),
	OBJECT(context, context); vb_trace_may_wait(call, context ? context->async_fd : -1),
	EVENT(context, context, show_event(call, event)))
TRACE_VOID_EXPORT(ibv_ack_async_event, (struct ibv_async_event *event), (event),
	STRUCTURE(NULL, event, show_event(call, event)))

TRACE_EXPORT(int, _ibv_query_comp_cntr_caps,
	(struct ibv_context *context, struct ibv_comp_cntr_caps *caps, size_t size),
	(context, caps, size),
	OBJECT(context, context), THEN(ERRNO(), INT_OF(caps, max_counters)))
TRACE_EXPORT(struct ibv_comp_cntr *, ibv_create_comp_cntr,
	(struct ibv_context *context, struct ibv_comp_cntr_init_attr *attr), (context, attr),
	OBJECT(context, context); STRUCTURE(NULL, attr, INT_OF(attr, type); HEX_OF(attr, flags)),
	MADE(comp_cntr))
TRACE_EXPORT(int, ibv_destroy_comp_cntr, (struct ibv_comp_cntr *counter), (counter),
	OBJECT(comp_cntr, counter), ERRNO())
TRACE_EXPORT(int, ibv_set_comp_cntr, (struct ibv_comp_cntr *counter, uint64_t value),
	(counter, value), OBJECT(comp_cntr, counter); SIZE(value), ERRNO())
TRACE_EXPORT(int, ibv_set_err_comp_cntr, (struct ibv_comp_cntr *counter, uint64_t value),
	(counter, value), OBJECT(comp_cntr, counter); SIZE(value), ERRNO())
TRACE_EXPORT(int, ibv_inc_comp_cntr, (struct ibv_comp_cntr *counter, uint64_t amount),
	(counter, amount), OBJECT(comp_cntr, counter); SIZE(amount), ERRNO())
TRACE_EXPORT(int, ibv_inc_err_comp_cntr, (struct ibv_comp_cntr *counter, uint64_t amount),
	(counter, amount), OBJECT(comp_cntr, counter); SIZE(amount), ERRNO())
TRACE_EXPORT(int, ibv_read_comp_cntr, (struct ibv_comp_cntr *counter, uint64_t *value),
	(counter, value), OBJECT(comp_cntr, counter), THEN(ERRNO(), SIZE_AS("value", *value)))
TRACE_EXPORT(int, ibv_read_err_comp_cntr, (struct ibv_comp_cntr *counter, uint64_t *value),
	(counter, value), OBJECT(comp_cntr, counter), THEN(ERRNO(), SIZE_AS("value", *value)))
TRACE_EXPORT(int, ibv_qp_attach_comp_cntr,
	(struct ibv_qp *qp, struct ibv_comp_cntr *counter,
	 struct ibv_qp_attach_comp_cntr_attr *attr),
	(qp, counter, attr),
	OBJECT(qp, qp); OBJECT(comp_cntr, counter); STRUCTURE(NULL, attr, HEX_OF(attr, op_mask)),
	ERRNO())

/* Queues. */

TRACE_EXPORT(struct ibv_qp *, ibv_create_qp, (struct ibv_pd *pd, struct ibv_qp_init_attr *attr),
	(pd, attr),
	OBJECT(pd, pd); vb_trace_qp_init(call, attr),
	THEN(MADE(qp), HEX_OF(result, qp_num); vb_trace_qp_cap(call, &attr->cap)))
TRACE_EXPORT(struct ibv_qp_ex *, ibv_qp_to_qp_ex, (struct ibv_qp *qp), (qp),
	OBJECT(qp, qp),
	if (!result) ADDRESS(); else { call->separator = " = "; OBJECT(qp, result); })
TRACE_EXPORT(int, ibv_modify_qp, (struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask),
	(qp, attr, mask),
	OBJECT(qp, qp); vb_trace_qp_attr(call, attr, mask);
	FLAGS("mask", vb_trace_qp_masks, (unsigned int)mask),
	ERRNO())
TRACE_EXPORT(int, ibv_query_qp,
	(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask, struct ibv_qp_init_attr *init),
	(qp, attr, mask, init),
	OBJECT(qp, qp); FLAGS("mask", vb_trace_qp_masks, (unsigned int)mask),
	THEN(ERRNO(), vb_trace_qp_attr(call, attr, mask)))
TRACE_EXPORT(int, ibv_query_qp_data_in_order,
	(struct ibv_qp *qp, enum ibv_wr_opcode opcode, uint32_t flags), (qp, opcode, flags),
	OBJECT(qp, qp); ENUM(NULL, vb_trace_wr_opcodes, opcode); HEX(flags),
	vb_trace_result(call, 0, "%d", result))
TRACE_EXPORT(int, ibv_query_ece, (struct ibv_qp *qp, struct ibv_ece *ece), (qp, ece),
	OBJECT(qp, qp), THEN(ERRNO(), vb_trace_ece(call, ece)))
TRACE_EXPORT(int, ibv_set_ece, (struct ibv_qp *qp, struct ibv_ece *ece), (qp, ece),
	OBJECT(qp, qp); vb_trace_ece(call, ece), ERRNO())
TRACE_EXPORT(int, ibv_destroy_qp, (struct ibv_qp *qp), (qp), OBJECT(qp, qp), ERRNO())
TRACE_EXPORT(int, ibv_attach_mcast, (struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid),
	(qp, gid, lid), OBJECT(qp, qp); vb_trace_gid(call, "gid", gid); HEX(lid), ERRNO())
TRACE_EXPORT(int, ibv_detach_mcast, (struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid),
	(qp, gid, lid), OBJECT(qp, qp); vb_trace_gid(call, "gid", gid); HEX(lid), ERRNO())

TRACE_EXPORT(struct ibv_srq *, ibv_create_srq, (struct ibv_pd *pd, struct ibv_srq_init_attr *init),
	(pd, init),
	OBJECT(pd, pd); vb_trace_srq_attr(call, init ? &init->attr : NULL),
	THEN(MADE(srq), INT_OF(&init->attr, max_wr); INT_OF(&init->attr, max_sge)))
TRACE_EXPORT(int, ibv_modify_srq, (struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask),
	(srq, attr, mask),
	OBJECT(srq, srq);
	STRUCTURE(NULL, attr,
		if (mask & IBV_SRQ_MAX_WR) INT_OF(attr, max_wr);
		if (mask & IBV_SRQ_LIMIT) INT_OF(attr, srq_limit));
	FLAGS("mask", vb_trace_srq_masks, (unsigned int)mask),
	ERRNO())
TRACE_EXPORT(int, ibv_query_srq, (struct ibv_srq *srq, struct ibv_srq_attr *attr), (srq, attr),
	OBJECT(srq, srq), THEN(ERRNO(), vb_trace_srq_attr(call, attr)))
TRACE_EXPORT(int, ibv_destroy_srq, (struct ibv_srq *srq), (srq), OBJECT(srq, srq), ERRNO())

/* Addresses. */

TRACE_EXPORT(struct ibv_ah *, ibv_create_ah, (struct ibv_pd *pd, struct ibv_ah_attr *attr),
	(pd, attr),
	OBJECT(pd, pd); vb_trace_address(call, NULL, attr), MADE(ah))
TRACE_EXPORT(struct ibv_ah *, ibv_create_ah_from_wc,
	(struct ibv_pd *pd, struct ibv_wc *wc, struct ibv_grh *grh, uint8_t port),
	(pd, wc, grh, port),
	OBJECT(pd, pd); show_sender(call, wc); POINTER(grh); INT(port), MADE(ah))
TRACE_EXPORT(int, ibv_init_ah_from_wc,
	(struct ibv_context *context, uint8_t port, struct ibv_wc *wc, struct ibv_grh *grh,
	 struct ibv_ah_attr *attr),
	(context, port, wc, grh, attr),
	OBJECT(context, context); INT(port); show_sender(call, wc); POINTER(grh),
	THEN(MINUS_ONE(), vb_trace_address(call, NULL, attr)))
TRACE_EXPORT(int, ibv_destroy_ah, (struct ibv_ah *ah), (ah), OBJECT(ah, ah), ERRNO())
TRACE_EXPORT(int, ibv_resolve_eth_l2_from_gid,
	(struct ibv_context *context, struct ibv_ah_attr *attr, uint8_t mac[ETHERNET_LL_SIZE],
	 uint16_t *vid),
	(context, attr, mac, vid),
	OBJECT(context, context); vb_trace_address(call, NULL, attr),
	THEN(vb_trace_result(call, result ? call->saved_errno : 0, "%d", result),
	     show_link(call, mac, vid)))

/* clang-format on */

/* rdma-core's tools import it at the private version of their own release; Debian 12's is 34. */
__typeof__(ibv_query_gid_type) vb_query_gid_type_34;
__asm__(".symver vb_query_gid_type_34, ibv_query_gid_type@IBVERBS_PRIVATE_34");

/* Not an alias: the linker drops one of two versions that share an address. */
int vb_query_gid_type_34(struct ibv_context *context, uint8_t port_num, unsigned int index,
			 enum vb_sysfs_gid_type *type)
{
	return exported_ibv_query_gid_type(context, port_num, index, type);
}

void vb_trace_exported_slots(struct verbs_context *verbs)
{
	verbs->context.ops._compat_query_device = traced_ibv_query_device;
	verbs->context.ops._compat_query_port = traced_ibv_query_port;
	verbs->alloc_buf = traced_ibv_alloc_buf;
	verbs->free_buf = traced_ibv_free_buf;
	verbs->reg_mr_ex = traced_ibv_reg_mr_ex;
	verbs->alloc_dmah = traced_ibv_alloc_dmah;
	verbs->dealloc_dmah = traced_ibv_dealloc_dmah;
	verbs->dm_export_dmabuf_fd = traced_ibv_dm_export_dmabuf_fd;
}
