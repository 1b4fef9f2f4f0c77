/* An id's multicast groups. The back end joins them, and librdmacm attaches the id's QP. */
#include <stdlib.h>

#include "librdmacm/id.h"

#define JOIN_FIELDS (RDMA_CM_JOIN_MC_ATTR_ADDRESS | RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS)

struct cm_group {
	struct vb_list in_id;
	union vb_cm_address address;
	/* Unique in the id, so that the event of a group since left is not taken for another's. */
	uint64_t tag;
	void *context;
	bool send_only, attached;
	union ibv_gid gid;
	uint16_t lid;
};

static int check_support(struct cm_id *id)
{
	if (!cm_ops_of(id)->join)
		return cm_fail(id, EOPNOTSUPP, "the device has no multicast");
	return cm_check_device(id);
}

static int join(struct cm_id *id, const struct sockaddr *given, bool send_only, void *context)
{
	union vb_cm_address address;
	struct cm_group *group;
	int error = check_support(id) ?: cm_read_address(id, "addr", given, &address);

	if (error)
		return error;
	if (!cm_is_datagram(id))
		return cm_fail(id, EINVAL, "the id's QP type is %s; multicast needs UD",
			       vb_qp_type_name(id->rdma.qp_type));
	if (id->state != CM_BOUND && id->state != CM_HAS_ADDRESS &&
	    id->state != CM_RESOLVING_ADDRESS)
		return cm_wrong_state(id,
				      "one that is only bound, or has only resolved an address");
	group = malloc(sizeof(*group));
	if (!group)
		return cm_fail(id, ENOMEM, "out of memory");
	*group = (struct cm_group){ .address = address,
				    .tag = ++id->last_group_tag,
				    .context = context,
				    .send_only = send_only };
	error = cm_reserve_events(id) ?: cm_op(id, join, &address, send_only, group->tag);
	if (error)
		free(group);
	else
		vb_list_append(&id->groups, &group->in_id);
	return error;
}

int rdma_join_multicast(struct rdma_cm_id *id, struct sockaddr *addr, void *context)
{
	struct cm_id *held = cm_enter(id, __func__);

	return held ? cm_leave_and_wait(held, join(held, addr, false, context)) : -1;
}

static int join_ex(struct cm_id *id, const struct rdma_cm_join_mc_attr_ex *attr, void *context)
{
	uint32_t flags = RDMA_MC_JOIN_FLAG_FULLMEMBER;

	if (!attr)
		return cm_fail(id, EINVAL, "mc_join_attr is NULL");
	if (attr->comp_mask & ~JOIN_FIELDS)
		return cm_fail(id, EOPNOTSUPP, "comp_mask is %#x; only %#x is known",
			       attr->comp_mask, JOIN_FIELDS);
	if (!(attr->comp_mask & RDMA_CM_JOIN_MC_ATTR_ADDRESS))
		return cm_fail(id, EINVAL, "comp_mask lacks RDMA_CM_JOIN_MC_ATTR_ADDRESS");
	if (attr->comp_mask & RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS)
		flags = attr->join_flags;
	if (flags >= RDMA_MC_JOIN_FLAG_RESERVED)
		return cm_fail(id, EINVAL,
			       "join_flags is %u; it must be RDMA_MC_JOIN_FLAG_FULLMEMBER or "
			       "_SENDONLY_FULLMEMBER",
			       flags);
	return join(id, attr->addr, flags == RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER, context);
}

int rdma_join_multicast_ex(struct rdma_cm_id *id, struct rdma_cm_join_mc_attr_ex *mc_join_attr,
			   void *context)
{
	struct cm_id *held = cm_enter(id, __func__);

	return held ? cm_leave_and_wait(held, join_ex(held, mc_join_attr, context)) : -1;
}

static int attach(struct cm_id *id, struct cm_group *group, const struct ibv_ah_attr *ah_attr)
{
	int error;

	if (!id->rdma.qp || group->send_only)
		return 0;
	group->gid = ah_attr->grh.dgid;
	group->lid = ah_attr->dlid;
	error = ibv_attach_mcast(id->rdma.qp, &group->gid, group->lid);
	group->attached = !error;
	return error;
}

bool cm_group_take_event(struct cm_id *id, struct cm_event *event)
{
	struct cm_group *group;

	vb_list_for_each(group, &id->groups, in_id) {
		int error = 0;

		if (group->tag != event->group)
			continue;
		event->rdma.param.ud.private_data = group->context;
		if (event->rdma.event == RDMA_CM_EVENT_MULTICAST_JOIN)
			error = attach(id, group, &event->rdma.param.ud.ah_attr);
		if (error)
			cm_event_turn_into(event, RDMA_CM_EVENT_MULTICAST_ERROR, error);
		return true;
	}
	return false;
}

/* A QP is attached once, however often its group was joined. */
static void detach(struct cm_id *id, struct cm_group *group)
{
	const struct cm_group *other;

	if (!group->attached)
		return;
	group->attached = false;
	vb_list_for_each(other, &id->groups, in_id) {
		if (other->attached && other->lid == group->lid &&
		    !memcmp(&other->gid, &group->gid, sizeof(group->gid)))
			return;
	}
	if (id->rdma.qp)
		ibv_detach_mcast(id->rdma.qp, &group->gid, group->lid);
}

void cm_groups_detach(struct cm_id *id)
{
	struct cm_group *group;

	vb_list_for_each(group, &id->groups, in_id)
		detach(id, group);
}

void cm_groups_free(struct cm_id *id)
{
	struct cm_group *group, *spare;

	vb_list_for_each_safe(group, spare, &id->groups, in_id)
		free(group);
}

static bool same_group(const union vb_cm_address *one, const union vb_cm_address *other)
{
	struct in6_addr hosts[] = { vb_cm_host(one), vb_cm_host(other) };

	return one->any.sa_family == other->any.sa_family &&
	       IN6_ARE_ADDR_EQUAL(&hosts[0], &hosts[1]);
}

static int leave(struct cm_id *id, const struct sockaddr *given)
{
	union vb_cm_address address;
	struct cm_group *group;
	int error = check_support(id) ?: cm_read_address(id, "addr", given, &address);

	if (error)
		return error;
	vb_list_for_each(group, &id->groups, in_id) {
		if (!same_group(&group->address, &address))
			continue;
		detach(id, group);
		error = cm_op(id, leave, group->tag);
		vb_list_remove(&group->in_id);
		free(group);
		return error;
	}
	return cm_fail(id, EADDRNOTAVAIL, "the id has not joined %s", vb_cm_name(&address).text);
}

int rdma_leave_multicast(struct rdma_cm_id *id, struct sockaddr *addr)
{
	struct cm_id *held = cm_enter(id, __func__);

	return held ? cm_leave(held, leave(held, addr)) : -1;
}
