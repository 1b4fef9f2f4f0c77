/* What a software device advertises and enforces. None exceeds a ConnectX's. */
#ifndef VB_SOFT_CAPACITY_H
#define VB_SOFT_CAPACITY_H

#define SOFT_MAX_QP (1U << 17)
/* Regions and windows together. */
#define SOFT_MAX_MR ((1U << 18) - 1)
#define SOFT_MAX_DM (256U * 1024)
#define SOFT_MAX_CQ (1U << 20)
#define SOFT_MAX_SRQ (1U << 20)
#define SOFT_MAX_XRCD (1U << 16)
/* Of all processes together. */
#define SOFT_MAX_XRC_TARGETS (1U << 16)
#define SOFT_MAX_PD (1U << 20)
#define SOFT_MAX_COMP_CNTR (1U << 20)
#define SOFT_MAX_AH (1U << 24)
#define SOFT_MAX_WR (1U << 15)
#define SOFT_MAX_CQE ((1U << 22) - 1)
#define SOFT_MAX_SGE 30U
#define SOFT_MAX_INLINE 512U
#define SOFT_MAX_MESSAGE (1U << 31)
#define SOFT_MAX_RD_ATOMIC 16U
/* As many as rxe takes: perftest asks its own QP for the number that the peer offers. */
#define SOFT_ROCE_RD_ATOMIC 128U
/* Multicast: the groups that a process is in, and its QPs in one. */
#define SOFT_MAX_GROUPS 4096U
#define SOFT_MAX_GROUP_QPS 240U
#define SOFT_COMP_VECTORS 16

/* The GID table of a RoCE port. Other ports have one entry. */
#define SOFT_MAX_GIDS 64U

/* The one port and its one partition. */
#define SOFT_PORT 1U
#define SOFT_PKEY 0xffff

#endif
