#include "side.h"

#include <arpa/inet.h>
#include <stdlib.h>

#include "tests/behaviour/support/hosts.h"

void nap_uncancelled(struct peer_patience *patience, const char *what)
{
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	peer_be_patient(patience, what);
	pthread_setcancelstate(state, NULL);
}

struct sockaddr_in address_of(int rank, in_port_t port)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = port };

	assert_true(inet_pton(AF_INET, host_address(rank) ?: "127.0.0.1", &address.sin_addr));
	return address;
}

static struct rdma_cm_id *new_id(struct side *side)
{
	struct rdma_cm_id *id;

	side->channel = expect_created(rdma_create_event_channel());
	make_non_blocking(side->channel->fd);
	expect_zero(rdma_create_id(side->channel, &id, NULL, RDMA_PS_TCP));
	return id;
}

in_port_t side_listen(struct side *side, in_port_t port)
{
	struct sockaddr_in address = address_of(peer_rank(), port);

	side->listener = new_id(side);
	expect_zero(rdma_bind_addr(side->listener, (struct sockaddr *)&address));
	expect_zero(rdma_listen(side->listener, 0));
	return rdma_get_src_port(side->listener);
}

void side_resolve(struct side *side, int rank, in_port_t port)
{
	struct sockaddr_in address = address_of(rank, port);

	side->id = new_id(side);
	expect_zero(rdma_resolve_addr(side->id, NULL, (struct sockaddr *)&address, PEER_WAIT_MS));
	side_expect(side, RDMA_CM_EVENT_ADDR_RESOLVED);
	expect_zero(rdma_resolve_route(side->id, PEER_WAIT_MS));
	side_expect(side, RDMA_CM_EVENT_ROUTE_RESOLVED);
}

/* Like read(), the call is a cancellation point even if it does not block. */
static bool take_event(const struct side *side, struct rdma_cm_event **event)
{
	int state, error;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	error = rdma_get_cm_event(side->channel, event) ? errno : 0;
	pthread_setcancelstate(state, NULL);
	if (error)
		expect_error(error, EAGAIN);
	return !error;
}

struct rdma_cm_event *side_next_event(const struct side *side)
{
	struct rdma_cm_event *event;

	await_uncancelled(take_event(side, &event));
	return event;
}

static struct rdma_cm_id *subject_of_next(const struct side *side, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event = side_next_event(side);
	struct rdma_cm_id *id = event->id;

	if (event->event != type)
		peer_fail("%s came with status %d, not %s. %s", rdma_event_str(event->event),
			  event->status, rdma_event_str(type), last_explanation());
	expect_zero(rdma_ack_cm_event(event));
	return id;
}

void side_expect(const struct side *side, enum rdma_cm_event_type type)
{
	assert_ptr_equal(subject_of_next(side, type), side->id);
}

void side_take_request(struct side *side)
{
	side->id = subject_of_next(side, RDMA_CM_EVENT_CONNECT_REQUEST);
}

void side_add_qp(struct side *side, bool shareable)
{
	struct ibv_qp_init_attr attr = { .qp_type = IBV_QPT_RC,
					 .sq_sig_all = 1,
					 .cap = { 16, 16, 1, 1, 0 } };

	expect_zero(rdma_create_qp(side->id, NULL, &attr));
	side->bytes = expect_created(shareable ? ibv_alloc_buf(side->id->pd, SIDE_BYTES, &side->buf)
					       : calloc(1, SIDE_BYTES));
	side->mr = expect_created(ibv_reg_mr(side->id->pd, side->bytes, SIDE_BYTES, FULL_ACCESS));
}

void side_close(struct side *side)
{
	if (side->id && side->id->qp)
		rdma_destroy_qp(side->id);
	if (side->mr)
		expect_ok(ibv_dereg_mr(side->mr));
	if (side->buf)
		ibv_free_buf(side->buf);
	else
		free(side->bytes);
	if (side->id)
		expect_zero(rdma_destroy_id(side->id));
	if (side->listener)
		expect_zero(rdma_destroy_id(side->listener));
	if (side->channel)
		rdma_destroy_event_channel(side->channel);
	*side = (struct side){ 0 };
}

void sides_connect(struct side *server, struct side *client)
{
	side_resolve(client, peer_rank(), side_listen(server, 0));
	side_add_qp(client, false);
	expect_zero(rdma_connect(client->id, NULL));
	side_take_request(server);
	side_add_qp(server, true);
	expect_zero(rdma_accept(server->id, NULL));
	side_expect(client, RDMA_CM_EVENT_ESTABLISHED);
	side_expect(server, RDMA_CM_EVENT_ESTABLISHED);
}

void side_post(const struct side *side, enum ibv_wr_opcode opcode, size_t size,
	       struct remote remote)
{
	struct ibv_sge sge = mr_slice(side->mr, 0, size);
	struct ibv_send_wr *bad, request = { .sg_list = &sge,
					     .num_sge = size != 0,
					     .opcode = opcode,
					     .wr.rdma = { remote.address, (uint32_t)remote.rkey } };

	expect_ok(ibv_post_send(side->id->qp, &request, &bad));
}

void side_post_receive(const struct side *side)
{
	expect_zero(rdma_post_recv(side->id, NULL, side->bytes, SIDE_BYTES, side->mr));
}

struct ibv_wc await_success(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	await_uncancelled(poll_one(cq, &wc));
	expect_status(&wc, IBV_WC_SUCCESS);
	return wc;
}
