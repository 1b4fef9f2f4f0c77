/* Draws a stream's requests. */
#include "stream.h"

static uint64_t draw(struct stream *stream, uint64_t bound)
{
	return random_below(&stream->random, bound);
}

static bool one_in(struct stream *stream, uint64_t odds)
{
	return !draw(stream, odds);
}

bool takes_receive(const struct item *item)
{
	return consumes_receive(item->request.opcode) ||
	       item->request.opcode == IBV_WR_SEND_WITH_INV;
}

/* Into any number of elements up to the limit, any of which may be empty. */
static int cut(struct stream *stream, struct ibv_sge rest, struct ibv_sge *list)
{
	uint32_t most = stream->shape.sges;
	int count = one_in(stream, 3) ? 1 : 1 + draw(stream, most);

	if (!rest.length && one_in(stream, 2))
		return 0;
	for (int i = 0; i < count; i++) {
		list[i] = rest;
		if (i + 1 < count && !one_in(stream, 8))
			list[i].length = one_in(stream, 5) ? 0 : draw(stream, rest.length / 2 + 1);
		rest.addr += list[i].length;
		rest.length -= list[i].length;
	}
	return count;
}

static enum ibv_wr_opcode draw_opcode(struct stream *stream)
{
	uint32_t unbinding = 1u << IBV_WR_LOCAL_INV | 1u << IBV_WR_SEND_WITH_INV;
	uint32_t possible = stream->opcodes & ~(stream->window_is_bound ? 0 : unbinding);
	unsigned opcode;

	do
		opcode = draw(stream, 32);
	while (!(possible >> opcode & 1));
	stream->opcodes_drawn |= 1u << opcode;
	return opcode;
}

static void draw_bind(struct stream *stream, struct ibv_send_wr *request)
{
	bool type_2 = !stream->window_is_bound && !one_in(stream, 4);
	struct ibv_mw_bind_info *range = &request->bind_mw.bind_info;

	request->bind_mw.mw = stream->windows[type_2 ? IBV_MW_TYPE_2 : IBV_MW_TYPE_1];
	range->mr = stream->words->mr;
	range->addr = (uintptr_t)stream->words->bytes + draw(stream, KIB / 2);
	range->length = !type_2 && one_in(stream, 4) ? 0 : 1 + draw(stream, KIB / 2);
	range->mw_access_flags = random_next(&stream->random) & REMOTE_ACCESS;
	if (!type_2)
		return;
	if (one_in(stream, 3))
		range->mw_access_flags |= IBV_ACCESS_ZERO_BASED;
	request->bind_mw.rkey = stream->window_key = ibv_inc_rkey(stream->window_key);
	stream->window_is_bound = true;
}

static void draw_atomic(struct stream *stream, struct item *item)
{
	struct ibv_send_wr *request = &item->request;
	uint8_t *word = stream->words->bytes + request->wr_id * sizeof(uint64_t);

	item->word = random_next(&stream->random);
	store_word(word, item->word);
	item->length = sizeof(uint64_t);
	item->gather[0] = slice(stream->in, request->wr_id * SLOT, item->length);
	request->num_sge = 1;
	request->wr.atomic.remote_addr = (uintptr_t)word;
	request->wr.atomic.rkey = stream->words->mr->rkey;
	request->wr.atomic.compare_add =
		one_in(stream, 2) ? item->word : random_next(&stream->random);
	request->wr.atomic.swap = random_next(&stream->random);
}

static void draw_transfer(struct stream *stream, struct item *item)
{
	/* A prime, so that inline data takes every size in turn, though not in order. */
	const uint32_t stride = 7919;
	struct ibv_send_wr *request = &item->request;
	bool reads = request->opcode == IBV_WR_RDMA_READ;
	struct ibv_sge from, to;

	if (stream->shape.max_inline && !reads && one_in(stream, 2)) {
		request->send_flags |= IBV_SEND_INLINE;
		item->length = ++stream->inlines_drawn * stride % (stream->shape.max_inline + 1);
	} else {
		item->length = random_size(&stream->random, 10);
	}
	item->origin = draw(stream, stream->out->size - SLOT);
	from = slice(stream->out, item->origin, item->length);
	to = slice(stream->in, request->wr_id * SLOT, item->length);
	request->num_sge = cut(stream, reads ? to : from, item->gather);
	if (has_immediate(request->opcode))
		request->imm_data = random_next(&stream->random);

	if (stream->shape.type == IBV_QPT_UD) {
		request->wr.ud.ah = stream->paths[draw(stream, PATHS)];
		request->wr.ud.remote_qpn = stream->end->peer.qp_num;
		/* The high bit asks for the QP's own. */
		request->wr.ud.remote_qkey = one_in(stream, 4) ? 1u << 31 : QKEY;
	} else {
		request->wr.rdma.remote_addr = reads ? from.addr : to.addr;
		request->wr.rdma.rkey = (reads ? stream->out : stream->in)->mr->rkey;
	}
}

static void compact(struct ibv_recv_wr *receive)
{
	int kept = 0;

	for (int i = 0; i < receive->num_sge; i++)
		if (receive->sg_list[i].length)
			receive->sg_list[kept++] = receive->sg_list[i];
	receive->num_sge = kept;
}

static void draw_receive(struct stream *stream, struct item *item)
{
	uint64_t id = item->request.wr_id;
	size_t room = header_bytes(stream->end) + item->length;

	if (item->request.opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
		room = 0;
	if (one_in(stream, 2))
		room += draw(stream, 100);
	item->receive = (struct ibv_recv_wr){ .wr_id = id, .sg_list = item->scatter };
	item->receive.num_sge = cut(stream, slice(stream->in, id * SLOT, room), item->scatter);
	if (stream->compacts_receives)
		compact(&item->receive);
	item->ends_receive_list = one_in(stream, 2);
}

static void draw_item(struct stream *stream, struct item *item, unsigned slot)
{
	struct ibv_send_wr *request = &item->request;
	const unsigned flags = IBV_SEND_SIGNALED | IBV_SEND_FENCE | IBV_SEND_SOLICITED;

	*item = (struct item){ .request = { .wr_id = slot, .sg_list = item->gather } };
	request->opcode = draw_opcode(stream);
	request->qp_type.xrc.remote_srqn = stream->srq_number;
	request->send_flags = random_next(&stream->random) & flags;
	item->ends_list = one_in(stream, 2);

	if (request->opcode == IBV_WR_BIND_MW)
		draw_bind(stream, request);
	else if (is_atomic(request->opcode))
		draw_atomic(stream, item);
	else if (request->opcode != IBV_WR_LOCAL_INV)
		draw_transfer(stream, item);
	if (request->opcode == IBV_WR_LOCAL_INV || request->opcode == IBV_WR_SEND_WITH_INV) {
		request->invalidate_rkey = stream->window_key;
		stream->window_is_bound = false;
	}
	if (takes_receive(item))
		draw_receive(stream, item);
}

void stream_draw(struct stream *stream, struct round *round)
{
	round->count = 1 + draw(stream, ROUND);
	for (unsigned i = 0; i < round->count; i++)
		draw_item(stream, &round->items[i], i);
	/* Its completion ends the round. */
	if (!stream->shape.signal_all)
		round->items[round->count - 1].request.send_flags |= IBV_SEND_SIGNALED;
}
