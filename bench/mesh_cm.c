/* Connects a mesh through rdma_cm, on loopback. The higher rank of each pair is its client. */
#include <arpa/inet.h>
#include <err.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <string.h>

#include "bench/mesh.h"

#define FIRST_PORT 20000
#define WINDOW 64 /* connections that one process has under way as a client */
#define BACKLOG 8192
#define RESOLVE_MS 10000

static struct sockaddr_in address_of(size_t rank)
{
	return (struct sockaddr_in){ .sin_family = AF_INET,
				     .sin_port = htons(FIRST_PORT + rank),
				     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
}

struct ibv_context *mesh_cm_listen(struct member *member)
{
	struct sockaddr_in address = address_of(member->rank);
	struct ibv_context **contexts = rdma_get_devices(NULL), *context;
	struct rdma_cm_id *id;

	if (!contexts || !contexts[0])
		errx(EXIT_FAILURE, "no RDMA device; use `verbena run`");
	context = contexts[0];
	rdma_free_devices(contexts);
	member->events = rdma_create_event_channel();
	rc_require(member->events && !rdma_create_id(member->events, &id, NULL, RDMA_PS_TCP) &&
		   !rdma_bind_addr(id, (struct sockaddr *)&address) && !rdma_listen(id, BACKLOG));
	return context;
}

/* A client's context is the place of its QP. */
static void dial(struct member *member, size_t slot)
{
	struct sockaddr_in address = address_of(slot / member->per_pair);
	struct rdma_cm_id *id;

	rc_require(!rdma_create_id(member->events, &id, &member->qps[slot], RDMA_PS_TCP) &&
		   !rdma_resolve_addr(id, NULL, (struct sockaddr *)&address, RESOLVE_MS));
}

static void create_qp(struct member *member, struct rdma_cm_id *id, size_t slot)
{
	struct ibv_qp_init_attr init = rc_qp_attributes(&member->device);

	rc_require(!rdma_create_qp(id, member->device.pd, &init));
	member->qps[slot] = id->qp;
}

/* A request carries the slot that its QP has in the server. */
static void request(struct member *member, struct rdma_cm_id *id)
{
	size_t slot = (struct ibv_qp **)id->context - member->qps;
	size_t theirs = mesh_slot(member, member->rank, slot % member->per_pair);
	struct rdma_conn_param param = { .private_data = &theirs,
					 .private_data_len = sizeof(theirs),
					 .retry_count = 7,
					 .rnr_retry_count = 7 };

	create_qp(member, id, slot);
	rc_require(!rdma_connect(id, &param));
}

static void answer(struct member *member, const struct rdma_cm_event *event)
{
	struct rdma_conn_param param = { .rnr_retry_count = 7 };
	size_t slot;

	memcpy(&slot, event->param.conn.private_data, sizeof(slot));
	if (slot >= member->ranks * member->per_pair || member->qps[slot])
		errx(EXIT_FAILURE, "a request for slot %zu, which is not free", slot);
	create_qp(member, event->id, slot);
	rc_require(!rdma_accept(event->id, &param));
}

void mesh_cm_connect(struct member *member)
{
	size_t to_dial = member->rank * member->per_pair, dialled = 0, under_way = 0;
	size_t left = (member->ranks - 1) * member->per_pair;

	while (left) {
		struct rdma_cm_event *event;

		for (; dialled < to_dial && under_way < WINDOW; under_way++)
			dial(member, dialled++);
		rc_require(!rdma_get_cm_event(member->events, &event));
		switch (event->event) {
		case RDMA_CM_EVENT_ADDR_RESOLVED:
			rc_require(!rdma_resolve_route(event->id, RESOLVE_MS));
			break;
		case RDMA_CM_EVENT_ROUTE_RESOLVED:
			request(member, event->id);
			break;
		case RDMA_CM_EVENT_CONNECT_REQUEST:
			answer(member, event);
			break;
		case RDMA_CM_EVENT_ESTABLISHED:
			under_way -= event->id->context != NULL;
			left--;
			break;
		default:
			errx(EXIT_FAILURE, "%s, status %d", rdma_event_str(event->event),
			     event->status);
		}
		rc_require(!rdma_ack_cm_event(event));
	}
}
