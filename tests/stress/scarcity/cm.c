/* Connecting through rdma_cm. Rank 1 listens. */
#include <arpa/inet.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <string.h>

#include "ends.h"
#include "scenarios.h"
#include "tests/behaviour/support/hosts.h"

#define SIZE 9000
#define PRIVATE_SIZE 40
#define RESOLVE_MS 20000
/* More than a block of QP numbers. */
#define MANY_QPS 300

static int destroy_channel(struct rdma_event_channel *channel)
{
	rdma_destroy_event_channel(channel);
	return 0;
}

static int destroy_qp(struct rdma_cm_id *id)
{
	rdma_destroy_qp(id);
	return 0;
}

static int free_addresses(struct rdma_addrinfo *addresses)
{
	rdma_freeaddrinfo(addresses);
	return 0;
}

/* A copy of the next event, which has been acknowledged. Any other than that type gives up. */
static struct rdma_cm_event await_event(struct rdma_event_channel *channel,
					enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event, copy;
	bool intact = true;

	AWAIT(is_readable(channel->fd));
	CALL(rdma_get_cm_event(channel, &event));
	copy = *event;
	if (copy.event == RDMA_CM_EVENT_CONNECT_REQUEST) {
		intact = copy.param.conn.private_data_len >= PRIVATE_SIZE &&
			 !memcmp(copy.param.conn.private_data, pattern(5), PRIVATE_SIZE);
		UNDO(rdma_destroy_id, copy.id);
	}
	REQUIRE(!rdma_ack_cm_event(event) && intact);
	/* The end of a connection is its own explanation. */
	if (copy.event != type && copy.event == RDMA_CM_EVENT_DISCONNECTED)
		give_up(rdma_event_str(copy.event), "the peer has gone");
	if (copy.event != type)
		give_up(rdma_event_str(copy.event), copy.status ? new_cause() : NULL);
	return copy;
}

static struct rdma_cm_id *listen_or_resolve(enum rdma_port_space space)
{
	struct rdma_event_channel *channel = OWN(rdma_create_event_channel(), destroy_channel);
	struct sockaddr_in address = address_of(1);
	struct rdma_addrinfo *found, hints = { .ai_port_space = space };
	struct rdma_cm_id *id;
	__be16 port = 0, theirs;
	char service[8];

	CALL(rdma_create_id(channel, &id, NULL, space));
	UNDO(rdma_destroy_id, id);
	if (rank) {
		CALL(rdma_bind_addr(id, (struct sockaddr *)&address));
		CALL(rdma_listen(id, 1));
		port = rdma_get_src_port(id);
	}
	trade(&port, &theirs, sizeof(port));
	if (rank)
		return id;

	snprintf(service, sizeof(service), "%u", ntohs(theirs));
	/* It has the errors of getaddrinfo() too. */
	step_begin("rdma_getaddrinfo");
	if (rdma_getaddrinfo(inet_ntoa(address.sin_addr), service, &hints, &found))
		give_up("rdma_getaddrinfo", new_cause());
	UNDO(free_addresses, found);
	CALL(rdma_resolve_addr(id, NULL, found->ai_dst_addr, RESOLVE_MS));
	await_event(channel, RDMA_CM_EVENT_ADDR_RESOLVED);
	CALL(rdma_resolve_route(id, RESOLVE_MS));
	await_event(channel, RDMA_CM_EVENT_ROUTE_RESOLVED);
	return id;
}

static struct end equip(struct rdma_cm_id *id, enum ibv_qp_type type)
{
	struct end end = { .context = id->verbs };
	struct ibv_qp_init_attr attributes;

	end.pd = OWN(ibv_alloc_pd(end.context), ibv_dealloc_pd);
	add_cq(&end, false);
	add_memory(&end, SIZE);
	attributes = qp_attributes(&end, type);
	CALL(rdma_create_qp(id, end.pd, &attributes));
	UNDO(destroy_qp, id);
	end.qp = id->qp;
	return end;
}

static void call_or_accept(struct rdma_cm_id *id)
{
	struct rdma_conn_param terms = { .private_data = pattern(5),
					 .private_data_len = PRIVATE_SIZE,
					 .responder_resources = 1,
					 .initiator_depth = 1,
					 .retry_count = 7,
					 .rnr_retry_count = 7 };

	if (rank)
		TALK(rdma_accept(id, &terms));
	else
		TALK(rdma_connect(id, &terms));
}

void scenario_cm(void)
{
	struct rdma_cm_id *id;
	struct end end;

	begin_shortage();
	id = listen_or_resolve(RDMA_PS_TCP);
	if (rank)
		id = await_event(id->channel, RDMA_CM_EVENT_CONNECT_REQUEST).id;
	end = equip(id, IBV_QPT_RC);
	call_or_accept(id);
	await_event(id->channel, RDMA_CM_EVENT_ESTABLISHED);
	trade_cards(&end);
	exchange(&end, SIZE);
	meet();
	if (!rank)
		TALK(rdma_disconnect(id));
	await_event(id->channel, RDMA_CM_EVENT_DISCONNECTED);
}

/* Long after they have joined the fabric, a first listener and more QPs must be recorded there. */
void scenario_joined(void)
{
	struct end end = open_end();
	struct ibv_qp_init_attr attributes;

	add_cq(&end, false);
	add_qp(&end, IBV_QPT_UD);
	attributes = qp_attributes(&end, IBV_QPT_UD);
	begin_shortage();
	listen_or_resolve(RDMA_PS_TCP);
	for (int i = 0; i < MANY_QPS; i++)
		REQUIRE(!ibv_destroy_qp(MAKE(ibv_create_qp(end.pd, &attributes))));
}

static void deliver(struct end *end, struct rdma_cm_event event)
{
	end->peer.qp_num = event.param.ud.qp_num;
	deliver_unreliably(end,
			   OWN(ibv_create_ah(end->pd, &event.param.ud.ah_attr), ibv_destroy_ah),
			   event.param.ud.qkey, 1000);
}

void scenario_cm_datagrams(void)
{
	struct sockaddr_in group = { .sin_family = AF_INET, .sin_addr = { htonl(0xef010203) } };
	struct rdma_cm_id *id = listen_or_resolve(RDMA_PS_UDP);
	struct end end = { 0 };

	if (!rank)
		end = equip(id, IBV_QPT_UD);
	begin_shortage();
	if (rank) {
		id = await_event(id->channel, RDMA_CM_EVENT_CONNECT_REQUEST).id;
		end = equip(id, IBV_QPT_UD);
	}
	call_or_accept(id);
	if (rank)
		deliver_unreliably(&end, NULL, 0, 1000);
	else
		deliver(&end, await_event(id->channel, RDMA_CM_EVENT_ESTABLISHED));
	if (!on_one_host(0, 1))
		return;

	CALL(rdma_create_id(id->channel, &id, NULL, RDMA_PS_UDP));
	UNDO(rdma_destroy_id, id);
	CALL(rdma_resolve_addr(id, NULL, (struct sockaddr *)&group, RESOLVE_MS));
	await_event(id->channel, RDMA_CM_EVENT_ADDR_RESOLVED);
	end = equip(id, IBV_QPT_UD);
	CALL(rdma_join_multicast(id, (struct sockaddr *)&group, NULL));
	deliver(&end, await_event(id->channel, RDMA_CM_EVENT_MULTICAST_JOIN));
	CALL(rdma_leave_multicast(id, (struct sockaddr *)&group));
}
