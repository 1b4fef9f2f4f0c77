#include "connection.h"

#include <infiniband/verbena.h>
#include <poll.h>
#include <signal.h>
#include <string.h>

#define RETRIES 7
#define RNR_FOR_EVER 7

/* Short where a death takes that long to show, and long where a stop must not end a connection. */
static uint8_t ack_timeout(const struct plan *plan)
{
	if (run.link == LOCAL)
		return 10;
	if (run.link == ROCE)
		return plan->signal == SIGKILL ? 11 : 19;
	return 20;
}

static struct ibv_context *open_device(const struct party *party)
{
	struct ibv_context *context = NULL;
	struct ibv_device **list;

	MUST(party, (list = ibv_get_device_list(NULL)));
	for (struct ibv_device **each = list; *each; each++) {
		if (!strcmp(ibv_get_device_name(*each), run.device))
			MUST(party, (context = ibv_open_device(*each)));
	}
	ibv_free_device_list(list);
	if (!context)
		party_fail(party, "there is no device %s", run.device);
	return context;
}

static void make_qp(const struct party *party, struct flow *flow)
{
	struct ibv_context *context = flow->pd->context;
	struct ibv_qp_init_attr init = flow_qp_attr(flow);
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = 1,
		.qp_access_flags =
			IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC,
	};
	struct ibv_port_attr port;
	struct ibv_qp *qp;

	party_enter(party, CONNECTING);
	MUST(party, (qp = ibv_create_qp(flow->pd, &init)));
	party_must(party, !ibv_modify_qp(qp, &attr,
					 IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
						 IBV_QP_ACCESS_FLAGS) &&
				  !ibv_query_port(context, 1, &port) &&
				  !ibv_query_gid(context, 1, run.gid_index, &party->me->gid));
	flow_start(flow, qp);
	party->me->lid = port.lid;
	party->me->qp_num = qp->qp_num;
	party->me->addressed = true;
}

/* These work even if the peer is dead: only a request finds that out. */
static void connect_qp(const struct party *party, struct ibv_qp *qp)
{
	const int to_receive = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
			       IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	const int to_send = IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
			    IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTR,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = party->other->qp_num,
		.rq_psn = party->plan->seed & 0xffffff,
		.sq_psn = party->plan->seed & 0xffffff,
		.ah_attr = { .grh = { .dgid = party->other->gid, .sgid_index = run.gid_index },
			     .dlid = party->other->lid,
			     .is_global = run.link == ROCE,
			     .port_num = 1 },
		.max_rd_atomic = FLOW_READS,
		.max_dest_rd_atomic = FLOW_READS,
		.min_rnr_timer = 12,
		.timeout = ack_timeout(party->plan),
		.retry_cnt = RETRIES,
		.rnr_retry = RNR_FOR_EVER,
	};

	MUST(party, !ibv_modify_qp(qp, &attr, to_receive));
	party->me->ready = true;
	attr.qp_state = IBV_QPS_RTS;
	MUST(party, !ibv_modify_qp(qp, &attr, to_send));
}

static int destroy_own_qp(void *qp)
{
	return ibv_destroy_qp(qp);
}

void round_by_hand(const struct party *party)
{
	struct ibv_context *context = open_device(party);
	struct flow flow;

	flow_open(&flow, party, context);
	make_qp(party, &flow);
	if (party_await(party, &party->other->addressed)) {
		connect_qp(party, flow.qp);
		party_await(party, &party->other->ready);
		flow_run(&flow);
	}
	flow_close(&flow, destroy_own_qp, flow.qp);
	MUST(party, !ibv_close_device(context));
}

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
	uint8_t timeout = ack_timeout(party->plan);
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
					 .retry_count = RETRIES,
					 .rnr_retry_count = RNR_FOR_EVER };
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
