/*
 * The control verbs of a device that has faults. After its removal all give EIO, as the kernel's
 * do, but those that destroy. None of this holds the lock.
 */
#include <errno.h>
#include <inttypes.h>

#include "providers/soft/fault/state.h"

/* PortInfo's PortPhysicalState, IBA 14.2.5.6. */
#define PHYSICAL_POLLING 2

static int check_present(const struct fault_device *device, int error, const char *call)
{
	if (!device->removed)
		return 0;
	return vb_fail(error, "%s: injected fault (remove, seed %" PRIu64 "): %s has been removed",
		       call, device->spec.seed, soft_device_name(device->soft));
}

static int check_use(struct fault_device *device, const char *call)
{
	return check_present(device, EIO, call);
}

static int check_allocation(struct fault_device *device, const char *call)
{
	uint64_t number = atomic_fetch_add(&device->allocations, 1);
	int error = check_use(device, call);

	if (error || (number != device->spec.faults[VB_FAULT_ALLOC].after &&
		      !fault_by_chance(&device->spec, VB_FAULT_ALLOC, 0, number, 0)))
		return error;
	return vb_fail(ENOMEM,
		       "%s: injected fault (alloc, seed %" PRIu64 "): allocation %" PRIu64
		       " on %s finds no memory",
		       call, device->spec.seed, number + 1, soft_device_name(device->soft));
}

/* X(the verb, its op, the check, its context, its parameters, and those as arguments) */
#define GUARDED_VERBS(X)                                                                           \
	X(ibv_alloc_pd, pd.alloc, check_allocation, context,                                       \
	  (struct ibv_context * context, struct ibv_pd * *made), (context, made))                  \
	X(ibv_alloc_parent_domain, pd.alloc_parent, check_allocation, attr->pd->context,           \
	  (const struct ibv_parent_domain_init_attr *attr, struct ibv_pd **made), (attr, made))    \
	X(ibv_alloc_td, td.alloc, check_allocation, context,                                       \
	  (struct ibv_context * context, struct ibv_td * *made), (context, made))                  \
	X(ibv_reg_mr, mr.reg, check_allocation, pd->context,                                       \
	  (struct ibv_pd * pd, const struct ibv_mr_init_attr *attr, struct ibv_mr **made),         \
	  (pd, attr, made))                                                                        \
	X(ibv_alloc_null_mr, mr.alloc_null, check_allocation, pd->context,                         \
	  (struct ibv_pd * pd, struct ibv_mr * *made), (pd, made))                                 \
	X(ibv_alloc_mw, mw.alloc, check_allocation, pd->context,                                   \
	  (struct ibv_pd * pd, enum ibv_mw_type type, struct ibv_mw * *made), (pd, type, made))    \
	X(ibv_alloc_dm, dm.alloc, check_allocation, context,                                       \
	  (struct ibv_context * context, const struct ibv_alloc_dm_attr *attr,                     \
	   struct ibv_dm **made),                                                                  \
	  (context, attr, made))                                                                   \
	X(ibv_reg_dm_mr, dm.reg, check_allocation, pd->context,                                    \
	  (struct ibv_pd * pd, struct ibv_dm * dm, uint64_t offset, size_t length,                 \
	   unsigned int access, struct ibv_mr **made),                                             \
	  (pd, dm, offset, length, access, made))                                                  \
	X(ibv_open_xrcd, xrcd.open, check_allocation, context,                                     \
	  (struct ibv_context * context, int fd, int oflags, struct ibv_xrcd **made),              \
	  (context, fd, oflags, made))                                                             \
	X(ibv_create_comp_channel, channel.create, check_allocation, context,                      \
	  (struct ibv_context * context, struct ibv_comp_channel * *made), (context, made))        \
	X(ibv_create_cq, cq.create, check_allocation, context,                                     \
	  (struct ibv_context * context, const struct ibv_cq_init_attr_ex *attr, bool extended,    \
	   struct ibv_cq **made),                                                                  \
	  (context, attr, extended, made))                                                         \
	X(ibv_resize_cq, cq.resize, check_allocation, cq->context,                                 \
	  (struct ibv_cq * cq, int entries), (cq, entries))                                        \
	X(ibv_create_srq, srq.create, check_allocation, context,                                   \
	  (struct ibv_context * context, struct ibv_srq_init_attr_ex * attr,                       \
	   struct ibv_srq * *made),                                                                \
	  (context, attr, made))                                                                   \
	X(ibv_create_qp, qp.create, check_allocation, context,                                     \
	  (struct ibv_context * context, struct ibv_qp_init_attr_ex * attr,                        \
	   struct ibv_qp * *made),                                                                 \
	  (context, attr, made))                                                                   \
	X(ibv_open_qp, qp.open, check_allocation, xrcd->context,                                   \
	  (struct ibv_xrcd * xrcd, uint32_t number, struct ibv_qp * *made), (xrcd, number, made))  \
	X(ibv_create_comp_cntr, comp_cntr.create, check_allocation, context,                       \
	  (struct ibv_context * context, enum ibv_comp_cntr_type type,                             \
	   struct ibv_comp_cntr * *made),                                                          \
	  (context, type, made))                                                                   \
	X(ibv_create_ah, ah.create, check_allocation, pd->context,                                 \
	  (struct ibv_pd * pd, const struct ibv_ah_attr *attr, struct ibv_ah **made),              \
	  (pd, attr, made))                                                                        \
	X(ibv_query_device, device.query, check_use, context,                                      \
	  (struct ibv_context * context, struct ibv_device_attr_ex * attr), (context, attr))       \
	X(ibv_rereg_mr, mr.rereg, check_use, mr->context,                                          \
	  (struct ibv_mr * mr, int change, struct ibv_pd *pd, const struct ibv_mr_init_attr *attr, \
	   enum ibv_rereg_mr_err_code *verdict),                                                   \
	  (mr, change, pd, attr, verdict))                                                         \
	X(ibv_modify_srq, srq.modify, check_use, srq->context,                                     \
	  (struct ibv_srq * srq, struct ibv_srq_attr * attr, int mask), (srq, attr, mask))         \
	X(ibv_query_srq, srq.query, check_use, srq->context,                                       \
	  (struct ibv_srq * srq, struct ibv_srq_attr * attr), (srq, attr))                         \
	X(ibv_modify_qp, qp.modify, check_use, qp->context,                                        \
	  (struct ibv_qp * qp, const struct ibv_qp_attr *attr, int mask), (qp, attr, mask))        \
	X(ibv_query_qp, qp.query, check_use, qp->context,                                          \
	  (struct ibv_qp * qp, struct ibv_qp_attr * attr, int mask,                                \
	   struct ibv_qp_init_attr *init_attr),                                                    \
	  (qp, attr, mask, init_attr))                                                             \
	X(ibv_attach_mcast, qp.attach, check_use, qp->context,                                     \
	  (struct ibv_qp * qp, const union ibv_gid *group, uint16_t lid), (qp, group, lid))

#define DEFINE(verb, op, check, its_context, parameters, arguments)                                \
	static int guarded_##verb parameters                                                       \
	{                                                                                          \
		struct fault_device *device = fault_device_of(its_context);                        \
                                                                                                   \
		return check(device, #verb) ?: device->own_ops->op arguments;                      \
	}
GUARDED_VERBS(DEFINE)

static int open_device(struct vb_device *core, struct vb_context **context)
{
	const struct fault_device *device = vb_container_of(core, struct soft_device, core)->fault;

	return check_present(device, ENODEV, "ibv_open_device")
		       ?: device->own_ops->device.open(core, context);
}

static int query_port(struct ibv_context *context, uint32_t port, struct ibv_port_attr *attr)
{
	struct fault_device *device = fault_device_of(context);
	int error = check_use(device, "ibv_query_port")
			    ?: device->own_ops->device.query_port(context, port, attr);

	if (!error && device->down) {
		attr->state = IBV_PORT_DOWN;
		attr->phys_state = PHYSICAL_POLLING;
	}
	return error;
}

void fault_wrap_verbs(struct fault_device *device)
{
	device->own_ops = device->soft->core.ops;
	device->ops = *device->own_ops;
#define INSTALL(verb, op, ...) device->ops.op = guarded_##verb;
	GUARDED_VERBS(INSTALL)
	device->ops.device.open = open_device;
	device->ops.device.query_port = query_port;
	device->soft->core.ops = &device->ops;
}
