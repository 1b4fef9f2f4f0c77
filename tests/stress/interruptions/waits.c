#include "waits.h"

#include <fcntl.h>

static struct side server, client;
static struct endpoint *flushed;
static struct ibv_async_event unacknowledged;
static struct rdma_cm_event *held;
static const struct remote nowhere;

void wait_finish(void)
{
	side_close(&client);
	side_close(&server);
}

static void connect_both(void)
{
	sides_connect(&server, &client);
}

static void send_message(void)
{
	side_post_receive(&server);
	side_post(&client, IBV_WR_SEND, SMALL, nowhere);
}

static void connect_and_arm(void)
{
	connect_both();
	arm(server.id->recv_cq);
}

static int get_cq_event(void)
{
	struct ibv_cq *cq;
	void *context;

	if (ibv_get_cq_event(server.id->recv_cq_channel, &cq, &context))
		return errno;
	assert_ptr_equal(cq, server.id->recv_cq);
	ibv_ack_cq_events(cq, 1);
	return 0;
}

const struct wait cq_event = { connect_and_arm, get_cq_event, send_message, NULL, false };

static int get_completion(int (*get)(struct rdma_cm_id *, struct ibv_wc *), struct rdma_cm_id *id)
{
	struct ibv_wc wc;

	if (get(id, &wc) < 0)
		return errno;
	expect_status(&wc, IBV_WC_SUCCESS);
	return 0;
}

static int get_receipt(void)
{
	return get_completion(rdma_get_recv_comp, server.id);
}

static int get_delivery(void)
{
	return get_completion(rdma_get_send_comp, client.id);
}

const struct wait receipt = { connect_both, get_receipt, send_message, NULL, false };
const struct wait delivery = { connect_both, get_delivery, send_message, NULL, false };

static void share_receives(void)
{
	flushed = new_endpoint(RC(.srq = new_srq(device()->pd, 1, 1), .channel = new_channel()));
	bring_up(flushed, IBV_QPS_INIT);
}

static void fail_qp(void)
{
	move_to(flushed, IBV_QPS_ERR);
}

static int get_async_event(void)
{
	struct ibv_async_event event;

	if (ibv_get_async_event(flushed->qp->context, &event))
		return errno;
	assert_int_equal(event.event_type, IBV_EVENT_QP_LAST_WQE_REACHED);
	ibv_ack_async_event(&event);
	return 0;
}

const struct wait async_event = { share_receives, get_async_event, fail_qp, NULL, false };

static void hold_async_event(void)
{
	share_receives();
	fail_qp();
	expect_zero(ibv_get_async_event(flushed->qp->context, &unacknowledged));
}

static int destroy_qp(void)
{
	return try_destroy(flushed->qp);
}

static void acknowledge_async_event(void)
{
	ibv_ack_async_event(&unacknowledged);
}

const struct wait qp_destruction = { hold_async_event, destroy_qp, acknowledge_async_event, NULL,
				     true };

static void hold_cq_event(void)
{
	struct ibv_cq *cq;
	void *context;

	flushed = new_endpoint(RC(.channel = new_channel()));
	bring_up(flushed, IBV_QPS_INIT);
	post_receive(flushed, 0, NO_DATA);
	arm(flushed->recv_cq);
	fail_qp();
	expect_zero(ibv_get_cq_event(flushed->recv_cq->channel, &cq, &context));
	destroy(flushed->qp);
}

static int destroy_cq(void)
{
	return try_destroy(flushed->recv_cq);
}

static void acknowledge_cq_event(void)
{
	ibv_ack_cq_events(flushed->recv_cq, 1);
}

const struct wait cq_destruction = { hold_cq_event, destroy_cq, acknowledge_cq_event, NULL, true };

static void listen_blocking(void)
{
	side_listen(&server, 0);
	expect_zero(fcntl(server.channel->fd, F_SETFL, 0));
}

static void write_event(void)
{
	expect_zero(rdma_write_cm_event(server.listener, RDMA_CM_EVENT_USER, 0, 0));
}

static int get_event(struct rdma_cm_id *id, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;

	if (rdma_get_cm_event(id->channel, &event))
		return errno;
	assert_int_equal(event->event, type);
	expect_zero(rdma_ack_cm_event(event));
	return 0;
}

static int get_written_event(void)
{
	return get_event(server.listener, RDMA_CM_EVENT_USER);
}

const struct wait cm_event = { listen_blocking, get_written_event, write_event, NULL, false };

static void hold_cm_event(void)
{
	side_listen(&server, 0);
	side_listen(&client, 0);
	write_event();
	held = side_next_event(&server);
}

static int destroy_id(void)
{
	struct rdma_cm_id *id = server.listener;

	server.listener = NULL;
	return rdma_destroy_id(id) ? errno : 0;
}

static int migrate_id(void)
{
	return rdma_migrate_id(server.listener, client.channel) ? errno : 0;
}

static void acknowledge_cm_event(void)
{
	expect_zero(rdma_ack_cm_event(held));
}

const struct wait id_destruction = { hold_cm_event, destroy_id, acknowledge_cm_event, NULL, true };
const struct wait id_migration = { hold_cm_event, migrate_id, acknowledge_cm_event, NULL, true };

static void find_server(void)
{
	side_resolve(&client, peer_rank(), side_listen(&server, 0));
	side_add_qp(&client, false);
}

static void call_server(void)
{
	expect_zero(rdma_connect(client.id, NULL));
}

static void listen_synchronously(void)
{
	find_server();
	expect_zero(rdma_migrate_id(server.listener, NULL));
}

static int get_request(void)
{
	return rdma_get_request(server.listener, &server.id) ? errno : 0;
}

const struct wait request = { listen_synchronously, get_request, call_server, NULL, false };

static void find_server_synchronously(void)
{
	find_server();
	expect_zero(rdma_migrate_id(client.id, NULL));
}

static int connect_synchronously(void)
{
	return rdma_connect(client.id, NULL) ? errno : 0;
}

static void answer(void)
{
	side_take_request(&server);
	side_add_qp(&server, false);
	expect_zero(rdma_accept(server.id, NULL));
}

static int learn_of_connection(void)
{
	return get_event(client.id, RDMA_CM_EVENT_ESTABLISHED);
}

const struct wait connection = { find_server_synchronously, connect_synchronously, answer,
				 learn_of_connection, false };

static void take_request_synchronously(void)
{
	if (device_is_iwarp())
		peer_skip("a known difference: iWARP's server does not wait for a confirmation");
	find_server();
	call_server();
	side_take_request(&server);
	side_add_qp(&server, false);
	expect_zero(rdma_migrate_id(server.id, NULL));
}

static int accept_synchronously(void)
{
	return rdma_accept(server.id, NULL) ? errno : 0;
}

static void confirm(void)
{
	side_expect(&client, RDMA_CM_EVENT_ESTABLISHED);
}

static int learn_of_confirmation(void)
{
	return get_event(server.id, RDMA_CM_EVENT_ESTABLISHED);
}

const struct wait acceptance = { take_request_synchronously, accept_synchronously, confirm,
				 learn_of_confirmation, false };
