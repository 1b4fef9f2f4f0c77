/* What tests on a real kernel share. They run as root, in a guest that is thrown away. */
#ifndef VB_TESTS_CM_KERNEL_SYSTEM_H
#define VB_TESTS_CM_KERNEL_SYSTEM_H

#include "tests/cm/support.h"

#define NODE "/dev/infiniband/rdma_cm"
#define UVERBS "/dev/infiniband/uverbs"
#define NOBODY 65534

/* One of the variables in which the runner describes the device that owns `host`. */
const char *setting(const char *name);
/* Runs a shell command, which sees those variables too, and must succeed. */
void administer(const char *command);
/* The same in the background; the result goes to peer_join(). */
pid_t start_administering(const char *command);

const char *device_of(struct rdma_cm_id *id);
/* How many of this process's descriptors are for a file whose path starts so. */
int descriptors_for(const char *prefix);
/* Hides every file in `directory` from this process alone. */
void hide(const char *directory);

#endif
