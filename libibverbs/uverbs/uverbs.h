/*
 * The private interface between the kernel's uverbs and a provider that serves a kernel driver.
 *
 * A verb that needs nothing from the driver needs nothing from its provider: an op left NULL is
 * the plain kernel command. That covers queries, events, channels, PDs, MRs, MWs, XRC domains,
 * AHs, multicast, flows, counters, RSS tables, arming a CQ, and modifying and querying queues. A
 * provider creates and destroys whatever has a ring, and posts and polls.
 *
 * Its own ops call the commands below on zeroed objects that it allocates and frees. Each command
 * returns 0 or an errno that it has explained. A destroy succeeds once the device has been
 * removed, and waits for the object's events to be acknowledged, so no lock may be held.
 */
#ifndef VB_LIBIBVERBS_UVERBS_UVERBS_H
#define VB_LIBIBVERBS_UVERBS_UVERBS_H

#include <rdma/ib_user_verbs.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <unistd.h>

#include "libibverbs/provider.h"

/* The driver's own part of a command. A NULL pointer to one stands for none. */
struct vb_udata {
	const void *in;
	size_t in_size;
	void *out;
	size_t out_size;
};

#define VB_UDATA(request, response)                                                                \
	(&(struct vb_udata){ &(request), sizeof(request), &(response), sizeof(response) })
#define VB_UDATA_IN(request) (&(struct vb_udata){ &(request), sizeof(request), NULL, 0 })
#define VB_UDATA_OUT(response) (&(struct vb_udata){ NULL, 0, &(response), sizeof(response) })

struct vb_uverbs_device {
	struct vb_device base;
	const struct vb_driver *driver;
	/* Of the driver's own structures. */
	uint32_t abi_version;
	/* The character device. */
	dev_t node;
	/* The driver's ops, with the gaps filled. */
	struct vb_ops ops;
};

struct vb_uverbs_context {
	struct vb_context base;
	enum rdma_driver_id driver_id;
	/* The kernel has ioctl methods; it also takes the write format that way. */
	bool has_methods, has_invoke;
	/* The kernel passes over the access flags that are only hints. */
	bool takes_access_hints;
	/* It came from ibv_import_device(). */
	bool imported;
	/* As it is in any process but the one that opened the device. */
	_Atomic bool write_refused;
};

struct vb_driver {
	/* As its devices' names start, unless they are renamed. */
	const char *name;
	enum rdma_driver_id id;
	/* Patterns for fnmatch(), for kernels that do not tell the id. NULL, or ends with NULL. */
	const char *const *modaliases;
	uint32_t least_abi, most_abi;
	const struct vb_ops *ops;

	/* Of the provider's context, which starts with a struct vb_uverbs_context; or 0. */
	size_t context_size;
	/* Both are optional. start() calls vb_uverbs_get_context(); stop() undoes the rest. */
	int (*start)(struct vb_uverbs_context *context);
	void (*stop)(struct vb_uverbs_context *context);
};

/* Each counts the events that the program has read, for when the kernel no longer can. */
struct vb_uverbs_cq {
	union {
		struct ibv_cq ibv;
		struct ibv_cq_ex ex;
	};
	_Atomic uint32_t completion_events, async_events;
};

struct vb_uverbs_qp {
	union {
		struct ibv_qp ibv;
		struct ibv_qp_ex ex;
	};
	_Atomic uint32_t async_events;
	bool extended;
};

struct vb_uverbs_srq {
	struct ibv_srq ibv;
	_Atomic uint32_t async_events;
	enum ibv_srq_type type;
	uint32_t number;
};

struct vb_uverbs_wq {
	struct ibv_wq ibv;
	_Atomic uint32_t async_events;
};

static inline struct vb_uverbs_device *vb_uverbs_device_of(struct ibv_device *device)
{
	return vb_container_of(device, struct vb_uverbs_device, base.ibv);
}

static inline struct vb_uverbs_context *vb_uverbs_context_of(struct ibv_context *context)
{
	return vb_container_of(context, struct vb_uverbs_context, base.verbs.context);
}

/* A context whose driver needs an answer here cannot be imported. */
int vb_uverbs_get_context(struct vb_uverbs_context *context, const struct vb_udata *udata);
int vb_uverbs_query_device(struct ibv_context *context, struct ibv_device_attr_ex *attr,
			   const struct vb_udata *udata);
/* Maps what the driver offers at `offset`, shared. The caller undoes it with munmap(). */
int vb_uverbs_map(const char *call, struct ibv_context *context, uint64_t offset, size_t size,
		  int protection, void **address);

int vb_uverbs_alloc_pd(struct ibv_context *context, struct ibv_pd *pd,
		       const struct vb_udata *udata);
int vb_uverbs_dealloc_pd(struct ibv_pd *pd);

/* This one allocates the region, and the plain ops end it. */
int vb_uverbs_reg_mr(struct ibv_pd *pd, const struct ibv_mr_init_attr *attr,
		     const struct vb_udata *udata, struct ibv_mr **created);
/* The plain ops, for a provider that adds to them. */
int vb_uverbs_rereg_mr(struct ibv_mr *mr, int change, struct ibv_pd *pd,
		       const struct ibv_mr_init_attr *given, enum ibv_rereg_mr_err_code *verdict);
int vb_uverbs_dereg_mr(struct ibv_mr *mr);
int vb_uverbs_import_mr(struct ibv_pd *pd, uint32_t handle, struct ibv_mr **imported);
int vb_uverbs_unimport_mr(struct ibv_mr *mr);
int vb_uverbs_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type, struct ibv_mw **created);
int vb_uverbs_dealloc_mw(struct ibv_mw *mw);

int vb_uverbs_alloc_dm(struct ibv_context *context, const struct ibv_alloc_dm_attr *attr,
		       struct ibv_dm *dm);
int vb_uverbs_free_dm(struct ibv_dm *dm);

/* These two set cq->ibv.cqe. */
int vb_uverbs_create_cq(struct ibv_context *context, const struct ibv_cq_init_attr_ex *attr,
			struct vb_uverbs_cq *cq, const struct vb_udata *udata);
int vb_uverbs_resize_cq(struct vb_uverbs_cq *cq, int entries, const struct vb_udata *udata);
int vb_uverbs_destroy_cq(struct vb_uverbs_cq *cq);

/* Each create writes the kernel's capacities back to `attr`. */
int vb_uverbs_create_srq(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr,
			 struct vb_uverbs_srq *srq, const struct vb_udata *udata);
int vb_uverbs_modify_srq(struct vb_uverbs_srq *srq, const struct ibv_srq_attr *attr, int mask,
			 const struct vb_udata *udata);
int vb_uverbs_destroy_srq(struct vb_uverbs_srq *srq);

/* attr->send_ops_flags is the provider's to check. */
int vb_uverbs_create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
			struct vb_uverbs_qp *qp, const struct vb_udata *udata);
int vb_uverbs_open_qp(struct ibv_xrcd *xrcd, uint32_t qp_num, struct vb_uverbs_qp *qp);
int vb_uverbs_modify_qp(struct vb_uverbs_qp *qp, const struct ibv_qp_attr *attr, int mask,
			const struct vb_udata *udata);
int vb_uverbs_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		       struct ibv_qp_init_attr *init_attr);
/* For IBV_WC_RETRY_EXC_ERR: whom the QP was sending to. False if the kernel does not tell. */
bool vb_uverbs_describe_silence(struct ibv_qp *qp, char cause[static VB_SENTENCE_MAX]) VB_COLD;
int vb_uverbs_destroy_qp(struct vb_uverbs_qp *qp);

int vb_uverbs_create_wq(struct ibv_context *context, struct ibv_wq_init_attr *attr,
			struct vb_uverbs_wq *wq, const struct vb_udata *udata);
int vb_uverbs_modify_wq(struct vb_uverbs_wq *wq, const struct ibv_wq_attr *attr,
			const struct vb_udata *udata);
int vb_uverbs_destroy_wq(struct vb_uverbs_wq *wq);

int vb_uverbs_create_ah(struct ibv_pd *pd, const struct ibv_ah_attr *attr, struct ibv_ah *ah,
			const struct vb_udata *udata);
int vb_uverbs_destroy_ah(struct ibv_ah *ah);

/*
 * For a driver whose send queue is in the kernel. Posts the first `count` requests of a list, which
 * have `sges` SGEs in all and whose pointers are good. A failure sets *refused. EINVAL and ENOMEM
 * are the driver's, and left for its provider to explain.
 */
int vb_uverbs_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, size_t count, size_t sges,
			struct ibv_send_wr **refused);
/* Posts a receive with no buffer through the kernel. */
int vb_uverbs_post_empty_receive(struct ibv_qp *qp, uint64_t wr_id);

/*
 * The kernel's software drivers read their send rings when told to, by a POST_SEND command with no
 * request in it. A QP keeps that command ready.
 */
struct vb_uverbs_doorbell {
	struct {
		struct ib_uverbs_cmd_hdr header;
		uint64_t response;
		uint32_t qp_handle, wr_count, sge_count, wqe_size;
	} message;
	struct ib_uverbs_post_send_resp response;
	/* -1 once write() has been refused, as it is in a process that did not open the device. */
	int fd;
	struct vb_uverbs_qp *qp;
};

/* The doorbell must not move afterwards. */
void vb_uverbs_doorbell_init(struct vb_uverbs_doorbell *doorbell, struct vb_uverbs_qp *qp);
int vb_uverbs_doorbell_failed(struct vb_uverbs_doorbell *doorbell) VB_COLD;

/* Returns 0 or an explained errno. Unlike write(), it is no cancellation point. */
VB_INLINE int vb_uverbs_doorbell_ring(struct vb_uverbs_doorbell *doorbell)
{
	if (vb_likely(syscall(SYS_write, __atomic_load_n(&doorbell->fd, __ATOMIC_RELAXED),
			      &doorbell->message, sizeof(doorbell->message)) > 0))
		return 0;
	return vb_uverbs_doorbell_failed(doorbell);
}

#endif
