/* Many connections and many processes, under the default limit on open files. */
#include <sys/resource.h>

#include "support.h"

#define OPEN_FILES 1024
#define CONNECTIONS 10000
#define PROCESSES 80

struct node {
	struct rdma_event_channel *channel;
	struct rdma_cm_id *listener;
	struct ibv_cq *cq;
	struct rdma_cm_id **ids;
	int count, established, disconnected;
};

static struct node start_node(int connections)
{
	struct node node = { .ids = calloc(connections, sizeof(*node.ids)) };
	struct rlimit limit;

	assert_ok(getrlimit(RLIMIT_NOFILE, &limit));
	limit.rlim_cur = OPEN_FILES;
	assert_ok(setrlimit(RLIMIT_NOFILE, &limit));
	node.channel = new_channel();
	node.listener = listen_at(node.channel, RDMA_PS_TCP, host, 0);
	node.cq = ibv_create_cq(node.listener->verbs, 2 * connections, NULL, NULL, 0);
	return node;
}

static void call(struct node *node, int rank, uint16_t port)
{
	struct rdma_cm_id *id = new_id(node->channel, RDMA_PS_TCP);

	assert_ok(rdma_resolve_addr(id, NULL, address(host_of(rank), port), TIMEOUT_MS));
}

static void adopt(struct node *node, struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr attr = { .send_cq = node->cq,
					 .recv_cq = node->cq,
					 .cap = { .max_send_wr = 1, .max_recv_wr = 1 },
					 .qp_type = IBV_QPT_RC,
					 .sq_sig_all = 1 };

	assert_ok(rdma_create_qp(id, NULL, &attr));
	assert_ok(rdma_post_recvv(id, NULL, NULL, 0));
	node->ids[node->count++] = id;
}

static void handle_event(struct node *node)
{
	struct rdma_cm_event *event = next_event(node->channel);

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		assert_ok(rdma_resolve_route(event->id, TIMEOUT_MS));
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		adopt(node, event->id);
		assert_ok(rdma_connect(event->id, NULL));
		break;
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		adopt(node, event->id);
		assert_ok(rdma_accept(event->id, NULL));
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		node->established++;
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		node->disconnected++;
		break;
	case RDMA_CM_EVENT_TIMEWAIT_EXIT:
		break;
	default:
		peer_fail("%s: %s", rdma_event_str(event->event), verbena_last_error());
	}
	assert_ok(rdma_ack_cm_event(event));
}

static void use_every_connection(struct node *node, int connections)
{
	while (node->established < connections)
		handle_event(node);
	peer_barrier();
	for (int i = 0; i < connections; i++)
		assert_ok(rdma_post_sendv(node->ids[i], NULL, NULL, 0, 0));
	for (int i = 0; i < 2 * connections; i++)
		assert_int_equal(next_completion(node->cq).status, IBV_WC_SUCCESS);
	peer_barrier();
}

static void finish(struct node *node)
{
	while (node->disconnected < node->count)
		handle_event(node);
	for (int i = 0; i < node->count; i++)
		destroy(node->ids[i]);
	free(node->ids);
}

PEER_TEST(ten_thousand_connections, 2)
{
	struct node node = start_node(CONNECTIONS);
	uint16_t port = peer_swap_value(port_of(node.listener));

	for (int i = 0; !is_server() && i < CONNECTIONS; i++)
		call(&node, SERVER, port);
	use_every_connection(&node, CONNECTIONS);
	if (!is_server())
		peer_await_kill();
	peer_kill(CLIENT);
	finish(&node);
}

PEER_TEST(eighty_processes_all_connected, PROCESSES)
{
	struct node node = start_node(PROCESSES - 1);
	uint16_t port = port_of(node.listener);

	for (int rank = peer_rank() + 1; rank < PROCESSES; rank++)
		peer_send(rank, &port, sizeof(port));
	for (int rank = 0; rank < peer_rank(); rank++) {
		peer_receive(rank, &port, sizeof(port));
		call(&node, rank, port);
	}
	use_every_connection(&node, PROCESSES - 1);
	for (int i = 0; i < node.count; i++)
		assert_ok(rdma_disconnect(node.ids[i]));
	finish(&node);
}
