/* A party's round on a QP that rdma_cm connects. */
#ifndef VB_TESTS_DEATHS_CONNECTION_H
#define VB_TESTS_DEATHS_CONNECTION_H

#include <rdma/rdma_cma.h>

#include "flow.h"

void round_by_cm(const struct party *party);

struct connection {
	struct rdma_event_channel *channel;
	struct rdma_cm_id *listener;
	struct rdma_cm_id *id;
	/* Open if it has a QP. */
	struct flow flow;
};

/* False if it failed with an excuse. */
bool connection_make(struct connection *connection, const struct party *party);

#endif
