#include "connection.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>

bool fail(const char *what)
{
	perror(what);
	return false;
}

/* Many verbs return their error, and need not set errno. */
static bool check(int error, const char *what)
{
	errno = error;
	return !error || fail(what);
}

bool create_endpoint(struct rdma_cm_id **id, const char *host, const char *port, bool passive)
{
	struct rdma_addrinfo hints = { .ai_flags = passive ? RAI_PASSIVE : 0,
				       .ai_port_space = RDMA_PS_TCP };
	struct ibv_qp_init_attr qp = {
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = 1,
	};
	struct rdma_addrinfo *address;
	int error = rdma_getaddrinfo(host, port, &hints, &address);
	bool created;

	if (error == -1)
		return fail("rdma_getaddrinfo");
	if (error) {
		fprintf(stderr, "%s port %s: %s\n", host, port, gai_strerror(error));
		return false;
	}
	/* Calls on such an id are synchronous: each returns once its event has come. */
	created = !rdma_create_ep(id, address, NULL, &qp) || fail("rdma_create_ep");
	rdma_freeaddrinfo(address);
	return created;
}

bool register_memory(struct connection *connection)
{
	struct ibv_pd *pd = connection->id->pd;

	connection->request_mr = ibv_reg_mr(pd, &connection->request, sizeof(connection->request),
					    IBV_ACCESS_LOCAL_WRITE);
	if (!connection->request_mr)
		return fail("ibv_reg_mr");
	/* On iWARP, the buffer into which the server reads needs REMOTE_WRITE too. */
	connection->text_mr = ibv_reg_mr(pd, connection->text, sizeof(connection->text),
					 IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ |
						 IBV_ACCESS_REMOTE_WRITE);
	return connection->text_mr || fail("ibv_reg_mr");
}

void destroy_connection(struct connection *connection)
{
	if (!connection->id)
		return;
	/* The QP goes first, since its posted work refers to the memory. */
	rdma_destroy_qp(connection->id);
	if (connection->text_mr)
		check(ibv_dereg_mr(connection->text_mr), "ibv_dereg_mr");
	if (connection->request_mr)
		check(ibv_dereg_mr(connection->request_mr), "ibv_dereg_mr");
	rdma_destroy_ep(connection->id);
}

/* Sleeps until the CQ has a completion, or the peer has gone. */
static bool await_completion(struct rdma_cm_id *id, struct ibv_cq *cq, struct ibv_wc *wc)
{
	struct pollfd watched[] = { { .fd = cq->channel->fd, .events = POLLIN },
				    { .fd = id->channel->fd, .events = POLLIN } };
	void *context;
	int found;

	for (;;) {
		/* Arm, then look: a completion that came before the arming gives no event. */
		if (!check(ibv_req_notify_cq(cq, 0), "ibv_req_notify_cq"))
			return false;
		found = ibv_poll_cq(cq, 1, wc);
		if (found || watched[1].revents)
			break;
		if (poll(watched, 2, -1) < 0 && errno != EINTR)
			return fail("poll");
		if (watched[0].revents) {
			if (ibv_get_cq_event(cq->channel, &cq, &context))
				return fail("ibv_get_cq_event");
			ibv_ack_cq_events(cq, 1);
		}
	}
	if (found > 0 && wc->status == IBV_WC_SUCCESS)
		return true;
	if (found > 0)
		fprintf(stderr, "work failed: %s\n", ibv_wc_status_str(wc->status));
	else
		fputs(found ? "ibv_poll_cq failed\n" : "the peer has gone\n", stderr);
	return false;
}

bool post_receive(struct connection *connection)
{
	struct ibv_sge buffer = { .addr = (uintptr_t)&connection->request,
				  .length = sizeof(connection->request),
				  .lkey = connection->request_mr->lkey };
	struct ibv_recv_wr work = { .sg_list = &buffer, .num_sge = 1 };
	struct ibv_recv_wr *refused;

	return check(ibv_post_recv(connection->id->qp, &work, &refused), "ibv_post_recv");
}

bool await_receive(struct connection *connection, uint32_t length)
{
	struct ibv_wc wc;

	if (!await_completion(connection->id, connection->id->recv_cq, &wc))
		return false;
	if (wc.byte_len != length)
		fprintf(stderr, "the peer sent %u bytes, not %u\n", wc.byte_len, length);
	return wc.byte_len == length;
}

bool perform(struct connection *connection, struct ibv_send_wr work, struct ibv_mr *mr,
	     uint32_t length)
{
	struct ibv_sge buffer = { .addr = (uintptr_t)mr->addr, .length = length, .lkey = mr->lkey };
	struct ibv_send_wr *refused;
	struct ibv_wc wc;

	work.sg_list = &buffer;
	/* Some adapters take a buffer of length 0 for one of 2 GiB. */
	work.num_sge = length > 0;
	return check(ibv_post_send(connection->id->qp, &work, &refused), "ibv_post_send") &&
	       await_completion(connection->id, connection->id->send_cq, &wc);
}
