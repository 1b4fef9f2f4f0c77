/* What the device says about itself. */
#ifndef VB_SOFT_QUERY_H
#define VB_SOFT_QUERY_H

#include <infiniband/verbs.h>
#include <stdbool.h>

int soft_query_device(struct ibv_context *context, struct ibv_device_attr_ex *attr);
int soft_query_port(struct ibv_context *context, uint32_t port, struct ibv_port_attr *attr);
int soft_query_gid(struct ibv_context *context, uint32_t port, uint32_t index,
		   struct ibv_gid_entry *entry);
int soft_query_pkey(struct ibv_context *context, uint32_t port, uint32_t index, __be16 *pkey);
int soft_query_cycles(struct ibv_context *context, uint64_t *cycles);
uint32_t soft_query_data_order(struct ibv_qp *qp, enum ibv_wr_opcode opcode, bool device_only);

#endif
