/* The real engine and RoCE transports on hosts whose packets and clocks the caller moves. */
#pragma once

#include "providers/soft/roce/core/transport.h"
#include "tests/wire/bare/bare.h"

#define RIG_DEPTH 32U
#define RIG_SGE 2U
#define RIG_INLINE 128U
#define RIG_QPS 16U
#define RIG_QKEY 0x1234U
#define RIG_REMOTE_RIGHTS                                                                          \
	(IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC |             \
	 IBV_ACCESS_FLUSH_GLOBAL)
#define RIG_RIGHTS (RIG_REMOTE_RIGHTS | IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND)

struct rig_host {
	struct soft_device device;
	struct roce_port port;
	struct soft_timers timers;
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct soft_qp *qps[RIG_QPS];
	uint64_t now;
	/* The socket takes nothing. */
	bool full;
	/* The core has asked for rig_serve(). */
	bool woken;
	/* Packets since the last flush. */
	uint32_t unflushed;
	uint32_t offered_size, offered_count;
	uint8_t outbox[16 * ROCE_MAX_PACKET];
};

/* Copies to and from registered memory fail, as if it were unmapped. */
extern bool rig_faulting;

/* The program supplies it. The packets of one flush are counted from 0. */
void rig_emit(struct rig_host *host, const uint8_t *bytes, uint32_t size, uint32_t index);

/* Host N has the address 192.0.2.N. It must have no QP left from an earlier start. */
void rig_start(struct rig_host *host, uint8_t number, uint32_t window);

/* With one CQ of its own for both queues. */
struct ibv_qp *rig_create_qp(struct rig_host *host, enum ibv_qp_type type);
void rig_destroy_qp(struct ibv_qp *qp);
struct ibv_ah_attr rig_address(const struct rig_host *host);
/* What rig_connect() needs, but for dest_qp_num. */
struct ibv_qp_attr rig_attributes(const struct rig_host *peer);
/* From RESET to RTS. */
void rig_connect(struct ibv_qp *qp, struct ibv_qp_attr attr);

/* Hands the packets to their QPs, in runs as long as can be. */
void rig_deliver(struct rig_host *host, const union ibv_gid *source,
		 const struct roce_packet *packets, uint32_t count);
/* Sends what is due, and runs the timers. */
void rig_serve(struct rig_host *host, bool hold);
