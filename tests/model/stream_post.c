/* Posts a stream's requests, as lists or through ibv_wr_*(). */
#include "stream.h"

static void *address_of(const struct ibv_sge *sge)
{
	return (void *)(uintptr_t)sge->addr;
}

static void build_operation(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	switch (wr->opcode) {
	case IBV_WR_SEND:
		ibv_wr_send(qp);
		break;
	case IBV_WR_SEND_WITH_IMM:
		ibv_wr_send_imm(qp, wr->imm_data);
		break;
	case IBV_WR_SEND_WITH_INV:
		ibv_wr_send_inv(qp, wr->invalidate_rkey);
		break;
	case IBV_WR_RDMA_WRITE:
		ibv_wr_rdma_write(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
		break;
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		ibv_wr_rdma_write_imm(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr, wr->imm_data);
		break;
	case IBV_WR_RDMA_READ:
		ibv_wr_rdma_read(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
		break;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
		ibv_wr_atomic_cmp_swp(qp, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr,
				      wr->wr.atomic.compare_add, wr->wr.atomic.swap);
		break;
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		ibv_wr_atomic_fetch_add(qp, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr,
					wr->wr.atomic.compare_add);
		break;
	case IBV_WR_BIND_MW:
		ibv_wr_bind_mw(qp, wr->bind_mw.mw, wr->bind_mw.rkey, &wr->bind_mw.bind_info);
		break;
	case IBV_WR_LOCAL_INV:
		ibv_wr_local_inv(qp, wr->invalidate_rkey);
		break;
	default:
		peer_fail("opcode %d has no builder", wr->opcode);
	}
}

static void build_data(struct stream *stream, const struct ibv_send_wr *wr)
{
	bool single = wr->num_sge == 1 && random_below(&stream->habits, 4);
	const struct ibv_sge *list = wr->sg_list;
	struct ibv_data_buf pieces[MOST_SGES];

	for (int i = 0; i < wr->num_sge; i++)
		pieces[i] = (struct ibv_data_buf){ address_of(&list[i]), list[i].length };
	if (wr->send_flags & IBV_SEND_INLINE && single)
		ibv_wr_set_inline_data(stream->builder, address_of(list), list->length);
	else if (wr->send_flags & IBV_SEND_INLINE)
		ibv_wr_set_inline_data_list(stream->builder, wr->num_sge, pieces);
	else if (single)
		ibv_wr_set_sge(stream->builder, list->lkey, list->addr, list->length);
	else
		ibv_wr_set_sge_list(stream->builder, wr->num_sge, list);
}

static void build_destination(const struct stream *stream, const struct ibv_send_wr *wr)
{
	if (stream->shape.type == IBV_QPT_UD)
		ibv_wr_set_ud_addr(stream->builder, wr->wr.ud.ah, wr->wr.ud.remote_qpn,
				   wr->wr.ud.remote_qkey);
	else if (stream->shape.type == IBV_QPT_XRC_SEND)
		ibv_wr_set_xrc_srqn(stream->builder, wr->qp_type.xrc.remote_srqn);
}

static bool changes_key(const struct ibv_send_wr *wr)
{
	return wr->opcode == IBV_WR_BIND_MW || wr->opcode == IBV_WR_LOCAL_INV;
}

static void build_list(struct stream *stream, const struct ibv_send_wr *wr)
{
	ibv_wr_start(stream->builder);
	for (; wr; wr = wr->next) {
		bool destination_first = random_below(&stream->habits, 2);

		stream->builder->wr_id = wr->wr_id;
		stream->builder->wr_flags = wr->send_flags & ~IBV_SEND_INLINE;
		build_operation(stream->builder, wr);
		if (changes_key(wr))
			continue;
		if (destination_first)
			build_destination(stream, wr);
		build_data(stream, wr);
		if (!destination_first)
			build_destination(stream, wr);
	}
}

static int build(struct stream *stream, const struct ibv_send_wr *list)
{
	if (!random_below(&stream->habits, 5)) {
		build_list(stream, list);
		ibv_wr_abort(stream->builder);
	}
	build_list(stream, list);
	return ibv_wr_complete(stream->builder);
}

/* It has a verb of its own, and so is in no list. */
static bool binds_type_1(const struct ibv_send_wr *wr)
{
	return wr->opcode == IBV_WR_BIND_MW && wr->bind_mw.mw->type == IBV_MW_TYPE_1;
}

static int post_list(struct stream *stream, struct ibv_send_wr *list)
{
	struct ibv_send_wr *bad;

	if (binds_type_1(list))
		return ibv_bind_mw(stream->end->qp, list->bind_mw.mw,
				   &(struct ibv_mw_bind){ list->wr_id, list->send_flags,
							  list->bind_mw.bind_info });
	return stream->builder ? build(stream, list) : ibv_post_send(stream->end->qp, list, &bad);
}

static void post_requests(struct stream *stream, struct round *round)
{
	for (unsigned first = 0, i = 0; i < round->count; i++) {
		struct item *item = &round->items[i];

		if (i + 1 < round->count && !item->ends_list && !binds_type_1(&item->request) &&
		    !binds_type_1(&item[1].request)) {
			item->request.next = &item[1].request;
			continue;
		}
		expect_ok(FAST_PATH(post_list(stream, &round->items[first].request)));
		first = i + 1;
		/* The model listens before it answers any command. */
		if (stream->one_doorbell_at_a_time)
			state_of(stream->end);
	}
}

static void post_receives(const struct stream *stream, struct round *round)
{
	struct ibv_recv_wr *list = NULL, **end = &list, *bad;

	for (unsigned i = 0; i < round->count; i++) {
		struct item *item = &round->items[i];

		if (takes_receive(item)) {
			*end = &item->receive;
			end = &item->receive.next;
		}
		if (!list || (!item->ends_receive_list && i + 1 < round->count))
			continue;
		expect_ok(FAST_PATH(stream->srq ? ibv_post_srq_recv(stream->srq, list, &bad)
						: ibv_post_recv(stream->end->qp, list, &bad)));
		list = NULL;
		end = &list;
	}
}

void stream_post(struct stream *stream, struct round *round)
{
	/* Nothing would flush an SRQ. */
	if (!stream->failed || !stream->srq)
		post_receives(stream, round);
	post_requests(stream, round);
}
