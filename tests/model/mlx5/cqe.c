/* Encodes completions, as hw/mlx5/cq.c decodes them. */
#include "../mlx_syndromes.h"
#include "adapter.h"

static bool fits(const struct cq *cq, uint32_t length)
{
	return length && length <= ((const struct adapter_cq *)cq->own)->stride / 2;
}

bool mlx5_takes_payload(struct qp *qp, struct cq *cq, uint32_t length)
{
	return ((const struct adapter_qp *)qp->own)->scatters_receives && fits(cq, length);
}

static void put_payload(struct wide_cqe *entry, const uint8_t *payload, uint32_t length)
{
	bool small = length <= sizeof(entry->cqe.payload);

	memcpy(small ? entry->cqe.payload : entry->payload, payload, length);
	entry->cqe.kind |= small ? CQE_PAYLOAD_32 : CQE_PAYLOAD_64;
}

/*
 * Hardware puts a short response in the completion instead of the buffer. The transport has filled
 * the buffer, so this moves the bytes out again and leaves their complement, for the poll to mend.
 */
static void scatter_response(struct cq *cq, const struct qp *qp, const struct wqe *wqe,
			     struct wide_cqe *entry)
{
	uint8_t payload[sizeof(entry->payload)], spoiled[sizeof(payload)];
	struct request request;
	uint64_t total = 0;
	uint32_t length = 0;

	wqe_decode(qp, wqe, &request, false);
	for (uint32_t i = 0; i < request.count; i++)
		total += request.list[i].length;
	if (total > sizeof(payload) || !fits(cq, total))
		return;
	for (uint32_t i = 0; i < request.count; i++) {
		const struct ibv_sge *element = &request.list[i];
		const struct key *key = key_find(element->lkey);
		uint64_t address = key ? key->address + element->addr - key->iova : element->addr;

		if (!memory_read(qp->context, address, payload + length, element->length))
			return;
		for (uint32_t j = 0; j < element->length; j++)
			spoiled[j] = ~payload[length++];
		memory_write(qp->context, address, spoiled, element->length);
	}
	put_payload(entry, payload, length);
}

static void encode_request(struct cq *cq, const struct completion *completion,
			   struct wide_cqe *entry)
{
	struct adapter_qp *own = completion->qp->own;
	const struct wqe *wqe = send_queue_complete(&own->send, completion->cookie);
	uint32_t opcode = be64toh(wqe->words[0]) >> 32 & 0xff;
	struct cqe *cqe = &entry->cqe;

	cqe->opcode_qp |= htobe32(opcode << 24);
	cqe->index = htobe16(wqe->index);
	if (completion->wc.status) {
		cqe->kind = CQE_REQUEST_ERROR << 4;
		return;
	}
	cqe->kind = CQE_REQUEST << 4;
	if (opcode == WQE_READ || opcode == WQE_COMPARE_SWAP || opcode == WQE_FETCH_ADD) {
		cqe->length = htobe32(completion->wc.byte_len);
		if (own->scatters_responses)
			scatter_response(cq, completion->qp, wqe, entry);
	}
}

static void encode_receive(const struct completion *completion, struct wide_cqe *entry)
{
	const struct ibv_wc *wc = &completion->wc;
	struct cqe *cqe = &entry->cqe;
	static const uint8_t headers[] = { [HEADER_GRH] = 0, [HEADER_IPV6] = 1, [HEADER_IPV4] = 2 };
	uint32_t level = port_is_ethernet() ? headers[completion->header] : wc->sl & 0xf;
	enum cqe_opcode opcode = CQE_SEND;

	cqe->index = htobe16(completion->cookie);
	if (wc->status) {
		cqe->kind = CQE_RECEIVE_ERROR << 4;
		return;
	}
	if (wc->wc_flags & IBV_WC_WITH_IMM) {
		opcode = wc->opcode == IBV_WC_RECV ? CQE_SEND_IMMEDIATE : CQE_WRITE_IMMEDIATE;
		cqe->immediate = wc->imm_data;
	} else if (wc->wc_flags & IBV_WC_WITH_INV) {
		opcode = CQE_SEND_INVALIDATE;
		cqe->immediate = htobe32(wc->invalidated_rkey);
	}
	cqe->kind = opcode << 4 | (completion->solicited ? CQE_SOLICITED : 0);
	cqe->length = htobe32(wc->byte_len);
	cqe->path_bits = wc->dlid_path_bits;
	cqe->source_lid = htobe16(wc->slid);
	cqe->source = htobe32((wc->wc_flags & IBV_WC_GRH ? CQE_HAS_GRH : 0) | level << 24 |
			      (wc->src_qp & MASK_24));
	/* A long enough payload covers the source's fields. */
	if (completion->payload)
		put_payload(entry, completion->payload, wc->byte_len);
}

static uint32_t queue_name(const struct cq *cq, const struct completion *completion)
{
	const struct srq *srq = completion->srq;

	if (!((const struct adapter_context *)cq->context->own)->cqe_version)
		return srq ? srq->number : 0;
	if (srq && srq->type == IBV_SRQT_XRC)
		return ((const struct adapter_srq *)srq->own)->user_index;
	return ((const struct adapter_qp *)completion->qp->own)->user_index;
}

bool mlx5_complete(struct cq *cq, const struct completion *completion)
{
	enum ibv_wc_status status = completion->wc.status;
	struct wide_cqe entry = { 0 };

	if (!cq_has_room(cq->own))
		return false;
	entry.cqe.queue = htobe32(queue_name(cq, completion));
	entry.cqe.opcode_qp = htobe32(completion->qp->number);
	if (completion->is_receive)
		encode_receive(completion, &entry);
	else
		encode_request(cq, completion, &entry);
	if (status) {
		entry.cqe.syndrome = syndrome_of(status);
		entry.cqe.vendor_syndrome = completion->wc.vendor_err;
	} else {
		clock_tick();
		entry.cqe.timestamp = htobe64(now_ns());
	}
	cq_push(cq->own, &entry, status || (completion->is_receive && completion->solicited));
	return true;
}
