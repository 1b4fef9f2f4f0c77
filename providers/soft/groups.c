#include "providers/soft/groups.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define BUCKETS 1024

struct soft_group {
	struct soft_group *next;
	struct soft_group_name name;
	/* In order of their serials. */
	struct vb_list attachments;
	uint32_t count;
};

struct soft_attachment {
	struct vb_list in_group;
	struct soft_attachment *next_of_qp;
	struct soft_group *group;
	struct soft_qp *qp;
	uint64_t serial;
};

/* Exists while there is a group. */
struct soft_groups {
	uint32_t count;
	struct soft_group *buckets[BUCKETS];
};

struct description {
	char text[INET6_ADDRSTRLEN + sizeof(" with lid 0xffff")];
};

static struct description describe(const struct soft_group_name *name)
{
	struct description description;
	char gid[INET6_ADDRSTRLEN];

	inet_ntop(AF_INET6, &name->gid, gid, sizeof(gid));
	snprintf(description.text, sizeof(description.text), "%s with lid 0x%x", gid, name->lid);
	return description;
}

static struct soft_group_name name_of(const struct soft_device *device, const union ibv_gid *gid,
				      uint16_t lid)
{
	bool has_lids = device->protocol == SOFT_INFINIBAND;

	return (struct soft_group_name){ .gid = *gid, .lid = has_lids ? lid : 0 };
}

static bool same(const struct soft_group_name *a, const struct soft_group_name *b)
{
	return a->lid == b->lid && !memcmp(&a->gid, &b->gid, sizeof(a->gid));
}

/* The link to the group, or the NULL at the end of its chain. */
static struct soft_group **link_to(struct soft_groups *groups, const struct soft_group_name *name)
{
	struct soft_group **link = &groups->buckets[soft_group_hash(name) % BUCKETS];

	while (*link && !same(&(*link)->name, name))
		link = &(*link)->next;
	return link;
}

static struct soft_group *find(struct soft_engine *engine, const struct soft_group_name *name)
{
	return engine->groups ? *link_to(engine->groups, name) : NULL;
}

static struct soft_attachment **link_of_qp(struct soft_qp *qp, const struct soft_group_name *name)
{
	struct soft_attachment **link = &qp->attachments;

	while (*link && !same(&(*link)->group->name, name))
		link = &(*link)->next_of_qp;
	return link;
}

/* A QP that was inherited across fork is attached only in name. */
static bool has_own_member(const struct soft_group *group)
{
	const struct soft_attachment *attachment;

	vb_list_for_each(attachment, &group->attachments, in_group) {
		if (!attachment->qp->inherited)
			return true;
	}
	return false;
}

static struct soft_group *create(struct soft_engine *engine, const struct soft_group_name *name)
{
	struct soft_group *group = calloc(1, sizeof(*group));

	if (group && !engine->groups)
		engine->groups = calloc(1, sizeof(*engine->groups));
	if (!group || !engine->groups) {
		free(group);
		return NULL;
	}
	group->name = *name;
	vb_list_init(&group->attachments);
	*link_to(engine->groups, name) = group;
	engine->groups->count++;
	return group;
}

static void drop_if_empty(struct soft_engine *engine, struct soft_group *group)
{
	if (group->count)
		return;
	*link_to(engine->groups, &group->name) = group->next;
	free(group);
	if (--engine->groups->count)
		return;
	free(engine->groups);
	engine->groups = NULL;
}

static int check_request(const struct soft_qp *qp, const struct soft_group_name *name,
			 const char *call)
{
	if (!qp->link->join)
		return vb_fail(EOPNOTSUPP, "%s: %s has no multicast", call,
			       soft_device_name(qp->device));
	if (qp->type != IBV_QPT_UD)
		return vb_fail(EINVAL, "%s: it is of type %s; multicast needs UD", call,
			       vb_qp_type_name(qp->ibv.qp_type));
	if (!soft_is_multicast_gid(&name->gid))
		return vb_fail(EINVAL, "%s: %s is no group: a multicast GID starts with ff", call,
			       describe(name).text);
	if (qp->device->protocol == SOFT_INFINIBAND && !soft_is_multicast_lid(name->lid))
		return vb_fail(EINVAL, "%s: lid is 0x%x; a multicast LID is 0x%x to 0x%x", call,
			       name->lid, SOFT_FIRST_MULTICAST_LID, SOFT_LAST_MULTICAST_LID);
	if (qp->inherited)
		return vb_fail(EINVAL, "%s: it was inherited across fork, and is the parent's",
			       call);
	return 0;
}

static int check_room(const struct soft_device *device, const struct soft_group *group,
		      const char *call)
{
	const struct soft_engine *engine = device->engine;

	if (group && group->count == SOFT_MAX_GROUP_QPS)
		return vb_fail(ENOMEM,
			       "%s: this process already has %u QPs in that group, the most that "
			       "%s allows",
			       call, SOFT_MAX_GROUP_QPS, soft_device_name(device));
	if (!group && engine->groups && engine->groups->count == SOFT_MAX_GROUPS)
		return vb_fail(ENOMEM,
			       "%s: this process is already in %u groups, the most that %s allows",
			       call, SOFT_MAX_GROUPS, soft_device_name(device));
	return 0;
}

static int add(struct soft_qp *qp, const struct soft_group_name *name, const char *call)
{
	struct soft_engine *engine = qp->engine;
	struct soft_group *group = find(engine, name);
	struct soft_attachment *attachment;
	int error = check_room(qp->device, group, call);

	if (error)
		return error;
	group = group ?: create(engine, name);
	if (!group)
		return soft_no_memory(call, sizeof(struct soft_groups));
	attachment = malloc(sizeof(*attachment));
	if (!attachment)
		error = soft_no_memory(call, sizeof(*attachment));
	else if (!has_own_member(group))
		error = qp->link->join(engine, name, call);
	if (error || !attachment) {
		free(attachment);
		drop_if_empty(engine, group);
		return error;
	}
	*attachment = (struct soft_attachment){ .next_of_qp = qp->attachments,
						.group = group,
						.qp = qp,
						.serial = ++engine->last_attachment };
	qp->attachments = attachment;
	vb_list_append(&group->attachments, &attachment->in_group);
	group->count++;
	return 0;
}

static void take_out(struct soft_attachment **link)
{
	struct soft_attachment *attachment = *link;
	struct soft_group *group = attachment->group;
	struct soft_engine *engine = attachment->qp->engine;

	*link = attachment->next_of_qp;
	vb_list_remove(&attachment->in_group);
	group->count--;
	if (!attachment->qp->inherited && !has_own_member(group))
		attachment->qp->link->leave(engine, &group->name);
	free(attachment);
	drop_if_empty(engine, group);
}

/* What was sent before a change of members goes to those that there were. */
static void enter_and_catch_up(struct soft_device *device)
{
	soft_enter(device->engine);
	soft_catch_up(device, false);
}

int soft_group_attach(struct ibv_qp *ibv, const union ibv_gid *gid, uint16_t lid)
{
	struct soft_qp *qp = soft_qp_of(ibv);
	const struct soft_group_name name = name_of(qp->device, gid, lid);
	char call[48];
	int error;

	snprintf(call, sizeof(call), "ibv_attach_mcast(QP 0x%x)", ibv->qp_num);
	error = check_request(qp, &name, call);
	if (error)
		return error;
	enter_and_catch_up(qp->device);
	if (!*link_of_qp(qp, &name))
		error = add(qp, &name, call);
	soft_leave(qp->engine);
	return error;
}

int soft_group_detach(struct ibv_qp *ibv, const union ibv_gid *gid, uint16_t lid)
{
	struct soft_qp *qp = soft_qp_of(ibv);
	const struct soft_group_name name = name_of(qp->device, gid, lid);
	struct soft_attachment **link;
	int error = 0;

	if (qp->type != IBV_QPT_UD)
		return vb_fail(EINVAL,
			       "ibv_detach_mcast(QP 0x%x): it is of type %s; multicast needs UD",
			       ibv->qp_num, vb_qp_type_name(qp->ibv.qp_type));
	enter_and_catch_up(qp->device);
	link = link_of_qp(qp, &name);
	if (*link)
		take_out(link);
	else
		error = vb_fail(EINVAL, "ibv_detach_mcast(QP 0x%x): it is not attached to %s",
				ibv->qp_num, describe(&name).text);
	soft_leave(qp->engine);
	return error;
}

int soft_groups_check_detached(const struct soft_qp *qp)
{
	if (!qp->attachments)
		return 0;
	return vb_fail(EBUSY,
		       "ibv_destroy_qp(QP 0x%x): it is still attached to the multicast group %s; "
		       "call ibv_detach_mcast first",
		       qp->ibv.qp_num, describe(&qp->attachments->group->name).text);
}

void soft_groups_detach_all(struct soft_qp *qp)
{
	while (qp->attachments)
		take_out(&qp->attachments);
}

bool soft_group_addressed(struct soft_engine *engine, const struct soft_send *send,
			  struct soft_group_name *name)
{
	const struct ibv_ah_attr *address = &send->datagram.address;

	*name = (struct soft_group_name){ address->grh.dgid, address->dlid };
	if (!address->is_global || !soft_is_multicast_gid(&name->gid))
		soft_because(engine,
			     "dlid 0x%x is a multicast LID, so the AH needs is_global and the "
			     "group's GID in grh.dgid",
			     address->dlid);
	else if (send->datagram.qp_num != SOFT_MULTICAST_QP)
		soft_because(engine, "the AH names a multicast group, so remote_qpn must be 0x%x",
			     SOFT_MULTICAST_QP);
	else
		return true;
	return false;
}

void soft_group_because_empty(struct soft_engine *engine, const struct soft_group_name *name)
{
	soft_because(engine, "no QP is attached to the group %s", describe(name).text);
}

bool soft_group_distribute(struct soft_engine *engine, const struct soft_group_name *name,
			   uint32_t sender, uint64_t *place,
			   bool (*give)(struct soft_qp *qp, void *message), void *message)
{
	const struct soft_group *group = find(engine, name);
	const struct soft_attachment *attachment;

	if (!group)
		return true;
	vb_list_for_each(attachment, &group->attachments, in_group) {
		struct soft_qp *qp = attachment->qp;

		if (attachment->serial < *place || qp->inherited ||
		    (qp->blocks_own_multicast && qp->ibv.qp_num == sender))
			continue;
		*place = attachment->serial;
		if (!give(qp, message))
			return false;
	}
	return true;
}
