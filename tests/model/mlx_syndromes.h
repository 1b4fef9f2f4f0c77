/* Why a completion failed, as both mlx adapters tell it. 0xff is one that no driver knows. */
#ifndef VB_TESTS_MODEL_MLX_SYNDROMES_H
#define VB_TESTS_MODEL_MLX_SYNDROMES_H

#include <infiniband/verbs.h>

static inline uint8_t syndrome_of(enum ibv_wc_status status)
{
	static const uint8_t syndromes[] = {
		[IBV_WC_LOC_LEN_ERR] = 0x01,	[IBV_WC_LOC_QP_OP_ERR] = 0x02,
		[IBV_WC_LOC_PROT_ERR] = 0x04,	[IBV_WC_WR_FLUSH_ERR] = 0x05,
		[IBV_WC_MW_BIND_ERR] = 0x06,	[IBV_WC_BAD_RESP_ERR] = 0x10,
		[IBV_WC_LOC_ACCESS_ERR] = 0x11, [IBV_WC_REM_INV_REQ_ERR] = 0x12,
		[IBV_WC_REM_ACCESS_ERR] = 0x13, [IBV_WC_REM_OP_ERR] = 0x14,
		[IBV_WC_RETRY_EXC_ERR] = 0x15,	[IBV_WC_RNR_RETRY_EXC_ERR] = 0x16,
		[IBV_WC_REM_ABORT_ERR] = 0x22,
	};

	return status < sizeof(syndromes) && syndromes[status] ? syndromes[status] : 0xff;
}

#endif
