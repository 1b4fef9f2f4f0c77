/* Connects an endpoint through rdma_cm, which is the only way on iWARP. Its QP must be in INIT. */
#ifndef VB_TESTS_MANAGER_H
#define VB_TESTS_MANAGER_H

#include "endpoint.h"

/* That rank calls it too. */
void manager_connect(struct endpoint *endpoint, int rank);
void manager_connect_locally(struct endpoint *one, struct endpoint *other);
/* Destroys what its latest connection has left, if anything, sooner than the test's end would. */
void manager_release(struct endpoint *endpoint);

#endif
