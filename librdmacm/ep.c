/* rdma_create_ep() and its kin, which take a synchronous id through several steps at once. */
#include <stdlib.h>

#include "librdmacm/id.h"

#define RESOLVE_TIMEOUT_MS 2000

/* The calls below keep the public convention: 0, or -1 with errno. */
static int set_up_passive(struct cm_id *id, const struct rdma_addrinfo *info, struct ibv_pd *pd,
			  const struct ibv_qp_init_attr *attr)
{
	if (rdma_bind_addr(&id->rdma, info->ai_src_addr))
		return -1;
	if (pd)
		id->rdma.pd = pd;
	if (attr) {
		id->makes_qps = true;
		id->qp_recipe = *attr;
		id->qp_recipe.qp_type = id->rdma.qp_type;
	}
	return 0;
}

static int find_route(struct rdma_cm_id *id, const struct rdma_addrinfo *info)
{
	struct rdma_cm_event *event;

	if (!info->ai_route_len)
		return rdma_resolve_route(id, RESOLVE_TIMEOUT_MS);
	if (rdma_set_option(id, RDMA_OPTION_IB, RDMA_OPTION_IB_PATH, info->ai_route,
			    info->ai_route_len) ||
	    rdma_get_cm_event(id->channel, &event))
		return -1;
	return rdma_ack_cm_event(event);
}

static int keep_prefix(struct cm_id *id, const struct rdma_addrinfo *info)
{
	if (!info->ai_connect_len)
		return 0;
	if (!info->ai_connect)
		return rdma_seterrno(vb_fail(
			EINVAL, "rdma_create_ep: ai_connect is NULL, but ai_connect_len is %zu",
			info->ai_connect_len));
	id->connect_prefix = malloc(info->ai_connect_len);
	if (!id->connect_prefix)
		return rdma_seterrno(vb_fail(ENOMEM, "rdma_create_ep: out of memory"));
	memcpy(id->connect_prefix, info->ai_connect, info->ai_connect_len);
	id->connect_prefix_size = info->ai_connect_len;
	return 0;
}

static int set_up_active(struct rdma_cm_id *id, const struct rdma_addrinfo *info, struct ibv_pd *pd,
			 struct ibv_qp_init_attr *attr)
{
	if (rdma_resolve_addr(id, info->ai_src_addr, info->ai_dst_addr, RESOLVE_TIMEOUT_MS) ||
	    find_route(id, info) || keep_prefix(cm_id_of(id), info))
		return -1;
	if (!attr)
		return 0;
	attr->qp_type = id->qp_type;
	return rdma_create_qp(id, pd, attr);
}

static int undo(struct rdma_cm_id *id)
{
	int error = errno;

	rdma_destroy_ep(id);
	return rdma_seterrno(error);
}

static void destroy_unfinished(void *id)
{
	rdma_destroy_ep(id);
}

/* It waits for events, and so may be cancelled. */
static int set_up(struct cm_id *id, const struct rdma_addrinfo *info, struct ibv_pd *pd,
		  struct ibv_qp_init_attr *attr)
{
	int result;

	pthread_cleanup_push(destroy_unfinished, &id->rdma);
	result = info->ai_flags & RAI_PASSIVE ? set_up_passive(id, info, pd, attr)
					      : set_up_active(&id->rdma, info, pd, attr);
	pthread_cleanup_pop(false);
	return result;
}

int rdma_create_ep(struct rdma_cm_id **id, struct rdma_addrinfo *res, struct ibv_pd *pd,
		   struct ibv_qp_init_attr *qp_init_attr)
{
	struct cm_id *made;
	int error;

	if (!id || !res)
		return rdma_seterrno(
			vb_fail(EINVAL, "rdma_create_ep: %s is NULL", id ? "res" : "id"));
	error = cm_id_create(__func__, NULL, res->ai_port_space, res->ai_qp_type, &made);
	if (error)
		return rdma_seterrno(error);
	if (set_up(made, res, pd, qp_init_attr))
		return undo(&made->rdma);
	*id = &made->rdma;
	return 0;
}

void rdma_destroy_ep(struct rdma_cm_id *id)
{
	if (!id)
		return;
	if (id->qp)
		rdma_destroy_qp(id);
	rdma_destroy_srq(id);
	cm_id_destroy(__func__, cm_id_of(id));
}

static int check_listener(struct cm_id *listener, struct rdma_cm_id **id)
{
	if (!id)
		return cm_fail(listener, EINVAL, "id is NULL");
	if (!listener->synchronous)
		return cm_fail(listener, EINVAL,
			       "the id has an event channel, so its requests come from "
			       "rdma_get_cm_event()");
	return listener->state == CM_LISTENING ? 0 : cm_wrong_state(listener, "a listening one");
}

int rdma_get_request(struct rdma_cm_id *listen, struct rdma_cm_id **id)
{
	struct cm_id *listener = cm_enter(listen, __func__);
	struct ibv_qp_init_attr attr;
	struct rdma_cm_event *event;
	enum rdma_cm_event_type type;
	int error;

	if (!listener || cm_leave(listener, check_listener(listener, id)))
		return -1;
	error = cm_take_to_keep(__func__, listener, &event);
	if (error)
		return rdma_seterrno(error);
	type = event->event;
	if (type != RDMA_CM_EVENT_CONNECT_REQUEST) {
		cm_lock(listener, __func__);
		cm_keep_event(listener, event);
		error = type == RDMA_CM_EVENT_DEVICE_REMOVAL ? ENODEV : EINVAL;
		return cm_leave(listener, cm_fail(listener, error, "got %s, not a request",
						  rdma_event_str(type)));
	}
	event->id->event = event;
	attr = listener->qp_recipe;
	if (listener->makes_qps && rdma_create_qp(event->id, listen->pd, &attr))
		return undo(event->id);
	*id = event->id;
	return 0;
}
