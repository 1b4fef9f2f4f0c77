/* An open device and its RC QPs, for the benchmark programs. Any failure ends the process. */
#ifndef VB_BENCH_RC_H
#define VB_BENCH_RC_H

#include <infiniband/verbs.h>
#include <stdbool.h>

#define RC_DEPTH 16 /* of each queue */

struct rc_device {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq; /* of every QP */
	uint16_t lid;
};

void rc_require(bool succeeded);

struct ibv_context *rc_first_device(void);
void rc_open(struct rc_device *device, struct ibv_context *context, int completions);
/* Closes the context too. */
void rc_close(struct rc_device *device);

struct ibv_qp_init_attr rc_qp_attributes(const struct rc_device *device);
/* In the state INIT. */
struct ibv_qp *rc_create_qp(const struct rc_device *device);
void rc_connect_qp(struct ibv_qp *qp, uint16_t lid, uint32_t number);

/* Each is signalled, and carries the 8 bytes at `word`. */
void rc_post_receive(struct ibv_qp *qp, uint64_t id, uint64_t *word, const struct ibv_mr *mr);
void rc_post_send(struct ibv_qp *qp, uint64_t id, uint64_t *word, const struct ibv_mr *mr);

/* Whether there was a completion. It is a successful one. */
bool rc_poll(const struct rc_device *device, struct ibv_wc *wc);

#endif
