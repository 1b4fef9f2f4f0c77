/* Two QPs of the real engine, each on an RDMAP stream whose bytes the test moves. */
#pragma once

#include "providers/soft/iwarp/core/rdmap.h"
#include "tests/wire/bare/bare.h"

#define RIG_DEPTH 64
#define RIG_SGE 4
#define RIG_RIGHTS                                                                                 \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |               \
	 IBV_ACCESS_REMOTE_ATOMIC)

struct rig_end {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	struct ibv_qp *qp;
	struct rdmap rdmap;
	/* Once it has left the QP. */
	struct iovec farewell;
	/* The core is running, so it leaves a failed QP only afterwards. */
	bool busy;
	/* Memory may be protected, so each copy is tried first, as the kernel would. */
	bool careful;
	/* Optional: called when a read has stored its bytes, before the core knows. */
	void (*copied)(struct rig_end *end);
};

/* Makes the context and the PD, which last. */
void rig_open(struct rig_end *end);
void rig_connect(struct rig_end *end, const struct iwarp_terms *terms, uint32_t max_payload,
		 bool shared_receives);
void rig_disconnect(struct rig_end *end);

/* One write of at most `room` bytes, and one read of at most `size`. Both say how many moved. */
size_t rig_write(struct rig_end *end, uint8_t *to, size_t room);
size_t rig_read(struct rig_end *end, const uint8_t *from, size_t size);
/* No more will come. Harmless on an end that has ended. */
void rig_hang_up(struct rig_end *end);
void rig_stop_waiting(struct rig_end *end);
