/*
 * The private interface between the verbs core and a provider.
 *
 * A provider allocates each object, with the public structure inside it, and sets what only it
 * knows: handles, keys, numbers and real capacities. The core checks what is wrong on any device
 * (NULL pointers, objects of different contexts, undefined flags), translates old entry points to
 * the newest form, and fills in the other public fields after the provider returns.
 *
 * An op returns 0 or a positive errno, which it has explained with vb_fail(). An op left NULL
 * gives EOPNOTSUPP.
 */
#ifndef VB_LIBIBVERBS_PROVIDER_H
#define VB_LIBIBVERBS_PROVIDER_H

#include <infiniband/verbs.h>
#include <stdbool.h>

#include "common/compiler.h"
#include "libibverbs/explain.h"

/* Raised with every change to this interface. The core refuses a provider built for another. */
#define VB_PROVIDER_ABI 6

struct vb_cm_ops;
struct vb_context;
struct vb_device;
struct vb_driver;

struct vb_device_ops {
	/* Allocates a zeroed context, and sets its async_fd, cmd_fd and num_comp_vectors. */
	int (*open)(struct vb_device *device, struct vb_context **context);
	/* Ends whatever objects the context still has, then frees it. */
	void (*close)(struct vb_context *context);
	/* Query ops get zeroed structures of the newest size. */
	int (*query)(struct ibv_context *context, struct ibv_device_attr_ex *attr);
	int (*query_port)(struct ibv_context *context, uint32_t port, struct ibv_port_attr *attr);
	/* A gap in the table gives ENODATA, which needs no explanation. */
	int (*query_gid)(struct ibv_context *context, uint32_t port, uint32_t index,
			 struct ibv_gid_entry *entry);
	int (*query_pkey)(struct ibv_context *context, uint32_t port, uint32_t index, __be16 *pkey);
	/* The counter that completions take their timestamps from. */
	int (*read_cycles)(struct ibv_context *context, uint64_t *cycles);
	/* Blocks unless async_fd is non-blocking. EAGAIN and EINTR need no explanation. */
	int (*get_async_event)(struct ibv_context *context, struct ibv_async_event *event);
};

struct vb_pd_ops {
	int (*alloc)(struct ibv_context *context, struct ibv_pd **pd);
	int (*dealloc)(struct ibv_pd *pd);
	int (*import)(struct ibv_context *context, uint32_t handle, struct ibv_pd **pd);
	/* Frees this process's view of the object, and leaves the object. */
	int (*unimport)(struct ibv_pd *pd);
	/* Another view of attr->pd, with the same handle. It ends with dealloc. */
	int (*alloc_parent)(const struct ibv_parent_domain_init_attr *attr, struct ibv_pd **pd);
};

struct vb_td_ops {
	int (*alloc)(struct ibv_context *context, struct ibv_td **td);
	int (*dealloc)(struct ibv_td *td);
};

struct vb_pages {
	void *start;
	/* Called before the core unmaps them, perhaps after their context has closed. */
	void (*release)(void *owner, void *start);
	void *owner;
};

struct vb_mr_ops {
	/*
	 * `attr` always has an iova, and either an address or a dma-buf
	 * descriptor. Neither range wraps, and remote writes come with IBV_ACCESS_LOCAL_WRITE.
	 */
	int (*reg)(struct ibv_pd *pd, const struct ibv_mr_init_attr *attr, struct ibv_mr **mr);
	/*
	 * `change` has IBV_REREG_MR_ flags. `attr` has the range to be, and the access if that
	 * changes. A failure that is not the caller's mistake replaces `*verdict`.
	 */
	int (*rereg)(struct ibv_mr *mr, int change, struct ibv_pd *pd,
		     const struct ibv_mr_init_attr *attr, enum ibv_rereg_mr_err_code *verdict);
	int (*alloc_null)(struct ibv_pd *pd, struct ibv_mr **mr);
	int (*dereg)(struct ibv_mr *mr);
	int (*advise)(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, uint32_t flags,
		      const struct ibv_sge *list, uint32_t count);
	/* Sets the length too. */
	int (*import)(struct ibv_pd *pd, uint32_t handle, struct ibv_mr **mr);
	int (*unimport)(struct ibv_mr *mr);
	/* Zeroed pages that suit the device better than private ones. False if it has none. */
	bool (*alloc_pages)(struct ibv_context *context, size_t size, struct vb_pages *pages);
};

struct vb_mw_ops {
	int (*alloc)(struct ibv_pd *pd, enum ibv_mw_type type, struct ibv_mw **mw);
	int (*dealloc)(struct ibv_mw *mw);
};

struct vb_dm_ops {
	/* Sets the two copy functions. */
	int (*alloc)(struct ibv_context *context, const struct ibv_alloc_dm_attr *attr,
		     struct ibv_dm **dm);
	/* The region is zero-based, and ends with mr.dereg. */
	int (*reg)(struct ibv_pd *pd, struct ibv_dm *dm, uint64_t offset, size_t length,
		   unsigned int access, struct ibv_mr **mr);
	int (*free)(struct ibv_dm *dm);
};

struct vb_xrcd_ops {
	/* `fd` is -1 for a domain that no other process can name. */
	int (*open)(struct ibv_context *context, int fd, int oflags, struct ibv_xrcd **xrcd);
	int (*close)(struct ibv_xrcd *xrcd);
};

struct vb_channel_ops {
	/* Sets the channel's fd. The core counts its CQs, and refuses to destroy one in use. */
	int (*create)(struct ibv_context *context, struct ibv_comp_channel **channel);
	int (*destroy)(struct ibv_comp_channel *channel);
	/* Blocks unless the fd is non-blocking. EAGAIN and EINTR need no explanation. */
	int (*get_event)(struct ibv_comp_channel *channel, struct ibv_cq **cq);
};

struct vb_cq_ops {
	/* `extended` is set for ibv_create_cq_ex(), whose CQ must be a whole struct ibv_cq_ex. */
	int (*create)(struct ibv_context *context, const struct ibv_cq_init_attr_ex *attr,
		      bool extended, struct ibv_cq **cq);
	int (*resize)(struct ibv_cq *cq, int entries);
	int (*moderate)(struct ibv_cq *cq, const struct ibv_moderate_cq *moderation);
	int (*destroy)(struct ibv_cq *cq);
};

struct vb_srq_ops {
	/* Writes the real capacities back to `attr`. */
	int (*create)(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr,
		      struct ibv_srq **srq);
	int (*modify)(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask);
	int (*query)(struct ibv_srq *srq, struct ibv_srq_attr *attr);
	/* The number by which XRC senders name it. */
	int (*number)(struct ibv_srq *srq, uint32_t *number);
	int (*destroy)(struct ibv_srq *srq);
};

struct vb_qp_ops {
	/* Writes the real capacities back to `attr`. */
	int (*create)(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
		      struct ibv_qp **qp);
	int (*modify)(struct ibv_qp *qp, const struct ibv_qp_attr *attr, int mask);
	int (*query)(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		     struct ibv_qp_init_attr *init_attr);
	int (*destroy)(struct ibv_qp *qp);
	/* Another reference to an XRC_RECV QP. */
	int (*open)(struct ibv_xrcd *xrcd, uint32_t qp_num, struct ibv_qp **qp);
	/* Whether it is a whole struct ibv_qp_ex, made with IBV_QP_INIT_ATTR_SEND_OPS_FLAGS. */
	bool (*is_extended)(struct ibv_qp *qp);
	/* The IBV_QUERY_QP_DATA_IN_ORDER_ caps of a send, write or read. Left NULL, it is none. */
	uint32_t (*data_order)(struct ibv_qp *qp, enum ibv_wr_opcode opcode, bool device_only);
	/* Enhanced connection establishment. Setting writes back the options that were taken. */
	int (*query_ece)(struct ibv_qp *qp, struct ibv_ece *ece);
	int (*set_ece)(struct ibv_qp *qp, struct ibv_ece *ece);
	int (*attach)(struct ibv_qp *qp, const union ibv_gid *group, uint16_t lid);
	int (*detach)(struct ibv_qp *qp, const union ibv_gid *group, uint16_t lid);
};

struct vb_wq_ops {
	/* Writes the real capacities back to `attr`, and sets the WQ's post_recv. */
	int (*create)(struct ibv_context *context, struct ibv_wq_init_attr *attr,
		      struct ibv_wq **wq);
	int (*modify)(struct ibv_wq *wq, const struct ibv_wq_attr *attr);
	int (*destroy)(struct ibv_wq *wq);
	int (*create_table)(struct ibv_context *context,
			    const struct ibv_rwq_ind_table_init_attr *attr,
			    struct ibv_rwq_ind_table **table);
	int (*destroy_table)(struct ibv_rwq_ind_table *table);
};

/* The kernel's limit. */
#define VB_MAX_FLOW_SPECS 10

struct vb_flow_rule {
	struct ibv_flow_attr attr;
	struct vb_flow_spec {
		enum ibv_flow_spec_type type;
		/* Of the public filter of that type, without its padding; 0 for an action. */
		size_t filter_size;
		uint8_t value[sizeof(struct ibv_flow_ipv6_filter)];
		uint8_t mask[sizeof(struct ibv_flow_ipv6_filter)];
		uint32_t tag;
		struct ibv_counters *counters;
	} specs[VB_MAX_FLOW_SPECS];
};

struct vb_flow_ops {
	int (*create)(struct ibv_qp *qp, const struct vb_flow_rule *rule, struct ibv_flow **flow);
	int (*destroy)(struct ibv_flow *flow);
};

struct vb_counters_ops {
	int (*create)(struct ibv_context *context, struct ibv_counters **counters);
	/* `flow` is NULL for the flows that will be created with these counters. */
	int (*attach)(struct ibv_counters *counters, const struct ibv_counter_attach_attr *attr,
		      struct ibv_flow *flow);
	int (*read)(struct ibv_counters *counters, uint64_t *values, uint32_t count,
		    uint32_t flags);
	int (*destroy)(struct ibv_counters *counters);
};

enum vb_count {
	VB_COUNT_SUCCESSES,
	VB_COUNT_ERRORS
};

struct vb_comp_cntr_ops {
	int (*query_caps)(struct ibv_context *context, struct ibv_comp_cntr_caps *caps);
	int (*create)(struct ibv_context *context, enum ibv_comp_cntr_type type,
		      struct ibv_comp_cntr **counter);
	/* `operations` has at least one bit of enum ibv_qp_attach_comp_cntr_op, and no others. */
	int (*attach)(struct ibv_qp *qp, struct ibv_comp_cntr *counter, uint32_t operations);
	int (*read)(struct ibv_comp_cntr *counter, enum vb_count which, uint64_t *value);
	int (*set)(struct ibv_comp_cntr *counter, enum vb_count which, uint64_t value);
	int (*add)(struct ibv_comp_cntr *counter, enum vb_count which, uint64_t amount);
	int (*destroy)(struct ibv_comp_cntr *counter);
};

struct vb_ah_ops {
	int (*create)(struct ibv_pd *pd, const struct ibv_ah_attr *attr, struct ibv_ah **ah);
	int (*destroy)(struct ibv_ah *ah);
};

/* Programs call these directly, with no core in between, so they keep the public conventions. */
struct vb_data_ops {
	int (*post_send)(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr);
	int (*post_recv)(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
	int (*post_srq_recv)(struct ibv_srq *srq, struct ibv_recv_wr *wr,
			     struct ibv_recv_wr **bad_wr);
	int (*bind_mw)(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind);
	int (*poll_cq)(struct ibv_cq *cq, int count, struct ibv_wc *wc);
	int (*req_notify_cq)(struct ibv_cq *cq, int solicited_only);
};

struct vb_ops {
	struct vb_device_ops device;
	struct vb_pd_ops pd;
	struct vb_td_ops td;
	struct vb_mr_ops mr;
	struct vb_mw_ops mw;
	struct vb_dm_ops dm;
	struct vb_xrcd_ops xrcd;
	struct vb_channel_ops channel;
	struct vb_cq_ops cq;
	struct vb_srq_ops srq;
	struct vb_qp_ops qp;
	struct vb_wq_ops wq;
	struct vb_flow_ops flow;
	struct vb_counters_ops counters;
	struct vb_comp_cntr_ops comp_cntr;
	struct vb_ah_ops ah;
	struct vb_data_ops data;
};

/* Filled in and owned by the provider. It lives as long as the process. */
struct vb_device {
	struct ibv_device ibv;
	const struct vb_ops *ops;
	/* The provider's own connection manager, or NULL where the kernel's serves the device. */
	const struct vb_cm_ops *cm;
	__be64 guid;
	/* The kernel's device index, or -1. */
	int index;
};

struct vb_context {
	/* The core's, set after open. */
	const struct vb_ops *ops;
	struct verbs_context verbs;
};

/* A kind of device that exists only when VERBENA_DEVICES asks for it, as KIND or KIND:ARGUMENT. */
struct vb_device_kind {
	const char *name;
	/* What the argument is called in messages, or NULL if the kind takes none. */
	const char *argument;
	/*
	 * Called for each device listing, perhaps by several threads at once; the same request
	 * gives the same device, or NULL once that has been removed. `argument` is trimmed, and
	 * lasts only for the call.
	 */
	int (*request)(const char *argument, struct vb_device **device);
};

struct vb_provider {
	uint32_t abi;
	const char *name;
	/* Each is NULL, or ends with a NULL name. */
	const struct vb_device_kind *kinds;
	/* The kernel drivers that it serves: see uverbs/uverbs.h. */
	const struct vb_driver *drivers;
};

/* The one symbol that a provider exports. */
extern VB_EXPORT const struct vb_provider vb_provider;

static inline struct vb_device *vb_device_of(struct ibv_device *device)
{
	return vb_container_of(device, struct vb_device, ibv);
}

static inline struct vb_context *vb_context_of(struct ibv_context *context)
{
	return vb_container_of(context, struct vb_context, verbs.context);
}

/*
 * Holds an ibv_modify_qp() request against the QP state machine: the transition from `state`, its
 * required and optional mask bits, and the field ranges that no device exceeds.
 */
int vb_qp_check_modify(const struct ibv_qp *qp, enum ibv_qp_state state,
		       const struct ibv_qp_attr *attr, int mask);

/*
 * A destroy op calls one of these, with no lock held, just before it frees the object. Each waits
 * until the program has acknowledged that many events.
 */
void vb_cq_await_acks(struct ibv_cq *cq, uint32_t completion_events, uint32_t async_events);
void vb_qp_await_acks(struct ibv_qp *qp, uint32_t async_events);
void vb_srq_await_acks(struct ibv_srq *srq, uint32_t async_events);
void vb_wq_await_acks(struct ibv_wq *wq, uint32_t async_events);

#endif
