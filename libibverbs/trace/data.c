/* The data path, traced as a layer. */
#include <endian.h>

#include "libibverbs/core.h"
#include "libibverbs/layer/layer.h"
#include "libibverbs/trace/requests.h"

/* The core's stand-ins for the ops that a provider lacks. */
static struct verbs_context refusals;

#define BELOW(object, op)                                                                          \
	(vb_below(VB_LEVEL_TRACE, (object)->context)->data.op ?: refusals.context.ops.op)

/*
 * The list is read before the post: afterwards another thread may take a completion, and free it.
 * A refused request is still the caller's, and is singled out if it was one of several.
 */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define TRACE_POST(function, label, kind, wr_type, target, show_list, show_refused)                \
	static int function(struct ibv_##kind *queue, struct wr_type *wr, struct wr_type **bad_wr) \
	{                                                                                          \
		struct vb_trace line, *call = &line;                                               \
		struct wr_type *refused = NULL;                                                    \
		int result;                                                                        \
                                                                                                   \
		vb_trace_begin(call, label);                                                       \
		OBJECT(kind, queue);                                                               \
		show_list;                                                                         \
		errno = call->saved_errno;                                                         \
		result = target(queue, wr, &refused);                                              \
		vb_trace_returned(call);                                                           \
		if (refused && bad_wr)                                                             \
			*bad_wr = refused;                                                         \
		if (result && refused && (refused != wr || refused->next))                         \
			show_refused;                                                              \
		vb_trace_enter(call);                                                              \
		ERRNO();                                                                           \
		vb_trace_end(call);                                                                \
		return result;                                                                     \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

#define TRACE_PROCEDURE(function, label, target, parameters, arguments, before)                    \
	static void function parameters                                                            \
	{                                                                                          \
		TRACE_STEPS(label, target arguments, before, );                                    \
	}

#define TRACE_WR(verb, parameters, arguments, before)                                              \
	TRACE_PROCEDURE(verb, "ibv_" #verb, vb_below_qp(VB_LEVEL_TRACE, qp)->verb, parameters,     \
			arguments, OBJECT(qp, qp);                                                 \
			before)

/* One that begins a request, and so takes the id and the flags from the QP. */
#define TRACE_BUILDER(verb, parameters, arguments, before)                                         \
	TRACE_WR(verb, parameters, arguments, HEX_OF(qp, wr_id);                                   \
		 FLAGS("flags", vb_trace_send_flags, qp->wr_flags); before)

#define BELOW_CQ(op) vb_below_cq(VB_LEVEL_TRACE, cq)->op

#define TRACE_READ(type, field, show)                                                              \
	TRACE_FUNCTION(type, read_##field, "ibv_wc_read_" #field, BELOW_CQ(read_##field),          \
		       (struct ibv_cq_ex * cq), (cq), OBJECT(cq, cq), call->separator = " = ";     \
		       show)

static void show_polled(struct vb_trace *call, struct ibv_cq *cq, const struct ibv_wc *wc,
			int result)
{
	if (!result)
		vb_trace_idle(call, VB_TRACE_cq, cq, "0");
	else if (vb_trace_result(call, 0, "%d", result) && result > 0)
		vb_trace_completions(call, wc, result);
	else
		vb_trace_cause(call);
}

static void show_cursor(struct vb_trace *call, struct ibv_cq_ex *cq, int result)
{
	if (result == ENOENT) {
		vb_trace_idle(call, VB_TRACE_cq, cq, "ENOENT");
		return;
	}
	if (!ERRNO())
		return;
	HEX_OF(cq, wr_id);
	ENUM(NULL, vb_trace_wc_statuses, cq->status);
	if (cq->status != IBV_WC_SUCCESS && BELOW_CQ(read_qp_num)) {
		struct ibv_wc wc = { .wr_id = cq->wr_id,
				     .status = cq->status,
				     .qp_num = BELOW_CQ(read_qp_num)(cq) };

		vb_trace_completion_cause(call, &wc);
	}
}

/* clang-format off */

TRACE_POST(post_send, "ibv_post_send", qp, ibv_send_wr, BELOW(queue, post_send),
	vb_trace_sends(call, queue->qp_type, wr),
	vb_trace_send(call, "bad_wr", queue->qp_type, refused))
TRACE_POST(post_recv, "ibv_post_recv", qp, ibv_recv_wr, BELOW(queue, post_recv),
	vb_trace_receives(call, wr), vb_trace_receive(call, "bad_wr", refused))
TRACE_POST(post_srq_recv, "ibv_post_srq_recv", srq, ibv_recv_wr, BELOW(queue, post_srq_recv),
	vb_trace_receives(call, wr), vb_trace_receive(call, "bad_wr", refused))
TRACE_POST(post_wq_recv, "ibv_post_wq_recv", wq, ibv_recv_wr, vb_below_wq(VB_LEVEL_TRACE, queue),
	vb_trace_receives(call, wr), vb_trace_receive(call, "bad_wr", refused))

TRACE_FUNCTION(int, bind_mw, "ibv_bind_mw", BELOW(mw, bind_mw),
	(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind), (qp, mw, bind),
	OBJECT(qp, qp); OBJECT(mw, mw);
	STRUCTURE(NULL, bind,
		HEX_OF(bind, wr_id); FLAGS("flags", vb_trace_send_flags, bind->send_flags);
		vb_trace_binding(call, &bind->bind_info)),
	THEN(ERRNO(), HEX_OF(mw, rkey)))
TRACE_FUNCTION(int, poll_cq, "ibv_poll_cq", BELOW(cq, poll_cq),
	(struct ibv_cq *cq, int num_entries, struct ibv_wc *wc), (cq, num_entries, wc),
	OBJECT(cq, cq); INT(num_entries), show_polled(call, cq, wc, result))
TRACE_FUNCTION(int, req_notify_cq, "ibv_req_notify_cq", BELOW(cq, req_notify_cq),
	(struct ibv_cq *cq, int solicited_only), (cq, solicited_only),
	OBJECT(cq, cq); INT(solicited_only), ERRNO())

/* The extended QP. */

TRACE_WR(wr_start, (struct ibv_qp_ex *qp), (qp), )
TRACE_WR(wr_abort, (struct ibv_qp_ex *qp), (qp), )
TRACE_FUNCTION(int, wr_complete, "ibv_wr_complete", vb_below_qp(VB_LEVEL_TRACE, qp)->wr_complete,
	(struct ibv_qp_ex *qp), (qp), OBJECT(qp, qp), ERRNO())

TRACE_BUILDER(wr_send, (struct ibv_qp_ex *qp), (qp), )
TRACE_BUILDER(wr_send_imm, (struct ibv_qp_ex *qp, __be32 imm), (qp, imm),
	HEX_AS("imm", be32toh(imm)))
TRACE_BUILDER(wr_send_inv, (struct ibv_qp_ex *qp, uint32_t rkey), (qp, rkey), HEX(rkey))
TRACE_BUILDER(wr_send_tso, (struct ibv_qp_ex *qp, void *hdr, uint16_t hdr_sz, uint16_t mss),
	(qp, hdr, hdr_sz, mss), POINTER(hdr); INT(hdr_sz); INT(mss))
TRACE_BUILDER(wr_rdma_read, (struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr),
	(qp, rkey, remote_addr), HEX(remote_addr); HEX(rkey))
TRACE_BUILDER(wr_rdma_write, (struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr),
	(qp, rkey, remote_addr), HEX(remote_addr); HEX(rkey))
TRACE_BUILDER(wr_rdma_write_imm,
	(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr, __be32 imm),
	(qp, rkey, remote_addr, imm), HEX(remote_addr); HEX(rkey); HEX_AS("imm", be32toh(imm)))
TRACE_BUILDER(wr_atomic_cmp_swp,
	(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr, uint64_t compare, uint64_t swap),
	(qp, rkey, remote_addr, compare, swap), HEX(remote_addr); HEX(rkey); HEX(compare); HEX(swap))
TRACE_BUILDER(wr_atomic_fetch_add,
	(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr, uint64_t add),
	(qp, rkey, remote_addr, add), HEX(remote_addr); HEX(rkey); HEX(add))
TRACE_BUILDER(wr_atomic_write,
	(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr, const void *source),
	(qp, rkey, remote_addr, source), HEX(remote_addr); HEX(rkey); POINTER(source))
TRACE_BUILDER(wr_flush,
	(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr, size_t length, uint8_t type,
	 uint8_t level),
	(qp, rkey, remote_addr, length, type, level),
	HEX(remote_addr); HEX(rkey); SIZE(length); INT(type); INT(level))
TRACE_BUILDER(wr_local_inv, (struct ibv_qp_ex *qp, uint32_t rkey), (qp, rkey), HEX(rkey))
TRACE_BUILDER(wr_bind_mw,
	(struct ibv_qp_ex *qp, struct ibv_mw *mw, uint32_t rkey, const struct ibv_mw_bind_info *info),
	(qp, mw, rkey, info), OBJECT(mw, mw); HEX(rkey); vb_trace_binding(call, info))

TRACE_WR(wr_set_ud_addr,
	(struct ibv_qp_ex *qp, struct ibv_ah *ah, uint32_t remote_qpn, uint32_t remote_qkey),
	(qp, ah, remote_qpn, remote_qkey), OBJECT(ah, ah); HEX(remote_qpn); HEX(remote_qkey))
TRACE_WR(wr_set_xrc_srqn, (struct ibv_qp_ex *qp, uint32_t remote_srqn), (qp, remote_srqn),
	HEX(remote_srqn))
TRACE_WR(wr_set_inline_data, (struct ibv_qp_ex *qp, void *addr, size_t length), (qp, addr, length),
	POINTER(addr); SIZE(length))
TRACE_WR(wr_set_inline_data_list,
	(struct ibv_qp_ex *qp, size_t num_buf, const struct ibv_data_buf *list), (qp, num_buf, list),
	SIZE(num_buf))
TRACE_WR(wr_set_sge, (struct ibv_qp_ex *qp, uint32_t lkey, uint64_t addr, uint32_t length),
	(qp, lkey, addr, length), HEX(addr); INT(length); HEX(lkey))
TRACE_WR(wr_set_sge_list, (struct ibv_qp_ex *qp, size_t num_sge, const struct ibv_sge *list),
	(qp, num_sge, list), vb_trace_sges(call, list, num_sge))

/* The extended CQ. */

TRACE_FUNCTION(int, start_poll, "ibv_start_poll", BELOW_CQ(start_poll),
	(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr), (cq, attr),
	OBJECT(cq, cq), show_cursor(call, cq, result))
TRACE_FUNCTION(int, next_poll, "ibv_next_poll", BELOW_CQ(next_poll), (struct ibv_cq_ex *cq), (cq),
	OBJECT(cq, cq), show_cursor(call, cq, result))
TRACE_PROCEDURE(end_poll, "ibv_end_poll", BELOW_CQ(end_poll), (struct ibv_cq_ex *cq), (cq),
	OBJECT(cq, cq))

TRACE_READ(enum ibv_wc_opcode, opcode, ENUM(NULL, vb_trace_wc_opcodes, result))
TRACE_READ(unsigned int, wc_flags, FLAGS(NULL, vb_trace_wc_flags, result))
TRACE_READ(__be32, imm_data, vb_trace_item(call, NULL, "htonl(%#x)", be32toh(result)))
TRACE_READ(uint32_t, vendor_err, HEX_AS(NULL, result))
TRACE_READ(uint32_t, byte_len, INT_AS(NULL, result))
TRACE_READ(uint32_t, qp_num, HEX_AS(NULL, result))
TRACE_READ(uint32_t, src_qp, HEX_AS(NULL, result))
TRACE_READ(uint32_t, slid, INT_AS(NULL, result))
TRACE_READ(uint8_t, sl, INT_AS(NULL, result))
TRACE_READ(uint8_t, dlid_path_bits, INT_AS(NULL, result))
TRACE_READ(uint16_t, cvlan, HEX_AS(NULL, result))
TRACE_READ(uint32_t, flow_tag, HEX_AS(NULL, result))
TRACE_READ(uint64_t, completion_ts, SIZE_AS(NULL, result))
TRACE_READ(uint64_t, completion_wallclock_ns, SIZE_AS(NULL, result))
TRACE_PROCEDURE(read_tm_info, "ibv_wc_read_tm_info", BELOW_CQ(read_tm_info),
	(struct ibv_cq_ex *cq, struct ibv_wc_tm_info *info), (cq, info), OBJECT(cq, cq))

/* clang-format on */

const struct vb_layer vb_trace_layer = {
	.wanted = vb_trace_on,
	.ops.data = {
		.post_send = post_send,
		.post_recv = post_recv,
		.post_srq_recv = post_srq_recv,
		.bind_mw = bind_mw,
		.poll_cq = poll_cq,
		.req_notify_cq = req_notify_cq,
	},
	.qp_ex = {
		.wr_complete = wr_complete,
		.wr_start = wr_start,
		.wr_abort = wr_abort,
		.wr_send = wr_send,
		.wr_send_imm = wr_send_imm,
		.wr_send_inv = wr_send_inv,
		.wr_send_tso = wr_send_tso,
		.wr_rdma_read = wr_rdma_read,
		.wr_rdma_write = wr_rdma_write,
		.wr_rdma_write_imm = wr_rdma_write_imm,
		.wr_atomic_cmp_swp = wr_atomic_cmp_swp,
		.wr_atomic_fetch_add = wr_atomic_fetch_add,
		.wr_atomic_write = wr_atomic_write,
		.wr_flush = wr_flush,
		.wr_local_inv = wr_local_inv,
		.wr_bind_mw = wr_bind_mw,
		.wr_set_ud_addr = wr_set_ud_addr,
		.wr_set_xrc_srqn = wr_set_xrc_srqn,
		.wr_set_inline_data = wr_set_inline_data,
		.wr_set_inline_data_list = wr_set_inline_data_list,
		.wr_set_sge = wr_set_sge,
		.wr_set_sge_list = wr_set_sge_list,
	},
	.cq_ex = {
		.start_poll = start_poll,
		.next_poll = next_poll,
		.end_poll = end_poll,
		.read_tm_info = read_tm_info,
		.read_opcode = read_opcode,
		.read_wc_flags = read_wc_flags,
		.read_imm_data = read_imm_data,
		.read_vendor_err = read_vendor_err,
		.read_byte_len = read_byte_len,
		.read_qp_num = read_qp_num,
		.read_src_qp = read_src_qp,
		.read_slid = read_slid,
		.read_sl = read_sl,
		.read_dlid_path_bits = read_dlid_path_bits,
		.read_cvlan = read_cvlan,
		.read_flow_tag = read_flow_tag,
		.read_completion_ts = read_completion_ts,
		.read_completion_wallclock_ns = read_completion_wallclock_ns,
	},
	.wq_post_recv = post_wq_recv,
};

static void learn_refusals(void)
{
	vb_refuse_all(&refusals);
}

void vb_trace_refused_slots(struct ibv_context *context)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const struct vb_data_ops *given = &vb_context_of(context)->ops->data;
	struct ibv_context_ops *ops = &context->ops;

	pthread_once(&once, learn_refusals);
	ops->post_send = given->post_send ?: post_send;
	ops->post_recv = given->post_recv ?: post_recv;
	ops->post_srq_recv = given->post_srq_recv ?: post_srq_recv;
	ops->bind_mw = given->bind_mw ?: bind_mw;
	ops->poll_cq = given->poll_cq ?: poll_cq;
	ops->req_notify_cq = given->req_notify_cq ?: req_notify_cq;
}
