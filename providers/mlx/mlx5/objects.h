/* The provider's objects. libmlx5 reads them too, and does not link to the provider. */
#ifndef VB_MLX5_OBJECTS_H
#define VB_MLX5_OBJECTS_H

#include <infiniband/mlx5dv.h>
#include <rdma/mlx5-abi.h>

#include "providers/mapped/objects.h"
#include "providers/mlx/common/buffer.h"
#include "providers/mlx/common/records.h"
#include "providers/mlx/common/table.h"
#include "providers/mlx/mlx5/hardware.h"

/* A send register. Its two halves are used in turn. */
struct mlx5_doorbell {
	/* Taken only if `locked`; covers `turn` and the register. */
	struct vb_spinlock lock;
	bool locked;
	/* `turn` is 0 or `half`. A descriptor of up to `half` bytes is written whole: BlueFlame. */
	uint32_t turn, half;
	/* NULL until its page is mapped. */
	char *reg;
	/* Under the context's mutex. */
	uint32_t uar, users;
} VB_ALIGNED(VB_CACHE_LINE);

struct mlx5_context;

/* Zeroed memory for the adapter: our own, or else a program's, to go back to `source`. */
struct mlx5_buffer {
	struct mlx_buffer memory;
	struct mlx5dv_ctx_allocators source;
};

/* The user indexes below `count` are taken, but for a stack of those given back. */
struct mlx5_indexes {
	uint32_t *vacant;
	uint32_t count, vacancies, room;
};

/* What mlx5dv_create_cq() and mlx5dv_create_qp() add to the call that they make. */
struct mlx5_options {
	/* 0 for the context's. */
	uint32_t cqe_size;
	bool pad_cqes, never_scatter, always_scatter;
	/* Of MLX5_QP_FLAG_, among them the type of a DC QP. */
	uint32_t qp_flags;
	uint64_t dc_key;
};

/* All that libmlx5 calls. */
struct mlx5_direct_ops {
	/* The calling thread's. */
	struct mlx5_options *(*options)(void);
	int (*read_clock)(const char *call, struct mlx5_context *context,
			  struct mlx5_ib_clock_info *clock);
	int (*describe)(struct mlx5_context *context, struct mlx5dv_context *attr);
	int (*query_port)(struct mlx5_context *context, uint32_t port, struct mlx5dv_port *info);
};

struct mlx5_context {
	struct vb_uverbs_context uverbs;
	struct mlx5_ib_alloc_ucontext_resp limits;
	const struct mlx5_direct_ops *direct;
	struct mlx_records records;
	/* From the environment. */
	bool locked, blueflame, scatter;
	uint32_t cqe_size;
	/* Of enum mlx5_link, or 0 until asked for. */
	_Atomic uint8_t links[UINT8_MAX + 1];
	/* Whether `regions` has ever held anything: see mr.c. */
	_Atomic bool translates;
	struct mlx_table regions;

	/* Covers changes to all that follows, and the counts of domains' users. */
	pthread_mutex_t mutex;
	/* The first takes no descriptors. After the `pooled` ones come those of thread domains. */
	struct mlx5_doorbell *doorbells;
	uint32_t doorbell_count, pooled;
	/* The first's page, through which CQs are armed. */
	void *arm_page;
	const struct mlx5_ib_clock_info *clock;
	void *counter_page;
	struct mlx5dv_ctx_allocators allocators;
	struct mlx5_indexes indexes;
	/* By key: see table.c. A poll reads it without the mutex. */
	struct mlx_table qps;
};

enum mlx5_link {
	MLX5_LINK_INFINIBAND = 1,
	MLX5_LINK_INFINIBAND_GLOBAL,
	MLX5_LINK_ETHERNET,
};

struct mlx5_td {
	struct ibv_td ibv;
	struct mlx5_doorbell *doorbell;
	/* Parent domains. */
	uint32_t users;
};

struct mlx5_pd {
	struct ibv_pd ibv;
	/* An imported PD has none. */
	uint32_t number;
	bool has_number;
	/* Parent domains made from it, and whatever is made in a parent domain. */
	uint32_t users;
	/* Only a parent domain has these. */
	struct mlx5_pd *base;
	struct mlx5_td *td;
};

struct mlx5_ah {
	struct ibv_ah ibv;
	struct mlx5_address address;
	bool in_kernel;
};

/* Of base.ring it uses the lock, mask and stride; `slots` is the first struct mlx5_cqe. */
struct mlx5_cq {
	struct mapped_cq base;
	uint32_t consumed;
	/* The ring has 2 to this power of slots. */
	uint32_t order;
	bool locked;
	union mlx5_record *record;
	struct mlx_table *qps;
	/* Where a completion has its QP's key. */
	size_t key_offset;
	/* The XRC SRQs that complete here. */
	struct mlx5_srq *srqs;
	/* Under the cursor of ibv_start_poll(). */
	struct ibv_wc wc;
	__be64 timestamp;
	struct mlx5_buffer buffer, record_buffer;
	uint32_t number;
	/* Or NULL. */
	struct ibv_pd *parent_domain;
	/* The program reads the ring itself, so we do not know how far it has come. */
	bool exposed;
};

/* base.queue.ring.next is the entry to fill next, and `last` ends the list of free ones. */
struct mlx5_srq {
	struct mapped_srq base;
	uint32_t last;
	uint32_t posted;
	bool locked;
	uint64_t *ids;
	union mlx5_record *record;
	struct mlx5_buffer buffer, record_buffer;
	uint32_t number;
	/* For XRC: its user index, what its completions call it, its CQ, and the next there. */
	uint32_t index, key;
	struct mlx5_cq *cq;
	struct mlx5_srq *next;
};

/* What a completion needs to know of a request, kept at the index of its first block. */
struct mlx5_request {
	uint64_t id;
	/* Its place among all of the QP's requests, counting from 1. */
	uint32_t ordinal;
	enum ibv_wc_opcode opcode;
};

/* Where a request starts. */
struct mlx5_position {
	/* Of blocks. */
	uint32_t counter;
	/* The request before it changes a key, which it must wait for. */
	uint32_t follows_key;
};

/* The request being built. It may run past the ring's end, into room that is left there. */
struct mlx5_draft {
	struct mlx5_control *control;
	/* Where its data starts, and how many units come before that. */
	void *data;
	uint32_t header;
	/* In the batch, counting from 1. */
	uint32_t place;
	struct mlx5_position at;
	/* The request before it. */
	struct mlx5_control *previous;
};

enum mlx5_transport {
	MLX5_RC,
	MLX5_UC,
	MLX5_UD,
	MLX5_DC_INITIATOR,
	MLX5_DC_TARGET,
	MLX5_XRC_TARGET,
	/* These two have a segment of their own after the control segment. */
	MLX5_XRC_INITIATOR,
	MLX5_RAW_PACKET,
};

/* What a receive's completion tells of where it came from. */
enum mlx5_origin {
	MLX5_FROM_INFINIBAND,
	MLX5_FROM_ROCE,
	MLX5_FROM_ETHERNET,
};

/* An XRC_RECV QP and a DC target have no rings, record or doorbell. */
struct mlx5_qp {
	struct mapped_qp base;
	uint64_t *receive_ids;
	union mlx5_record *record;
	/* In the record, or `receives_held` while the adapter must not see them. */
	__be32 *receive_count, receives_held;
	bool locked;
	enum mlx5_origin origin;

	struct mlx5_draft draft VB_ALIGNED(VB_CACHE_LINE);
	struct mlx5_request *requests;
	struct mlx5_doorbell *doorbell;
	char *send_end;
	struct mlx5_position next;
	uint32_t sends_posted;
	/* The units that every transfer starts with: control, and then any that `transport` has. */
	uint32_t transport_units;
	enum mlx5_transport transport;
	/* How much of a raw packet goes in its struct mlx5_frame. */
	uint32_t frame_header;
	/* The IBV_WR_ values below this may take the short way: see put_plain(). */
	uint32_t plain_opcodes;
	__be32 control_qp_num;
	/* A control segment's flags by `follows_key`, then by fence, signaled and solicited. */
	__be32 control_flags[2][8];

	/* Written under a CQ's lock, and read by posts. */
	_Atomic uint32_t sends_done VB_ALIGNED(VB_CACHE_LINE);
	_Atomic uint32_t receives_done;

	struct mlx5_buffer buffer, record_buffer;
	struct mlx5dv_qp_ex direct;
	/* Its user index, and what its completions call it. */
	uint32_t index, key;
	/* The kernel has destroyed it, and has given its number to another. */
	_Atomic bool superseded;
};

#define mlx5_context_of(ibv) vb_container_of(ibv, struct mlx5_context, uverbs.base.verbs.context)
#define mlx5_pd_of(pd) vb_container_of(pd, struct mlx5_pd, ibv)
#define mlx5_ah_of(ah) vb_container_of(ah, struct mlx5_ah, ibv)
#define mlx5_cq_of(cq) vb_container_of(cq, struct mlx5_cq, base.uverbs.ibv)
#define mlx5_qp_of(qp) vb_container_of(qp, struct mlx5_qp, base.uverbs.ibv)
#define mlx5_qp_of_direct(ex) vb_container_of(ex, struct mlx5_qp, direct)
#define mlx5_srq_of(srq) vb_container_of(srq, struct mlx5_srq, base.uverbs.ibv)

#endif
