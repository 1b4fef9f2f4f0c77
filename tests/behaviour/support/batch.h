/* Posting through ibv_wr_*. try_post() does so on any endpoint that has send_ops. */
#ifndef VB_TESTS_BATCH_H
#define VB_TESTS_BATCH_H

#include "work.h"

/* The sends, writes, reads and atomics that this type of QP has on the device. */
uint64_t usual_send_ops(enum ibv_qp_type type);
#define BUILT(type, ...) SETTINGS(type, .send_ops = usual_send_ops(type), __VA_ARGS__)

/* Starts a batch. */
struct ibv_qp_ex *start_batch(const struct endpoint *endpoint);
/* The builder, and a datagram's address or an SRQ's number, but no data. */
void build_header(const struct endpoint *endpoint, const struct work *work);
void build(const struct endpoint *endpoint, const struct work *work);
/* Returns the error of ibv_wr_complete(). */
int try_batch(const struct endpoint *endpoint, const struct work *works, size_t count);

#endif
