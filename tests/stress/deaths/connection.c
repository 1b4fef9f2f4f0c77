#include "connection.h"

#include <infiniband/verbena.h>
#include <poll.h>

/* An event must come, whatever becomes of the peer. Gives its id if it is of that type. */
static struct rdma_cm_id *await_event(struct connection *connection, const struct party *party,
				      enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	party->me->may_wait = true;
	MUST(party, !rdma_get_cm_event(connection->channel, &event));
	party->me->may_wait = false;
	id = event->event == type ? event->id : NULL;
	if (!id && (type == RDMA_CM_EVENT_DISCONNECTED || !party_has_excuse(party)))
		party_fail(party, "%s, status %d, came in place of %s: %s",
			   rdma_event_str(event->event), event->status, rdma_event_str(type),
			   verbena_last_error());
	rdma_ack_cm_event(event);
	return id;
}

static struct rdma_cm_id *new_id(struct connection *connection, const struct party *party)
{
	uint8_t timeout = plan_ack_timeout(party->plan);
	struct rdma_cm_id *id;

	MUST(party, !rdma_create_id(connection->channel, &id, NULL, RDMA_PS_TCP));
	party_must(party, !rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &timeout,
					   sizeof(timeout)));
	return id;
}

static bool take_request(struct connection *connection, const struct party *party)
{
	struct sockaddr_in own = party_address(party->rank, 0);
	struct pollfd events = { connection->channel->fd, POLLIN, 0 };

	connection->listener = new_id(connection, party);
	MUST(party, !rdma_bind_addr(connection->listener, (struct sockaddr *)&own));
	MUST(party, !rdma_listen(connection->listener, 1));
	party->me->port = rdma_get_src_port(connection->listener);
	party->me->addressed = true;
	party_enter(party, CONNECTING);
	while (poll(&events, 1, 1) < 1) {
		party->me->beats++;
		if (party_is_alone(party))
			return false;
	}
	connection->id = await_event(connection, party, RDMA_CM_EVENT_CONNECT_REQUEST);
	return connection->id;
}

static bool find_route(struct connection *connection, const struct party *party)
{
	struct sockaddr_in server;

	connection->id = new_id(connection, party);
	if (!party_await(party, &party->other->addressed))
		return false;
	server = party_address(!party->rank, party->other->port);
	MUST(party, !rdma_resolve_addr(connection->id, NULL, (struct sockaddr *)&server, 20000));
	return await_event(connection, party, RDMA_CM_EVENT_ADDR_RESOLVED) &&
	       MUST(party, !rdma_resolve_route(connection->id, 20000)) &&
	       await_event(connection, party, RDMA_CM_EVENT_ROUTE_RESOLVED);
}

bool connection_make(struct connection *connection, const struct party *party)
{
	bool serves = party->plan->server == party->rank;
	struct rdma_conn_param terms = { .responder_resources = FLOW_READS,
					 .initiator_depth = FLOW_READS,
					 .retry_count = FLOW_RETRIES,
					 .rnr_retry_count = FLOW_RNR_FOR_EVER };
	struct ibv_qp_init_attr init;

	*connection = (struct connection){ 0 };
	MUST(party, (connection->channel = rdma_create_event_channel()));
	if (!(serves ? take_request(connection, party) : find_route(connection, party)))
		return false;
	/* A server has been connecting since it listened, but these are no steps of that. */
	party_enter(party, OPENING);
	flow_open(&connection->flow, party, connection->id->verbs);
	party_enter(party, CONNECTING);
	init = flow_qp_attr(&connection->flow);
	MUST(party, !rdma_create_qp(connection->id, connection->flow.pd, &init));
	flow_start(&connection->flow, connection->id->qp);
	return (serves ? TRY(party, !rdma_accept(connection->id, &terms))
		       : TRY(party, !rdma_connect(connection->id, &terms))) &&
	       await_event(connection, party, RDMA_CM_EVENT_ESTABLISHED);
}

static int destroy_ids_qp(void *id)
{
	rdma_destroy_qp(id);
	return 0;
}

void round_by_cm(const struct party *party)
{
	struct connection connection;
	bool established = connection_make(&connection, party);

	if (established)
		flow_run(&connection.flow);
	if (established && party_peer_is_dead(party) && !party->plan->ends_early)
		await_event(&connection, party, RDMA_CM_EVENT_DISCONNECTED);
	party->me->ending = true;
	if (connection.flow.qp)
		flow_close(&connection.flow, destroy_ids_qp, connection.id);
	party->me->ended = true;
	if (connection.id)
		MUST(party, !rdma_destroy_id(connection.id));
	if (connection.listener)
		MUST(party, !rdma_destroy_id(connection.listener));
	rdma_destroy_event_channel(connection.channel);
}
