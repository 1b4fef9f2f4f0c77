/* What MPA's exchange settles for a connection, and the ways in which one ends. */
#ifndef VB_SOFT_IWARP_TERMS_H
#define VB_SOFT_IWARP_TERMS_H

#include <infiniband/verbs.h>
#include <stdbool.h>

/* The opcodes that RDMAP can carry or that stay local. It has no send with immediate data. */
#define IWARP_OPCODES                                                                              \
	(1U << IBV_WR_SEND | 1U << IBV_WR_SEND_WITH_INV | 1U << IBV_WR_RDMA_WRITE |                \
	 1U << IBV_WR_RDMA_WRITE_WITH_IMM | 1U << IBV_WR_RDMA_READ |                               \
	 1U << IBV_WR_ATOMIC_CMP_AND_SWP | 1U << IBV_WR_ATOMIC_FETCH_AND_ADD |                     \
	 1U << IBV_WR_BIND_MW | 1U << IBV_WR_LOCAL_INV)

/* The most reads and atomics that may be outstanding in one direction. */
#define IWARP_MAX_READS 128U

/* RFC 6581: the empty message by which the initiator says that it is ready to receive. */
enum iwarp_rtr {
	IWARP_RTR_NONE,
	IWARP_RTR_SEND,
	IWARP_RTR_WRITE,
	IWARP_RTR_READ,
};

struct iwarp_terms {
	/* This end sent the MPA request. */
	bool initiator;
	bool crc;
	enum iwarp_rtr rtr;
	/* The peer's reads that this end takes at once, and its own. An RTR needs neither. */
	uint16_t ird;
	uint16_t ord;
};

enum iwarp_end {
	/* Either end closed it in order. */
	IWARP_END_CLOSED,
	/* Either end found a fault, and sent Terminate if it could. */
	IWARP_END_TERMINATED,
	/* TCP failed, or was closed in the middle of an FPDU. */
	IWARP_END_LOST,
};

#endif
