/*
 * Where a device is known to behave otherwise than the tests ask. A test then asserts that device's
 * own behaviour instead, so an entry that no longer holds makes it fail. Where that behaviour is
 * undefined, or leaves the test without a subject, the test is skipped with the entry's reason.
 */
#ifndef VB_TESTS_DIFFERENCES_H
#define VB_TESTS_DIFFERENCES_H

#include "device.h"

enum difference {
	/* Completions */
	BAD_SOURCE_IS_FLUSHED,
	BAD_RECEIVE_IS_A_QP_ERROR,
	BAD_RKEY_STATUS_REACHES_THE_RECEIVE,
	SHORT_RESULT_IS_A_PROTECTION_ERROR,
	UNSEEN_FAILURE_FLUSHES_NO_LATER_RECEIVE,
	COMPLETIONS_OUTLIVE_THEIR_QP,
	SENDS_ARE_FREED_BEFORE_THE_POLL,
	SHORT_RESULT_IS_OVERRUN,
	SMALL_RECEIVES_IGNORE_THE_IOVA,
	AN_INVALIDATION_KEEPS_OLD_FLAGS,
	/* Events */
	NO_REJECTION_EVENTS,
	NO_COMM_EST,
	OVERRUN_IS_NOT_FATAL,
	SQ_DRAINED_COMES_UNASKED,
	FLUSHES_ARE_NOT_SOLICITED,
	ARMING_NEEDS_THE_LAST_EVENT_READ,
	/* States and attributes */
	NO_SQE,
	NO_RESET_WHILE_DRAINING,
	SOME_VALUES_ARE_UNCHECKED,
	ALTERNATE_PATHS_ARE_REFUSED,
	A_UC_PATH_CANNOT_CHANGE,
	SRQ_BUFFERS_BELONG_TO_THE_QP,
	TIMEOUT_IS_UNCHECKED,
	SGE_LIMIT_IS_NOT_ENFORCED,
	NO_INLINE_DATA,
	NO_CREATION_FLAGS,
	SRQ_QUERY_OVERSTATES,
	COMPLETIONS_OUTLIVE_AN_XRC_SRQ,
	AN_OPENED_QP_CANNOT_BE_DESTROYED,
	RESET_KEEPS_RECEIVES,
	/* Posting */
	NO_BUILDERS,
	A_BATCH_OVERWRITES_A_FULL_QUEUE,
	RECEIVES_IGNORE_THE_STATE,
	SENDS_IGNORE_THE_STATE,
	OPCODES_IGNORE_THE_QP_TYPE,
	LOCAL_FAULTS_ARE_REFUSED,
	EXCESS_SEND_SGES_GIVE_ENOMEM,
	EXCESS_RECEIVE_SGES_GIVE_ENOMEM,
	NEGATIVE_COUNTS_ARE_UNCHECKED,
	SRQ_REFUSALS_ARE_MINUS_ONE,
	ABSENT_RECEIVE_QUEUE_IS_UNCHECKED,
	AN_SGE_OF_2_GIB_IS_EMPTY,
	LISTS_ARE_POSTED_IN_PIECES,
	A_BAD_OPCODE_REFUSES_THE_LIST,
	LATE_RECEIVES_ARE_NOT_FLUSHED,
	/* Retries */
	SEVEN_RETRIES_NEVER_END,
	A_RETRIED_FENCE_HANGS,
	SQD_SUSPENDS_RETRIES,
	/* Datagrams */
	LONG_DATAGRAM_IS_DROPPED,
	SHORT_RECEIVE_DROPS_A_DATAGRAM,
	QKEY_IS_SENT_AS_GIVEN,
	THE_KERNEL_SEES_NO_AH,
	FLOW_LABEL_IS_NOT_MASKED,
	/* Networks */
	ANSWERS_NEED_THE_PEERS_PROCESSOR,
	POSTS_COPY_UNDER_GUARD,
	ONLY_RC_HAS_FLOW_CONTROL,
	READS_MAY_SEE_LATER_SENDS,
	READS_ARE_CHECKED_IN_PIECES,
	JOINING_NEEDS_A_RUNNING_PROCESS,
	/* iWARP */
	NO_ACKNOWLEDGEMENTS,
	NO_RETRIES,
	A_WAITING_SEND_HOLDS_UP_ANSWERS,
	NO_SEND_WITH_IMMEDIATE,
	NO_INFINIBAND_ATTRIBUTES,
	NO_ADDRESS_HANDLES,
	NO_RTR,
	NO_SQD,
	ENDS_FAIL_TOGETHER,
	REFUSALS_OVERTAKE_ANSWERS,
	WRITES_ARE_CHECKED_IN_PIECES,
	READS_MAY_SEE_LATER_WRITES,
	READ_DEPTHS_ARE_NEGOTIATED,
	DIFFERENCES
};

/* If so, it prints the entry once, which a failure's report then shows. */
bool device_differs(enum difference difference);
void skip_if_differs(enum difference difference);

/* A QP timeout that a test can wait for: 17 ms, or 67. */
uint8_t short_timeout(void);

/* How many receives an SRQ is sure to take, which was asked to hold `asked`. */
uint32_t srq_depth(struct ibv_srq *srq, uint32_t asked);

/* What a send or write completes with when its lkey, range or PD is wrong. */
enum ibv_wc_status bad_source_status(void);

/* What a send to an unusable receive gives at each end of an RC connection. */
struct receive_fault {
	enum ibv_wc_status sender, receiver;
};

struct receive_fault short_receive(void);
struct receive_fault inaccessible_receive(void);

#endif
