#define PEER_HELPER
#include "manager.h"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <rdma/rdma_cma.h>

#include "events.h"
#include "hosts.h"

/* Loaded only here, so that the tests of other devices need no library but libibverbs. */
static void *find(const char *function)
{
	void *library = dlopen("librdmacm.so.1", RTLD_NOW);
	void *found = library ? dlsym(library, function) : NULL;

	if (!found)
		peer_fail("%s", dlerror());
	return found;
}

#define CM(function) ((__typeof__(&(function)))find(#function))
#define expect_zero(call) check_error((call) ? errno : 0, 0, #call)

static int destroy_channel(void *channel)
{
	CM(rdma_destroy_event_channel)(channel);
	return 0;
}

static int destroy_id(void *id)
{
	return CM(rdma_destroy_id)(id) ? errno : 0;
}

/* With a channel of its own, so that threads need not share one. */
static struct rdma_cm_id *new_id(void)
{
	struct rdma_event_channel *channel =
		own(expect_created(CM(rdma_create_event_channel)()), destroy_channel);
	struct rdma_cm_id *id;

	expect_zero(CM(rdma_create_id)(channel, &id, NULL, RDMA_PS_TCP));
	return own(id, destroy_id);
}

/* Returns the id that the event is about. */
static struct rdma_cm_id *expect_event(const struct rdma_cm_id *id, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *subject;

	if (!is_readable(id->channel->fd, PEER_WAIT_MS))
		peer_fail("%s did not come", CM(rdma_event_str)(type));
	expect_zero(CM(rdma_get_cm_event)(id->channel, &event));
	if (event->event != type)
		peer_fail("%s came with status %d, not %s. %s", CM(rdma_event_str)(event->event),
			  event->status, CM(rdma_event_str)(type), last_explanation());
	subject = event->id;
	expect_zero(CM(rdma_ack_cm_event)(event));
	return subject;
}

union socket_address {
	struct sockaddr any;
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
};

static union socket_address address_of(int rank, in_port_t port)
{
	union socket_address four = { .ipv4 = { .sin_family = AF_INET, .sin_port = port } };
	union socket_address six = { .ipv6 = { .sin6_family = AF_INET6, .sin6_port = port } };

	if (inet_pton(AF_INET, host_address(rank), &four.ipv4.sin_addr))
		return four;
	if (!inet_pton(AF_INET6, host_address(rank), &six.ipv6.sin6_addr))
		peer_fail("%s is not an IP address", host_address(rank));
	return six;
}

static struct rdma_cm_id *new_listener(in_port_t *port)
{
	union socket_address address = address_of(peer_rank(), 0);
	struct rdma_cm_id *listener = new_id();

	expect_zero(CM(rdma_bind_addr)(listener, &address.any));
	expect_zero(CM(rdma_listen)(listener, 1));
	*port = CM(rdma_get_src_port)(listener);
	return listener;
}

static struct rdma_conn_param parameters_of(const struct endpoint *endpoint)
{
	struct ibv_qp_attr attr = attributes_for(endpoint, IBV_QPS_RTS);

	return (struct rdma_conn_param){ .responder_resources = attr.max_dest_rd_atomic,
					 .initiator_depth = attr.max_rd_atomic,
					 .srq = endpoint->settings.srq != NULL,
					 .qp_num = endpoint->qp->qp_num };
}

static struct rdma_cm_id *call(const struct endpoint *endpoint, int rank, in_port_t port)
{
	struct rdma_conn_param parameters = parameters_of(endpoint);
	union socket_address address = address_of(rank, port);
	struct rdma_cm_id *id = new_id();

	expect_zero(CM(rdma_resolve_addr)(id, NULL, &address.any, PEER_WAIT_MS));
	expect_event(id, RDMA_CM_EVENT_ADDR_RESOLVED);
	expect_zero(CM(rdma_resolve_route)(id, PEER_WAIT_MS));
	expect_event(id, RDMA_CM_EVENT_ROUTE_RESOLVED);
	expect_zero(CM(rdma_connect)(id, &parameters));
	return id;
}

static struct rdma_cm_id *answer(const struct endpoint *endpoint, struct rdma_cm_id *listener)
{
	struct rdma_conn_param parameters = parameters_of(endpoint);
	struct rdma_cm_id *id =
		own(expect_event(listener, RDMA_CM_EVENT_CONNECT_REQUEST), destroy_id);

	expect_zero(CM(rdma_accept)(id, &parameters));
	destroy(listener);
	return id;
}

static void await_connection(struct endpoint *endpoint, struct rdma_cm_id *id)
{
	endpoint->id = id;
	expect_event(id, RDMA_CM_EVENT_ESTABLISHED);
	/* The query also brings the library's copy of the state up to date. */
	assert_int_equal(state_of(endpoint), IBV_QPS_RTS);
}

void manager_connect(struct endpoint *endpoint, int rank)
{
	struct rdma_cm_id *listener;
	in_port_t port;

	if (peer_rank() < rank) {
		peer_receive(rank, &port, sizeof(port));
		await_connection(endpoint, call(endpoint, rank, port));
	} else {
		listener = new_listener(&port);
		peer_send(rank, &port, sizeof(port));
		await_connection(endpoint, answer(endpoint, listener));
	}
	/* Or one could end the connection before the other has seen it. */
	peer_wake(rank);
	peer_wait(rank);
}

void manager_connect_locally(struct endpoint *one, struct endpoint *other)
{
	in_port_t port;
	struct rdma_cm_id *listener = new_listener(&port);
	struct rdma_cm_id *caller = call(one, peer_rank(), port);
	struct rdma_cm_id *called = answer(other, listener);

	await_connection(one, caller);
	await_connection(other, called);
}

void manager_release(struct endpoint *endpoint)
{
	struct rdma_event_channel *channel;

	if (!endpoint->id)
		return;
	channel = endpoint->id->channel;
	destroy(endpoint->id);
	destroy(channel);
	endpoint->id = NULL;
}
