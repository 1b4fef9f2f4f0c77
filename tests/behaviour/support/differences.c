#define PEER_HELPER
#include "differences.h"

#include <stdatomic.h>
#include <stdio.h>

/* A device is in a family, and with rdma-core's library also in that family's STOCK(). */
enum family {
	RXE = 1 << 0,
	MLX4 = 1 << 1,
	MLX5 = 1 << 2,
	/* hfi1 and qib */
	RDMAVT = 1 << 3,
	SOFT_ROCE = 1 << 4,
	SOFT_IWARP = 1 << 5,
	MLX = MLX4 | MLX5
};

#define STOCK(families) ((families) << 8)

/*
 * Functions are those of Linux 6.12, and docs/rxe-differences.md says where rxe is right. The
 * adapters' entries were seen on tests/model, and those of STOCK() with rdma-core 44.
 */
static const struct entry {
	unsigned families;
	enum difference difference;
	const char *reason;
} entries[] = {
	{ RXE, BAD_SOURCE_IS_FLUSHED,
	  "rxe_requester() enters ERR first, which flushes the request and unacknowledged ones" },
	{ RXE, BAD_RECEIVE_IS_A_QP_ERROR,
	  "send_data_in() takes a short or inaccessible buffer for a malformed request" },
	{ RXE, BAD_RKEY_STATUS_REACHES_THE_RECEIVE,
	  "rxe_receiver() gives the receive the requester's status, REM_ACCESS_ERR" },
	{ RXE, SHORT_RESULT_IS_A_PROTECTION_ERROR,
	  "do_atomic() has one status for any failed copy" },
	{ RXE, UNSEEN_FAILURE_FLUSHES_NO_LATER_RECEIVE,
	  "receives have no doorbell, and the provider learns of ERR only from a completion" },
	{ RXE, COMPLETIONS_OUTLIVE_THEIR_QP,
	  "nothing cleans a CQ when a QP is reset or destroyed" },
	{ RXE, SENDS_ARE_FREED_BEFORE_THE_POLL,
	  "do_complete() frees a request's place as soon as it is acknowledged" },

	{ RXE, NO_REJECTION_EVENTS, "rxe_receiver() raises neither QP_ACCESS_ERR nor QP_REQ_ERR" },
	{ RXE, NO_COMM_EST, "rxe_receiver() does not raise COMM_EST" },
	{ RXE, OVERRUN_IS_NOT_FATAL,
	  "rxe_cq_post() raises CQ_ERR for each loss, and only a lost receive fails the QP" },
	{ RXE, SQ_DRAINED_COMES_UNASKED, "req_check_sq_drain_done() ignores en_sqd_async_notify" },
	{ RXE, FLUSHES_ARE_NOT_SOLICITED,
	  "rxe_cq_post() looks only at the packet's solicited bit" },

	{ RXE, NO_SQE, "rxe_qp_error() puts every type of QP in ERR" },
	{ RXE, NO_RESET_WHILE_DRAINING, "__qp_chk_state() lets a draining QP go only to ERR" },
	{ RXE, SOME_VALUES_ARE_UNCHECKED,
	  "rxe_qp_chk_attr() passes any pkey_index, and a path_mtu of 0" },
	{ RXE, ALTERNATE_PATHS_ARE_REFUSED,
	  "it advertises AUTO_PATH_MIG, but _ib_modify_qp() refuses an alternate path on RoCE" },
	{ RXE, A_UC_PATH_CANNOT_CHANGE,
	  "in SQD, uverbs' modify_qp() adds IBV_QP_PORT to IBV_QP_AV, and UC may not have that" },
	{ RXE, SRQ_BUFFERS_BELONG_TO_THE_QP, "send_data_in() checks keys against the QP's PD" },

	{ RXE, SEVEN_RETRIES_NEVER_END, "rxe_completer() does not count down a retry_cnt of 7" },
	{ RXE, A_RETRIED_FENCE_HANGS,
	  "on a retry, rxe_wqe_is_fenced() waits for the reads behind the request too" },
	{ RXE, SQD_SUSPENDS_RETRIES,
	  "req_retry() makes a request look unstarted, so SQD holds it" },

	{ RXE, LONG_DATAGRAM_IS_DROPPED, "rxe_requester() reports success, and sends nothing" },
	{ RXE, SHORT_RECEIVE_DROPS_A_DATAGRAM,
	  "rxe_resp_check_length() drops it, and the receive stays posted" },
	{ RXE, QKEY_IS_SENT_AS_GIVEN, "init_req_packet() ignores the high bit of remote_qkey" },

	{ MLX | RDMAVT, TIMEOUT_IS_UNCHECKED, "the driver passes a timeout of 32" },
	{ MLX, THE_KERNEL_SEES_NO_AH,
	  "on InfiniBand the provider makes an address handle by itself" },
	{ MLX, ARMING_NEEDS_THE_LAST_EVENT_READ,
	  "an arming carries the count of events read, and the adapter ignores a repeat" },
	{ MLX4 | RDMAVT, NO_BUILDERS, "the provider has no ibv_wr_* calls" },
	{ STOCK(MLX5), SGE_LIMIT_IS_NOT_ENFORCED, "a descriptor's size is the limit, not max_sge" },
	{ STOCK(MLX5), SMALL_RECEIVES_IGNORE_THE_IOVA,
	  "a small message comes in its completion, and the provider copies it to the SGE's "
	  "address" },

	{ RDMAVT, NO_INLINE_DATA, "rvt_create_qp() grants no inline data, whatever is asked" },
	{ RDMAVT, LOCAL_FAULTS_ARE_REFUSED,
	  "rvt_post_one_wr() checks keys, lengths and alignment, and refuses the request" },
	{ RDMAVT, SENDS_ARE_FREED_BEFORE_THE_POLL,
	  "rvt_qp_complete_swqe() frees a request's place as soon as it ends" },
	{ RDMAVT, COMPLETIONS_OUTLIVE_THEIR_QP,
	  "nothing cleans a CQ when a QP is reset or destroyed" },
	{ RDMAVT, UNSEEN_FAILURE_FLUSHES_NO_LATER_RECEIVE, "receives have no doorbell" },

	{ STOCK(MLX | RDMAVT), NEGATIVE_COUNTS_ARE_UNCHECKED,
	  "the provider passes a negative num_sge" },
	{ STOCK(MLX | RDMAVT), ABSENT_RECEIVE_QUEUE_IS_UNCHECKED,
	  "ibv_post_recv() does not look whether the QP has an SRQ" },
	{ STOCK(MLX4 | RDMAVT), RECEIVES_IGNORE_THE_STATE, "ibv_post_recv() succeeds in RESET" },
	{ STOCK(MLX), SENDS_IGNORE_THE_STATE, "ibv_post_send() does not look at the QP's state" },
	{ STOCK(MLX), OPCODES_IGNORE_THE_QP_TYPE,
	  "ibv_post_send() hands the adapter an opcode that the type of QP lacks" },
	{ STOCK(MLX), EXCESS_SEND_SGES_GIVE_ENOMEM,
	  "ibv_post_send() gives ENOMEM for too many SGEs" },
	{ STOCK(MLX), AN_SGE_OF_2_GIB_IS_EMPTY, "a length's top bit marks an inline segment" },
	{ STOCK(MLX4), EXCESS_RECEIVE_SGES_GIVE_ENOMEM,
	  "ibv_post_recv() gives ENOMEM for too many SGEs" },
	{ STOCK(MLX4), AN_INVALIDATION_KEEPS_OLD_FLAGS,
	  "IBV_WC_WITH_INV is added to whatever wc_flags held before the poll" },
	{ STOCK(MLX4), SRQ_REFUSALS_ARE_MINUS_ONE, "ibv_post_srq_recv() returns -1, not an errno" },
	{ STOCK(MLX4), FLOW_LABEL_IS_NOT_MASKED,
	  "a label's high bits spill into the class and the service level" },
	{ STOCK(MLX5), SHORT_RESULT_IS_OVERRUN,
	  "an atomic's SGE is given 8 bytes, whatever it has" },
	{ STOCK(MLX5), A_BATCH_OVERWRITES_A_FULL_QUEUE,
	  "a request that finds no place changes the last one that was posted" },
	{ STOCK(MLX5), SRQ_QUERY_OVERSTATES,
	  "ibv_query_srq() counts places that the provider keeps back" },
	{ STOCK(MLX5), AN_OPENED_QP_CANNOT_BE_DESTROYED,
	  "ibv_destroy_qp() crashes on one from ibv_open_qp()" },
	{ STOCK(MLX5), COMPLETIONS_OUTLIVE_AN_XRC_SRQ,
	  "they stay in the CQ, and a poll that meets one fails" },
	{ STOCK(RDMAVT), NO_CREATION_FLAGS, "ibv_create_qp_ex() takes no attribute but the PD" },
	{ STOCK(RDMAVT), RESET_KEEPS_RECEIVES, "the provider does not empty its ring at RESET" },
	{ STOCK(RDMAVT), LATE_RECEIVES_ARE_NOT_FLUSHED,
	  "the kernel is not told of a receive posted in ERR" },
	{ STOCK(RDMAVT), LISTS_ARE_POSTED_IN_PIECES,
	  "a long list takes several commands, between which places come free" },
	{ STOCK(RDMAVT), A_BAD_OPCODE_REFUSES_THE_LIST,
	  "ib_uverbs_post_send() reads every opcode before it posts any" },

	{ SOFT_ROCE, ANSWERS_NEED_THE_PEERS_PROCESSOR,
	  "over a network, a peer that is stopped or gets no processor is taken for lost" },
	{ SOFT_ROCE | SOFT_IWARP, POSTS_COPY_UNDER_GUARD,
	  "over a network, a page that faults fails its request, and raises no signal" },
	{ SOFT_ROCE, ONLY_RC_HAS_FLOW_CONTROL,
	  "nothing holds a UC or UD sender back, so what overflows the peer's socket is lost" },
	{ SOFT_ROCE, READS_MAY_SEE_LATER_SENDS,
	  "a read whose answer is lost is made again, and only a fence holds a send back for it" },
	{ SOFT_ROCE, READS_ARE_CHECKED_IN_PIECES,
	  "a long read is asked for a window at a time, so part may arrive before one is refused" },
	{ SOFT_ROCE, JOINING_NEEDS_A_RUNNING_PROCESS,
	  "a process's first QP gets the UDP port from another that has it, if there is one" },

	{ SOFT_IWARP, NO_ACKNOWLEDGEMENTS,
	  "iWARP has no acknowledgements: a send or write completes once TCP has it" },
	{ SOFT_IWARP, NO_RETRIES,
	  "iWARP has no RNR and no retries: a send waits 1 s at the receiver, and TCP does the "
	  "rest" },
	{ SOFT_IWARP, A_WAITING_SEND_HOLDS_UP_ANSWERS,
	  "requests and answers share one stream, so a send with no receive holds up both" },
	{ SOFT_IWARP, NO_SEND_WITH_IMMEDIATE, "iWARP has no send with immediate data" },
	{ SOFT_IWARP, NO_INFINIBAND_ATTRIBUTES,
	  "an iWARP QP has no path, sequence numbers or timers, and only rdma_cm connects it" },
	{ SOFT_IWARP, NO_ADDRESS_HANDLES, "iWARP has no address handles" },
	{ SOFT_IWARP, NO_RTR, "rdma_cm takes an iWARP QP straight from INIT to RTS" },
	{ SOFT_IWARP, NO_SQD, "on iWARP, SQD closes the connection" },
	{ SOFT_IWARP, ENDS_FAIL_TOGETHER,
	  "an iWARP QP that fails or leaves ends the connection, and so fails its peer" },
	{ SOFT_IWARP, REFUSALS_OVERTAKE_ANSWERS,
	  "a Terminate ends the stream at once, so unanswered reads are flushed ahead of it" },
	{ SOFT_IWARP, WRITES_ARE_CHECKED_IN_PIECES,
	  "DDP carries no total length, so a write's early segments may land before one is "
	  "refused" },
	{ SOFT_IWARP, READS_MAY_SEE_LATER_WRITES,
	  "a read's data is fetched when TCP has room for it, and only a fence waits for that" },
	{ SOFT_IWARP, READ_DEPTHS_ARE_NEGOTIATED,
	  "MPA lowers each end's read depth to what its peer accepts" },
};

static unsigned family(void)
{
	uint32_t part = device()->attr.vendor_part_id;

	if (device_is_software() && device()->port.link_layer == IBV_LINK_LAYER_ETHERNET)
		return device_is_iwarp() ? SOFT_IWARP : SOFT_ROCE;
	switch (device()->attr.vendor_id) {
	case 0xffffff:
		return RXE;
	case 0x02c9:
		/* From Connect-IB on, and BlueField. */
		return (part >= 0x1011 && part < 0x1100) || part >= 0xa2d2 ? MLX5 : MLX4;
	case 0x1175:
		return RDMAVT;
	default:
		return 0;
	}
}

static const char *reason_for(enum difference difference)
{
	unsigned families = family() | (library_is_ours() ? 0 : STOCK(family()));

	for (size_t i = 0; i < sizeof(entries) / sizeof(entries[0]); i++) {
		if ((entries[i].families & families) && entries[i].difference == difference)
			return entries[i].reason;
	}
	return NULL;
}

bool device_differs(enum difference difference)
{
	static atomic_bool printed[DIFFERENCES];
	const char *reason = reason_for(difference);

	if (reason && !atomic_exchange(&printed[difference], true))
		fprintf(stderr, "expecting a known difference: %s\n", reason);
	return reason;
}

void skip_if_differs(enum difference difference)
{
	const char *reason = reason_for(difference);

	if (reason)
		peer_skip("a known difference: %s", reason);
}

uint8_t short_timeout(void)
{
	return reason_for(ANSWERS_NEED_THE_PEERS_PROCESSOR) ? 14 : 12;
}

uint32_t srq_depth(struct ibv_srq *srq, uint32_t asked)
{
	struct ibv_srq_attr attr;

	expect_ok(ibv_query_srq(srq, &attr));
	assert_true(attr.max_wr >= asked);
	return device_differs(SRQ_QUERY_OVERSTATES) ? asked : attr.max_wr;
}

enum ibv_wc_status bad_source_status(void)
{
	return device_differs(BAD_SOURCE_IS_FLUSHED) ? IBV_WC_WR_FLUSH_ERR : IBV_WC_LOC_PROT_ERR;
}

struct receive_fault short_receive(void)
{
	if (device_differs(BAD_RECEIVE_IS_A_QP_ERROR))
		return (struct receive_fault){ IBV_WC_REM_OP_ERR, IBV_WC_LOC_QP_OP_ERR };
	return (struct receive_fault){ IBV_WC_REM_INV_REQ_ERR, IBV_WC_LOC_LEN_ERR };
}

struct receive_fault inaccessible_receive(void)
{
	if (device_differs(BAD_RECEIVE_IS_A_QP_ERROR))
		return (struct receive_fault){ IBV_WC_REM_OP_ERR, IBV_WC_LOC_QP_OP_ERR };
	return (struct receive_fault){ IBV_WC_REM_OP_ERR, IBV_WC_LOC_PROT_ERR };
}
