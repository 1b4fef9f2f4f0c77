/*
 * A model of the kernel and an adapter, on which rdma-core's providers and ours both run.
 *
 * It is one process with one thread. A preloaded shim sends it a program's system calls on the
 * device node, and it reaches the program's memory as an adapter would, from outside. Three parts:
 *
 *   kernel/      uverbs: commands, objects and their attributes, events, mappings
 *   transport/   what a request does: keys, receives, retries, errors and flushing
 *   a device     its driver data, doorbells, descriptors and completions
 *
 * All its processes are on one port of one adapter. It shares no layout with our
 * providers: it includes only the kernel's <rdma/> headers, and verbs.h for the enumerations.
 */
#ifndef VB_TESTS_MODEL_H
#define VB_TESTS_MODEL_H

#include <infiniband/verbs.h>
#include <rdma/ib_user_verbs.h>
#include <stdbool.h>

#include "common/list.h"

#define MODEL_LID 7
#define MAC_BYTES 6
#define MODEL_MAX_SGE 64
#define MODEL_MAX_INLINE 1024
/* The opcode of a descriptor that only completes. */
#define MODEL_WR_NOTHING IBV_WR_DRIVER1
/* What a device's create_qp() may make of IBV_QPT_DRIVER: a DC initiator, or a target. */
#define MODEL_QPT_DCI ((enum ibv_qp_type)(IBV_QPT_DRIVER - 1))
#define MODEL_QPT_DCT ((enum ibv_qp_type)(IBV_QPT_DRIVER - 2))

/* kernel/ allocates each of these zeroed. `own` is the device's, and `flow` the transport's. */

struct context {
	pid_t pid;
	void *own;
};

struct pd {
	struct context *context;
	/* Unique in the model. */
	uint32_t number;
};

struct xrcd {
	uint32_t number;
};

/* A region, or a window: the transport binds and invalidates those. */
struct key {
	struct pd *pd;
	/* The low byte of a window's changes; key_find() goes by the rest. */
	uint32_t value;
	uint64_t address, iova, length;
	unsigned access;
	/* 0 for a region. */
	enum ibv_mw_type window;
	bool valid;
	/* What a bound window lies in, and for type 2 through which QP. */
	struct key *region;
	struct qp *qp;
	/* A region with any cannot be deregistered. */
	unsigned bound_windows;
};

struct gid {
	union ibv_gid value;
	enum ibv_gid_type type;
};

struct ah {
	struct pd *pd;
	struct ibv_ah_attr attr;
	/* On Ethernet. */
	uint8_t mac[MAC_BYTES];
};

struct cq {
	struct context *context;
	uint32_t number;
	/* As asked for, until the device sets what it grants. */
	uint32_t entries, flags;
	bool overrun;
	void *own;
};

struct srq {
	struct pd *pd;
	uint32_t number;
	enum ibv_srq_type type;
	struct ibv_srq_attr attr;
	/* For XRC. */
	struct xrcd *xrcd;
	struct cq *cq;
	void *own;
};

struct qp {
	struct context *context;
	struct pd *pd;
	struct xrcd *xrcd;
	struct cq *send_cq, *recv_cq;
	struct srq *srq;
	uint32_t number;
	enum ibv_qp_type type;
	bool signal_all;
	/* What a DC target asks of its initiators. */
	uint64_t dc_key;
	/* With its state and capacities. */
	struct ibv_qp_attr attr;
	/* On model_qps. */
	struct vb_list node;
	void *own, *flow;
};

static inline bool is_dc(const struct qp *qp)
{
	return qp->type == MODEL_QPT_DCI || qp->type == MODEL_QPT_DCT;
}

/* A send queue's descriptor, decoded. */
struct request {
	enum ibv_wr_opcode opcode;
	/* IBV_SEND_ flags. */
	unsigned flags;
	/* The device's, for its completion. */
	uint64_t cookie;
	__be32 immediate;
	uint32_t rkey, key_to_invalidate;
	uint64_t remote_address, compare_add, swap;
	/* The data is `bytes`, then `list`. Only a raw frame has both. */
	uint32_t count, inline_length;
	struct ibv_sge list[MODEL_MAX_SGE];
	uint8_t bytes[MODEL_MAX_INLINE];
	/* UD and DC. */
	struct ibv_ah_attr path;
	uint32_t remote_qp, qkey;
	uint64_t dc_key;
	/* XRC. */
	uint32_t remote_srq;
	struct {
		uint32_t window, new_key, region_lkey;
		uint64_t address, length;
		unsigned access;
	} bind;
};

struct receive {
	uint64_t cookie;
	uint32_t count;
	struct ibv_sge list[MODEL_MAX_SGE];
};

/* What begins a datagram's receive. */
enum route_header {
	HEADER_GRH,
	HEADER_IPV6,
	HEADER_IPV4
};

struct completion {
	struct qp *qp;
	/* That a receive came from, or NULL. */
	struct srq *srq;
	bool is_receive, solicited;
	enum route_header header;
	uint64_t cookie;
	/* Of the request, on either side; not set in a flushed receive. */
	enum ibv_wr_opcode cause;
	/* Complete but for wr_id. */
	struct ibv_wc wc;
	/* What was received, if the device has claimed it with takes_payload(). */
	const uint8_t *payload;
};

/* A command's driver data. `out` is zeroed, and has the room that the program gave. */
struct udata {
	const void *in;
	size_t in_size;
	void *out;
	size_t out_size;
};

/* An ioctl method of the driver's own: see the method_*() functions. */
struct method;

/* Each op that returns an int gives 0 or an errno. Those that a device lacks are NULL. */
struct device {
	/* As on the command line, and the device's own: "mlx5", "mlx5_0". */
	const char *kind, *name;
	const char *modalias;
	uint32_t driver_id, abi_version;
	/* Of QP types, as 1 << type, with bit 0 for IBV_QPT_DRIVER. */
	uint32_t qp_types;
	/* A SEND_WITH_INV ends a region, and with an unknown key is a plain send. */
	bool invalidates_regions;
	/* Whether MODEL_LINK may ask for it. */
	bool has_ethernet;

	/* kernel/ has filled in plausible values, which these adjust. */
	void (*query)(struct ib_uverbs_ex_query_device_resp *attr, struct udata *udata);
	int (*open)(struct context *context, struct udata *udata);
	void (*close)(struct context *context);
	/* Gives a descriptor that it keeps, for the program to map from `*fd_offset`. */
	int (*map)(struct context *context, uint64_t offset, size_t size, int protection, int *fd,
		   uint64_t *fd_offset);
	/* EPROTONOSUPPORT for one that it does not know. */
	int (*call)(struct context *context, uint16_t object, uint16_t id, struct method *method);

	/* These three are only for driver data, and are optional. */
	int (*create_pd)(struct pd *pd, struct udata *udata);
	int (*create_ah)(struct ah *ah, struct udata *udata);
	int (*create_window)(struct udata *udata);

	int (*create_cq)(struct cq *cq, struct udata *udata);
	int (*resize_cq)(struct cq *cq, uint32_t entries, struct udata *udata);
	/* REQ_NOTIFY_CQ, for a device that is armed through the kernel. */
	int (*arm_cq)(struct cq *cq, bool solicited_only);
	void (*destroy_cq)(struct cq *cq);

	/* Both write the capacities that they grant into the object. */
	int (*create_srq)(struct srq *srq, struct udata *udata);
	int (*create_qp)(struct qp *qp, struct udata *udata);
	int (*resize_srq)(struct srq *srq, uint32_t max_wr, struct udata *udata);
	/*
	 * After a change has been stored in qp->attr. It is valid, except that the device judges
	 * DC's masks. A QP in RESET forgets its queues.
	 */
	int (*modify_qp)(struct qp *qp, enum ibv_qp_state before, int mask, struct udata *udata);
	void (*destroy_srq)(struct srq *srq);
	void (*destroy_qp)(struct qp *qp);
	/* POST_SEND, for a device whose send queue is in the kernel. Flags are not yet checked. */
	int (*post_send)(struct qp *qp, const struct request *request);
	/* POST_RECV, for a device whose kernel takes it. The cookie of both is the wr_id. */
	int (*post_recv)(struct qp *qp, const struct receive *receive);

	/* Looks at doorbells, before every turn of the transport and every command. */
	void (*listen)(void);
	/* These consume the next descriptor that the program has handed over, if there is one. */
	bool (*next_request)(struct qp *qp, struct request *request);
	bool (*next_receive)(struct qp *qp, struct receive *receive);
	bool (*next_shared_receive)(struct srq *srq, struct receive *receive);
	uint32_t (*shared_receives)(struct srq *srq);
	/* Optional: whether a received message of this length goes into its completion. */
	bool (*takes_payload)(struct qp *qp, struct cq *cq, uint32_t length);
	/* Optional: a request has succeeded that gets no completion. */
	void (*retire)(struct qp *qp, uint64_t cookie);
	/* False if the CQ is full. It calls cq_notify() if the CQ is armed for this completion. */
	bool (*complete)(struct cq *cq, const struct completion *completion);
};

extern const struct device mlx5_device, mlx4_device, hfi1_device, qib_device;

/* ---- kernel/ ---- */

extern const struct device *device;
extern struct vb_list model_qps;

/* Reports what hardware would not accept, and ends the run as a failure. */
_Noreturn void malformed(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Appends a descriptor to the file that MODEL_TRACE names, if it is set: a label, then hex. */
void trace_descriptor(const char *label, const void *bytes, size_t size);
/* Zeroed memory. It does not fail. */
void *allocate(size_t size);
/* Memory to share with a program: returns the model's view, and a descriptor for map(). */
void *shared_memory(size_t size, int *fd);
uint64_t now_ns(void);

/* False if the memory, or the process, has gone. A write's last byte lands last. */
bool memory_read(const struct context *context, uint64_t address, void *to, size_t size);
/* A doorbell record, which the program may be changing. */
bool memory_read_be32(const struct context *context, uint64_t address, uint32_t *value);
bool memory_write(const struct context *context, uint64_t address, const void *from, size_t size);

/* Each gives NULL if there is none. */
struct key *key_find(uint32_t value);
struct qp *qp_find(uint32_t number);
struct srq *srq_find(uint32_t number);
struct cq *cq_find(uint32_t number);
/* The QP that a frame of at least 18 bytes is for. */
struct qp *rules_steer(const uint8_t *frame);

bool port_is_ethernet(void);
bool gid_is_ipv4(const union ibv_gid *gid);
/* An empty entry is malformed. */
struct gid path_source(const struct ibv_ah_attr *path);
bool path_reaches_port(const struct ibv_ah_attr *path);
/* Whether the kernel would find that MAC for a RoCE destination. */
bool path_has_mac(const struct ibv_ah_attr *path, const uint8_t mac[MAC_BYTES]);

void cq_notify(struct cq *cq);
void cq_event(struct cq *cq, enum ibv_event_type type);
void qp_event(struct qp *qp, enum ibv_event_type type);
void srq_event(struct srq *srq, enum ibv_event_type type);

/* Attributes of a method. An absent one gives false; `value` is a constant, flags or a handle. */
bool method_value(struct method *method, uint16_t id, uint64_t *value);
bool method_put(struct method *method, uint16_t id, const void *data, size_t size);
bool method_put_handle(struct method *method, uint16_t id, uint32_t handle);

/* ---- transport/ ---- */

/* kernel/ calls these after the device's op for a create or a modify, and before it for an end. */
void transport_create_qp(struct qp *qp);
void transport_modify_qp(struct qp *qp, enum ibv_qp_state before, int mask);
void transport_destroy_qp(struct qp *qp);
void transport_end_key(struct key *key);
/* Gives every QP a bounded turn. True if anything happened. */
bool transport_turn(void);

#endif
