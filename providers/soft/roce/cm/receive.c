/* What each message means in each state. One that means nothing there is dropped. */
#include "providers/soft/roce/cm/internal.h"

/* What an MRA from here asks for: 17 s. Linux waits that long between its further tries. */
#define SERVICE_TIMEOUT 22
/* The most that is granted to one MRA: 69 s, which Linux asks for. */
#define LONGEST_SERVICE_TIMEOUT 24
#define TIME_UNIT 4096ULL

static struct ibcm_message answer_to(const struct ibcm_message *message, enum ibcm_type type)
{
	return (struct ibcm_message){ .type = type,
				      .transaction = message->transaction,
				      .sender_id = message->receiver_id,
				      .receiver_id = message->sender_id,
				      .service = message->service };
}

static enum ibcm_subject subject_of(const struct ibcm_message *message)
{
	if (message->type == IBCM_REQ)
		return IBCM_ABOUT_REQ;
	return message->type == IBCM_REP ? IBCM_ABOUT_REP : IBCM_ABOUT_OTHER;
}

static void refuse(struct ibcm *machine, const struct roce_path *path,
		   const struct ibcm_message *message, struct ibcm_refusal refusal)
{
	bool lookup = message->type == IBCM_SIDR_REQ;
	struct ibcm_message answer = answer_to(message, lookup ? IBCM_SIDR_REP : IBCM_REJ);

	answer.subject = subject_of(message);
	answer.reason = lookup ? cm_lookup_status(refusal.reason) : refusal.reason;
	answer.detail = refusal.detail;
	machine->ops->send(machine, path, &answer);
}

static void ask_to_wait(struct ibcm *machine, const struct roce_path *path,
			const struct ibcm_message *message, uint32_t own_id)
{
	struct ibcm_message answer = answer_to(message, IBCM_MRA);

	/* A look-up has no such answer. */
	if (message->type == IBCM_SIDR_REQ)
		return;
	answer.sender_id = own_id;
	answer.subject = subject_of(message);
	answer.service_timeout = SERVICE_TIMEOUT;
	machine->ops->send(machine, path, &answer);
}

static void answer_for_nobody(struct ibcm *machine, const struct roce_path *path,
			      const struct ibcm_message *message)
{
	if (message->type == IBCM_DREQ) {
		struct ibcm_message answer = answer_to(message, IBCM_DREP);

		machine->ops->send(machine, path, &answer);
	} else if (message->type == IBCM_REP ||
		   (message->type == IBCM_MRA && message->subject == IBCM_ABOUT_OTHER)) {
		refuse(machine, path, message,
		       (struct ibcm_refusal){ .reason = IBCM_REJECT_UNKNOWN_ID });
	}
}

/* Linux numbers its look-ups and its connections from one series, and so does this. */
static struct ibcm_connection *find_request(struct ibcm *machine, const struct roce_path *path,
					    const struct ibcm_message *message)
{
	return ibcm_find(machine, by_request, ibcm_key(machine, path, message->sender_id));
}

bool ibcm_knows_request(struct ibcm *machine, const struct roce_path *path,
			const struct ibcm_message *message)
{
	return find_request(machine, path, message);
}

/*
 * IBA 12.9.8.3: a QP that is offered again has lost its old connection, and this side cannot know
 * which of the two is the stale one. So both end. Programs without a QP give the number 0.
 */
static bool end_stale(struct ibcm *machine, const struct roce_path *path, uint32_t peer_qp)
{
	struct ibcm_connection *old =
		peer_qp ? ibcm_find(machine, by_peer_qp, ibcm_key(machine, path, peer_qp)) : NULL;

	if (!old)
		return false;
	ibcm_report_end(old, (struct ibcm_news){ .kind = IBCM_NEWS_STALE });
	ibcm_abandon(old);
	return true;
}

static void learn_peer(struct ibcm_connection *connection, const struct ibcm_message *message)
{
	struct ibcm *machine = connection->machine;

	connection->answered = true;
	connection->heard_at = machine->now;
	connection->peer_id = message->sender_id;
	connection->peer_qp = message->terms.qp_num;
	if (connection->peer_qp)
		cm_index_add(&machine->by_peer_qp, &connection->by_peer_qp,
			     ibcm_key(machine, &connection->path, connection->peer_qp));
}

static void receive_duplicate(struct ibcm_connection *connection,
			      const struct ibcm_message *message)
{
	enum ibcm_type last = connection->last.type;

	if (connection->state == IBCM_REQ_RECEIVED) {
		ibcm_keep_request(connection);
		ask_to_wait(connection->machine, &connection->path, message, connection->own_id);
	} else if (connection->state == IBCM_REP_SENT || last == IBCM_REJ ||
		   last == IBCM_SIDR_REP) {
		ibcm_send(connection, &connection->last);
	} else if (connection->state == IBCM_TIME_WAIT) {
		refuse(connection->machine, &connection->path, message,
		       (struct ibcm_refusal){ .reason = IBCM_REJECT_STALE });
	}
}

static void receive_request(struct ibcm *machine, const struct roce_path *path,
			    const struct ibcm_message *message)
{
	struct ibcm_connection *connection = find_request(machine, path, message);
	struct ibcm_refusal refusal;

	if (connection) {
		receive_duplicate(connection, message);
		return;
	}
	refusal = machine->ops->screen(machine, path, message);
	if (refusal.reason) {
		refuse(machine, path, message, refusal);
		return;
	}
	if (machine->half_open >= IBCM_MAX_HALF_OPEN) {
		ask_to_wait(machine, path, message, 0);
		return;
	}
	if (ibcm_open(machine, path, IBCM_REQ_RECEIVED, &connection)) {
		refuse(machine, path, message,
		       (struct ibcm_refusal){ .reason = VB_CM_REJECT_NO_RESOURCES });
		return;
	}
	connection->datagram = message->type == IBCM_SIDR_REQ;
	connection->transaction = message->transaction;
	connection->service = message->service;
	connection->peer_id = message->sender_id;
	if (!connection->datagram) {
		connection->path.flow_label = message->path.flow_label;
		connection->path.traffic_class = message->path.traffic_class;
	}
	connection->path.hop_limit = 0;
	cm_index_add(&machine->by_request, &connection->by_request,
		     ibcm_key(machine, path, message->sender_id));
	if (end_stale(machine, path, message->terms.qp_num)) {
		ibcm_reject(connection, IBCM_REJECT_STALE, NULL, 0);
		return;
	}
	learn_peer(connection, message);
	ibcm_keep_request(connection);
	machine->ops->admit(connection, message);
}

static void receive_reply(struct ibcm_connection *connection, const struct ibcm_message *message)
{
	const struct ibcm_news news = { .kind = IBCM_NEWS_REPLY, .message = message };
	struct ibcm *machine = connection->machine;

	if (connection->state == IBCM_REQ_SENT) {
		connection->peer_id = message->sender_id;
		if (end_stale(machine, &connection->path, message->terms.qp_num)) {
			ibcm_report_end(connection, (struct ibcm_news){ .kind = IBCM_NEWS_STALE });
			ibcm_enter(connection, IBCM_REP_RECEIVED);
			ibcm_reject(connection, IBCM_REJECT_STALE, NULL, 0);
			return;
		}
		learn_peer(connection, message);
		ibcm_enter(connection, IBCM_REP_RECEIVED);
		machine->ops->report(connection, &news);
	} else if (connection->state == IBCM_REP_RECEIVED) {
		ask_to_wait(machine, &connection->path, message, connection->own_id);
	} else if (connection->last.type == IBCM_RTU || connection->last.type == IBCM_DREQ) {
		ibcm_send(connection, &connection->last);
	}
}

static void receive_wait(struct ibcm_connection *connection, const struct ibcm_message *message)
{
	unsigned exponent = vb_min(message->service_timeout, LONGEST_SERVICE_TIMEOUT);
	uint64_t wait = vb_max(TIME_UNIT << exponent, IBCM_PATIENCE);

	/* Repeating goes on, since the answer or the peer may yet be lost. */
	if ((connection->state == IBCM_REQ_SENT && message->subject == IBCM_ABOUT_REQ) ||
	    (connection->state == IBCM_REP_SENT && message->subject == IBCM_ABOUT_REP)) {
		connection->answered = true;
		connection->give_up = connection->machine->now + wait;
	}
}

/* True if the refusal is one that a further request may overcome. */
static bool try_again(struct ibcm_connection *connection, const struct ibcm_message *message)
{
	uint64_t waited = connection->machine->now - connection->started;
	unsigned nobody =
		connection->datagram ? VB_CM_LOOKUP_NO_LISTENER : VB_CM_REJECT_NO_LISTENER;
	uint8_t mtu = message->detail >> 4;

	if (message->reason == nobody && message->detail == IBCM_DETAIL_BOUND &&
	    waited < CM_LISTEN_GRACE) {
		ibcm_repeat_after(connection, VB_MILLISECOND + waited / 4);
		return true;
	}
	if (connection->datagram || message->reason != IBCM_REJECT_MTU || mtu < IBV_MTU_256 ||
	    mtu > connection->last.mtu)
		return false;
	/* An equal one answers a request from before the change. */
	if (mtu < connection->last.mtu) {
		connection->last.mtu = mtu;
		ibcm_repeat(connection, IBCM_PATIENCE);
	}
	return true;
}

static void receive_rejection(struct ibcm_connection *connection,
			      const struct ibcm_message *message)
{
	struct ibcm_news news = { .kind = IBCM_NEWS_REJECTED, .message = message };

	if (connection->state == IBCM_REQ_SENT && try_again(connection, message))
		return;
	if (message->reason == IBCM_REJECT_UNKNOWN_ID && connection->state != IBCM_REQ_SENT) {
		news.kind = IBCM_NEWS_FORGOTTEN;
		ibcm_probe_next(connection);
	}
	ibcm_end(connection, news);
}

static void receive_lookup_reply(struct ibcm_connection *connection,
				 const struct ibcm_message *message)
{
	if (!try_again(connection, message))
		ibcm_end(connection,
			 (struct ibcm_news){ .kind = message->reason ? IBCM_NEWS_REJECTED
								     : IBCM_NEWS_RESOLVED,
					     .message = message });
}

static void receive_disconnect(struct ibcm_connection *connection,
			       const struct ibcm_message *message)
{
	struct ibcm_message answer = answer_to(message, IBCM_DREP);

	if (message->terms.qp_num != connection->own_qp || connection->state == IBCM_REQ_SENT ||
	    connection->state == IBCM_REQ_RECEIVED)
		return;
	ibcm_send(connection, &answer);
	/* Only an established peer disconnects, so its RTU was lost or is late. */
	if (connection->state == IBCM_REP_SENT)
		ibcm_confirm(connection);
	ibcm_end(connection,
		 (struct ibcm_news){ .kind = IBCM_NEWS_DISCONNECTED, .message = message });
}

static bool same_ends(const struct roce_path *a, const struct roce_path *b)
{
	return !memcmp(&a->local, &b->local, sizeof(a->local)) &&
	       !memcmp(&a->remote, &b->remote, sizeof(a->remote));
}

static struct ibcm_connection *find_addressee(struct ibcm *machine, const struct roce_path *path,
					      const struct ibcm_message *message)
{
	struct ibcm_connection *connection;

	/* A client that withdraws has not learnt the id. */
	if (message->type == IBCM_REJ && !message->receiver_id)
		connection = find_request(machine, path, message);
	else
		connection = ibcm_find(machine, by_own_id, ibcm_own_key(message->receiver_id));
	if (!connection || !same_ends(&connection->path, path) ||
	    connection->datagram != (message->type == IBCM_SIDR_REP))
		return NULL;
	if (connection->state == IBCM_REQ_SENT || connection->peer_id == message->sender_id)
		return connection;
	return NULL;
}

static void receive_for(struct ibcm_connection *connection, const struct ibcm_message *message)
{
	enum ibcm_state state = connection->state;

	connection->heard_at = connection->machine->now;
	if (message->type == IBCM_REP)
		receive_reply(connection, message);
	else if (message->type == IBCM_MRA)
		receive_wait(connection, message);
	else if (message->type == IBCM_REJ)
		receive_rejection(connection, message);
	else if (message->type == IBCM_DREQ)
		receive_disconnect(connection, message);
	else if (message->type == IBCM_RTU && state == IBCM_REP_SENT)
		ibcm_confirm(connection);
	else if (message->type == IBCM_SIDR_REP && state == IBCM_REQ_SENT)
		receive_lookup_reply(connection, message);
	else if (message->type == IBCM_DREP && state == IBCM_DREQ_SENT)
		ibcm_end(connection,
			 (struct ibcm_news){ .kind = IBCM_NEWS_DISCONNECTED, .message = message });
}

void ibcm_receive(struct ibcm *machine, const struct roce_path *path,
		  const struct ibcm_message *message)
{
	struct ibcm_connection *connection;

	if (ibcm_is_request(message)) {
		receive_request(machine, path, message);
		return;
	}
	connection = find_addressee(machine, path, message);
	if (connection && connection->state != IBCM_TIME_WAIT)
		receive_for(connection, message);
	else if (connection && connection->last.type == IBCM_REJ && message->type == IBCM_REP)
		ibcm_send(connection, &connection->last);
	else
		answer_for_nobody(machine, path, message);
}
