/* Two owners of one name or description would undo each other's work, so rdma-core's go first. */
#ifndef VB_BOOT_RDMA_CORE_H
#define VB_BOOT_RDMA_CORE_H

#include <stdbool.h>

#define BOOT_THEIR_NAMING "60-rdma-persistent-naming.rules"
#define BOOT_THEIR_DESCRIBING "rdma-ndd.service"

/*
 * Is the job rdma-core's? Whoever masked its file wanted the job left undone, so even then it
 * becomes ours only if our own setting was `chosen`.
 */
bool boot_rdma_core_names(bool chosen);
bool boot_rdma_core_describes(bool chosen);

#endif
