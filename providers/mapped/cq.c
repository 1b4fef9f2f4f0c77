/* The life of a CQ, and what its polls need besides a decoder. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "providers/mapped/objects.h"

int mapped_cq_create_offering(uint64_t wc_flags, struct ibv_context *context,
			      const struct ibv_cq_init_attr_ex *attr, const struct vb_udata *udata,
			      size_t size, struct mapped_cq **created)
{
	uint64_t missing = attr->wc_flags & ~(wc_flags | IBV_WC_STANDARD_FLAGS);
	struct mapped_cq *cq;
	int error;

	if (missing)
		return vb_fail(EOPNOTSUPP,
			       "ibv_create_cq_ex: wc_flags has 0x%" PRIx64
			       "; the completions of %s have only IBV_WC_STANDARD_FLAGS%s",
			       missing, context->device->name, wc_flags ? " and a timestamp" : "");
	error = mapped_allocate("ibv_create_cq", size, (void **)&cq);
	if (error)
		return error;
	error = vb_uverbs_create_cq(context, attr, &cq->uverbs, udata);
	if (error) {
		free(cq);
		return error;
	}
	*created = cq;
	return 0;
}

int mapped_cq_destroy(struct ibv_cq *ibv)
{
	struct mapped_cq *cq = mapped_cq_of(ibv);
	int error = vb_uverbs_destroy_cq(&cq->uverbs);

	if (error)
		return error;
	mapped_ring_unmap(&cq->ring);
	free(cq);
	return 0;
}

void mapped_explain_failure(const struct ibv_wc *wc, const char *cause)
{
	char later[VB_SENTENCE_MAX];

	vb_explain_wc(wc, cause);
	snprintf(later, sizeof(later), "the request with wr_id 0x%" PRIx64 " failed with \"%s\"",
		 wc->wr_id, ibv_wc_status_str(wc->status));
	vb_explain_flush(wc->qp_num, later);
}

void mapped_cq_note_error(struct mapped_cq *cq, const struct ibv_wc *wc)
{
	char cause[VB_SENTENCE_MAX];
	bool described = mapped_context_suspect(cq->uverbs.ibv.context, wc, cause);

	if (wc->status != IBV_WC_WR_FLUSH_ERR)
		mapped_explain_failure(wc, described ? cause : NULL);
}

#define READER(type, field)                                                                        \
	static type read_##field(struct ibv_cq_ex *cq)                                             \
	{                                                                                          \
		return mapped_cq_of(cq)->current->field;                                           \
	}

READER(enum ibv_wc_opcode, opcode)
READER(uint32_t, vendor_err)
READER(uint32_t, byte_len)
READER(__be32, imm_data)
READER(uint32_t, qp_num)
READER(uint32_t, src_qp)
READER(uint32_t, slid)
READER(uint8_t, sl)
READER(uint8_t, dlid_path_bits)

void mapped_cq_offer_readers(struct ibv_cq_ex *cq)
{
	cq->read_opcode = read_opcode;
	cq->read_vendor_err = read_vendor_err;
	cq->read_byte_len = read_byte_len;
	cq->read_imm_data = read_imm_data;
	cq->read_qp_num = read_qp_num;
	cq->read_src_qp = read_src_qp;
	cq->read_slid = read_slid;
	cq->read_sl = read_sl;
	cq->read_dlid_path_bits = read_dlid_path_bits;
}
