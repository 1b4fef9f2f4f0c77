/*
 * The InfiniBand connection manager (IBA 12.9) of one process on one port. It makes no system call:
 * it is given messages and the time, and acts through its ops.
 *
 *	active               passive
 *	REQ         ->                   repeated until REP or REJ; MRA asks for patience
 *	            <-       REP         repeated until RTU, or until the QP gets data
 *	RTU         ->
 *	DREQ        <->      DREP        repeated for a while
 *	SIDR_REQ    <->      SIDR_REP    a datagram look-up
 *
 * A kernel ends the connections of a process that is killed, but here nobody can. So each remote
 * process is probed with an MRA that answers nothing, which Linux ignores, and which gets a REJ
 * from this implementation if the connection is unknown.
 *
 * A connection belongs to its owner until news that ends it, or a call that says so. It then stays
 * for a while to answer duplicates, and the machine frees it.
 */
#ifndef VB_SOFT_ROCE_CM_MACHINE_H
#define VB_SOFT_ROCE_CM_MACHINE_H

#include "providers/soft/local/cm/index.h"
#include "providers/soft/roce/cm/message.h"
#include "providers/soft/timer.h"

/* An id is a prefix that stands for the process, above a serial number. */
#define IBCM_SERIAL_BITS 16
/* Requests that have come and are not yet established. Further ones are told to wait. */
#define IBCM_MAX_HALF_OPEN 4096U
/* Ended connections that are remembered. */
#define IBCM_MAX_TIME_WAIT 8192U
/* All together. It leaves serial numbers free, so that finding one is quick. */
#define IBCM_MAX_CONNECTIONS 60000U

/* How long a REQ, REP or SIDR_REQ is repeated without any answer, and how long a DREQ. */
#define IBCM_PATIENCE (15 * VB_SECOND)
#define IBCM_DREQ_PATIENCE (4 * VB_SECOND)
/* A request ends once its client stops repeating it. Linux does so every 17 s after an MRA. */
#define IBCM_REQUEST_LIFE (60 * VB_SECOND)
#define IBCM_PROBE_INTERVAL VB_SECOND

enum ibcm_state {
	IBCM_REQ_SENT,
	IBCM_REP_RECEIVED,
	IBCM_REQ_RECEIVED,
	IBCM_REP_SENT,
	IBCM_ESTABLISHED,
	IBCM_DREQ_SENT,
	IBCM_TIME_WAIT,
};

struct ibcm_connection {
	struct ibcm *machine;
	void *owner;
	enum ibcm_state state;
	bool datagram;
	/* The peer has answered, if only with an MRA. */
	bool answered;
	uint64_t heard_at;
	struct roce_path path;
	uint32_t own_id, peer_id;
	uint32_t own_qp, peer_qp;
	uint64_t transaction;
	uint64_t service;

	/* What is being repeated, or what a duplicate gets. */
	struct ibcm_message last;
	/* Of sending it the latest time. */
	int send_error;
	struct soft_timer timer;
	uint64_t started, interval, give_up;

	struct cm_entry by_own_id, by_request, by_own_qp, by_peer_qp;
	/* On the machine's `open` or `waiting`. */
	struct vb_list node;
	/* While it is probed: in REP_RECEIVED and ESTABLISHED, where nothing is repeated. */
	struct ibcm_process *process;
	struct vb_list process_node;
};

enum ibcm_news_kind {
	IBCM_NEWS_REPLY,
	IBCM_NEWS_ESTABLISHED,
	/* These end the connection. The first four bring the message that did it. */
	IBCM_NEWS_RESOLVED,
	IBCM_NEWS_REJECTED,
	IBCM_NEWS_DISCONNECTED,
	IBCM_NEWS_FORGOTTEN,
	IBCM_NEWS_STALE,
	IBCM_NEWS_TIMED_OUT,
	IBCM_NEWS_PORT_CLOSED,
	IBCM_NEWS_NO_ROUTE,
	IBCM_NEWS_QP_FAILED,
};

struct ibcm_news {
	enum ibcm_news_kind kind;
	/* The state that the connection was in. */
	enum ibcm_state was;
	const struct ibcm_message *message;
	/* For TIMED_OUT and NO_ROUTE: what the network said, or 0. */
	int error;
};

/* A reason of 0 refuses nothing. */
struct ibcm_refusal {
	uint16_t reason;
	uint8_t detail;
};

struct ibcm_ops {
	/* Returns an errno or 0, and calls nothing back. */
	int (*send)(struct ibcm *machine, const struct roce_path *path,
		    const struct ibcm_message *message);
	/* Would anybody take this new request? */
	struct ibcm_refusal (*screen)(struct ibcm *machine, const struct roce_path *path,
				      const struct ibcm_message *request);
	/* Sets the owner of a screened request, or rejects it. */
	void (*admit)(struct ibcm_connection *connection, const struct ibcm_message *request);
	/* Only for a connection that has an owner. It must not call the machine. */
	void (*report)(struct ibcm_connection *connection, const struct ibcm_news *news);
	/* Has the connection's own QP received anything? */
	bool (*has_data)(const struct ibcm_connection *connection);
};

struct ibcm {
	const struct ibcm_ops *ops;
	/* The caller sets it before each call. */
	uint64_t now;
	uint64_t guid;
	uint16_t prefix, serial;
	/* Keys the indexes, so that a peer cannot choose ids that collide. */
	uint64_t secret;
	struct soft_timers timers;
	struct cm_index by_own_id, by_request, by_own_qp, by_peer_qp, processes;
	struct vb_list open, waiting;
	unsigned half_open, waiting_count;
};

/* machine.c. The prefix is not 0. */
void ibcm_init(struct ibcm *machine, const struct ibcm_ops *ops, uint16_t prefix, uint64_t guid,
	       uint64_t secret);
/* Frees every connection, and tells nobody. */
void ibcm_clear(struct ibcm *machine);
/* No later than when ibcm_run_timers() next has work. */
uint64_t ibcm_deadline(const struct ibcm *machine);
void ibcm_run_timers(struct ibcm *machine);

/* calls.c. The machine completes each message with ids, the transaction and the GUID. */

/* `request` is a REQ or a SIDR_REQ. ENOMEM, or EUSERS at the limit. */
int ibcm_connect(struct ibcm *machine, const struct roce_path *path,
		 const struct ibcm_message *request, void *owner,
		 struct ibcm_connection **connection);
/* In REQ_RECEIVED. This ends a look-up. */
void ibcm_accept(struct ibcm_connection *connection, const struct ibcm_message *reply);
/* In REP_RECEIVED or REP_SENT; no news follows. */
void ibcm_establish(struct ibcm_connection *connection);
/* In ESTABLISHED. News follows. */
void ibcm_disconnect(struct ibcm_connection *connection);
/* These two end the connection with no news: before it is established, and in any state. */
void ibcm_reject(struct ibcm_connection *connection, uint16_t reason, const void *data,
		 size_t length);
void ibcm_abandon(struct ibcm_connection *connection);

/* What ICMP says of a host, as an errno. */
void ibcm_unreachable(struct ibcm *machine, const union ibv_gid *remote, int error);
/* A QP has used up its retries. */
void ibcm_qp_failed(struct ibcm *machine, uint32_t qp_num);

/* receive.c. A message for no connection here is answered as being for nobody. */
void ibcm_receive(struct ibcm *machine, const struct roce_path *path,
		  const struct ibcm_message *message);
/* Is this a duplicate or the withdrawal of a request that this machine has? */
bool ibcm_knows_request(struct ibcm *machine, const struct roce_path *path,
			const struct ibcm_message *message);

/* probe.c. Brings forward the probes of processes at this end's own address. */
void ibcm_probe_neighbours(struct ibcm *machine);

#endif
