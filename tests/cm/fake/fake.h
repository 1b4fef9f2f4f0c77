/*
 * A kernel with InfiniBand adapters, faked at the descriptor: this program's own open() and write()
 * play /dev/infiniband/rdma_cm, and its ibv_get_device_list() gives devices that only take notes.
 */
#ifndef VB_TESTS_CM_FAKE_H
#define VB_TESTS_CM_FAKE_H

#include <infiniband/ib.h>

#include "librdmacm/ucma/abi.h"
#include "tests/cm/support.h"

#define FAKE_DEVICES 2
#define FAKE_GUID(index) htobe64(0x0002c90300000010 + (index))
#define FAKE_PORT 2
#define FAKE_PKEY 0x8001
#define FAKE_DLID 0x1234
#define FAKE_MLID 0xc003
#define FAKE_QKEY 0x0b1b
#define FAKE_PEER_QP 0x4242
#define FAKE_VENDOR 0x15b3
#define FAKE_OPTIONS 0x0f

struct fake_request {
	unsigned count;
	union {
		char bytes[512];
		struct rdma_ucm_create_id create;
		struct rdma_ucm_bind_ip bind_ip;
		struct rdma_ucm_bind bind;
		struct rdma_ucm_resolve_ip resolve_ip;
		struct rdma_ucm_resolve_addr resolve;
		struct rdma_ucm_resolve_route route;
		struct rdma_ucm_query query;
		struct rdma_ucm_init_qp_attr qp_attr;
		struct rdma_ucm_connect connect;
		struct rdma_ucm_accept accept;
		struct rdma_ucm_set_option option;
		struct rdma_ucm_join_ip_mcast join_ip;
		struct rdma_ucm_join_mcast join;
		struct rdma_ucm_get_event get_event;
	};
};

struct fake_kernel {
	/* Like Linux 3.10: short responses, and no command for AF_IB. */
	bool old;
	/* The device that ids are bound to. */
	unsigned device;
	/* What answers rdma_resolve_route() and rdma_connect(), if not success. */
	struct rdma_ucm_event_resp answer;
	/* The last of each command. */
	struct fake_request last[RDMA_USER_CM_CMD_JOIN_MCAST + 1];
	char option_value[2 * sizeof(struct ibv_path_data)];
};

struct fake_verbs {
	unsigned listed;
	unsigned opened[FAKE_DEVICES], closed[FAKE_DEVICES];
	bool unplugged[FAKE_DEVICES];
	/* By the state that was entered. */
	struct ibv_qp_attr attr[IBV_QPS_ERR + 1];
	int mask[IBV_QPS_ERR + 1];
	struct ibv_qp_init_attr_ex qp;
	struct ibv_srq_init_attr_ex srq;
	int cqs, attachments;
	uint16_t attached_lid;
	uint32_t ece_options;
};

extern struct fake_kernel fake_kernel;
extern struct fake_verbs fake_verbs;

#define LAST(command) (fake_kernel.last[RDMA_USER_CM_CMD_##command])

/* Queues an event for the id that was created last. A CONNECT_REQUEST gets a new id. */
void fake_event(struct rdma_ucm_event_resp event);
/* Queues one for the group that was joined last. */
void fake_group_event(enum rdma_cm_event_type type, int status);

#endif
