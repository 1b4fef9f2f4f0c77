/* What a connection's owner does, and what the device finds out. */
#include <errno.h>

#include "providers/soft/roce/cm/internal.h"

/* ICMP may be read late, and be about a process that had the port before a peer heard so lately. */
#define FRESH (50 * VB_MILLISECOND)

static void start_transaction(struct ibcm_connection *connection, enum ibcm_type type)
{
	connection->transaction = (uint64_t)type << 32 | connection->own_id;
}

int ibcm_connect(struct ibcm *machine, const struct roce_path *path,
		 const struct ibcm_message *request, void *owner,
		 struct ibcm_connection **connection)
{
	struct ibcm_connection *made;
	int error = ibcm_open(machine, path, IBCM_REQ_SENT, &made);

	if (error)
		return error;
	made->owner = owner;
	made->datagram = request->type == IBCM_SIDR_REQ;
	made->own_qp = request->terms.qp_num;
	made->service = request->service;
	start_transaction(made, request->type);
	made->last = *request;
	made->last.transaction = made->transaction;
	made->last.sender_id = made->own_id;
	made->last.guid = machine->guid;
	made->last.path = *path;
	ibcm_repeat(made, IBCM_PATIENCE);
	*connection = made;
	return 0;
}

static void send_last_word(struct ibcm_connection *connection)
{
	ibcm_send(connection, &connection->last);
	ibcm_enter(connection, IBCM_TIME_WAIT);
}

void ibcm_accept(struct ibcm_connection *connection, const struct ibcm_message *reply)
{
	struct ibcm_message *last = &connection->last;

	*last = ibcm_compose(connection, connection->datagram ? IBCM_SIDR_REP : IBCM_REP);
	last->terms = reply->terms;
	last->qkey = reply->qkey;
	memcpy(last->data, reply->data, sizeof(last->data));
	if (connection->datagram) {
		send_last_word(connection);
		return;
	}
	connection->own_qp = reply->terms.qp_num;
	ibcm_enter(connection, IBCM_REP_SENT);
	ibcm_repeat(connection, IBCM_PATIENCE);
}

void ibcm_establish(struct ibcm_connection *connection)
{
	if (connection->state == IBCM_REP_RECEIVED) {
		connection->last = ibcm_compose(connection, IBCM_RTU);
		ibcm_send(connection, &connection->last);
	}
	ibcm_enter(connection, IBCM_ESTABLISHED);
}

void ibcm_disconnect(struct ibcm_connection *connection)
{
	ibcm_enter(connection, IBCM_DREQ_SENT);
	start_transaction(connection, IBCM_DREQ);
	connection->last = ibcm_compose(connection, IBCM_DREQ);
	connection->last.terms.qp_num = connection->peer_qp;
	ibcm_repeat(connection, IBCM_DREQ_PATIENCE);
}

void ibcm_reject(struct ibcm_connection *connection, uint16_t reason, const void *data,
		 size_t length)
{
	struct ibcm_message *last = &connection->last;

	/* A look-up cannot be withdrawn. */
	if (connection->datagram && connection->state == IBCM_REQ_SENT) {
		ibcm_enter(connection, IBCM_TIME_WAIT);
		return;
	}
	*last = ibcm_compose(connection, connection->datagram ? IBCM_SIDR_REP : IBCM_REJ);
	last->reason = reason;
	if (connection->datagram)
		last->reason = cm_lookup_status(reason);
	else if (connection->state == IBCM_REP_RECEIVED)
		last->subject = IBCM_ABOUT_REP;
	else if (connection->state != IBCM_REQ_RECEIVED)
		last->subject = IBCM_ABOUT_OTHER;
	if (length)
		memcpy(last->data, data, vb_min(length, (size_t)CM_REJECT_DATA));
	send_last_word(connection);
}

void ibcm_abandon(struct ibcm_connection *connection)
{
	connection->owner = NULL;
	if (connection->state == IBCM_ESTABLISHED)
		ibcm_disconnect(connection);
	else if (connection->state == IBCM_REQ_SENT)
		ibcm_reject(connection, VB_CM_REJECT_TIMEOUT, NULL, 0);
	else if (connection->state != IBCM_DREQ_SENT)
		ibcm_reject(connection, VB_CM_REJECT_CONSUMER, NULL, 0);
}

void ibcm_unreachable(struct ibcm *machine, const union ibv_gid *remote, int error)
{
	struct ibcm_connection *connection, *spare;

	vb_list_for_each_safe(connection, spare, &machine->open, node) {
		if (memcmp(&connection->path.remote, remote, sizeof(*remote)) ||
		    (connection->answered && machine->now - connection->heard_at < FRESH))
			continue;
		if (error == ECONNREFUSED) {
			ibcm_end(connection, (struct ibcm_news){ .kind = IBCM_NEWS_PORT_CLOSED });
		} else if (connection->state == IBCM_REQ_SENT && !connection->answered &&
			   error != EMSGSIZE) {
			/* As in TCP: enough to give up a host that has never been heard. */
			ibcm_end(connection,
				 (struct ibcm_news){ .kind = IBCM_NEWS_NO_ROUTE, .error = error });
		}
	}
}

void ibcm_qp_failed(struct ibcm *machine, uint32_t qp_num)
{
	struct ibcm_connection *connection = ibcm_find(machine, by_own_qp, ibcm_own_key(qp_num));

	if (!connection)
		return;
	ibcm_report_end(connection, (struct ibcm_news){ .kind = IBCM_NEWS_QP_FAILED });
	ibcm_disconnect(connection);
}
