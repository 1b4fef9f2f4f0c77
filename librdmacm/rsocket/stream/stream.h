/*
 * A stream socket: an RC QP, a ring that the peer writes into, and a ring to write from. A send
 * takes only what the peer has room for, so no byte ever waits here for the peer to read.
 *
 * The program's own calls take the completions. The service thread has connection events and
 * timers. No thread holds two sockets' locks.
 */
#ifndef VB_LIBRDMACM_RSOCKET_STREAM_STREAM_H
#define VB_LIBRDMACM_RSOCKET_STREAM_STREAM_H

#include "librdmacm/rsocket/memory.h"
#include "librdmacm/rsocket/socket.h"
#include "librdmacm/rsocket/stream/wire.h"

enum rs_state {
	/* New, bound, or back from an attempt that failed. */
	RS_IDLE,
	RS_LISTENING,
	RS_CONNECTING,
	RS_CONNECTED,
	/* Nothing more can come or go, but what has come can be read. */
	RS_ENDED,
};

/* Sizes of rings are powers of two, and positions in them run freely. */
struct rs_receiver {
	/* The ring, the table, and on iWARP a word for each receive. The peer writes all three. */
	struct rs_memory memory;
	uint32_t size;
	struct rs_piece *pieces;
	struct rs_mapping *mappings;
	uint32_t *words;
	uint32_t consumed, arrived, offered;
	/* Messages that spent a credit, and how many of those the peer knows to have come. */
	uint16_t messages, credited;
	/* The QP's receives: in all, those to post again, and the next word to give one. */
	unsigned depth, taken, next_word;
	/* The peer has said that it sends no more; the program has shut this direction. */
	bool finished, shut;
};

/* Where a request's few bytes of protocol stay until it completes. */
struct rs_scratch {
	struct rs_mapping entry;
	uint32_t word;
};

struct rs_sender {
	/* The ring, and then a scratch area for each entry of the send queue. */
	struct rs_memory memory;
	uint32_t size;
	struct rs_scratch *scratch;
	unsigned next_scratch;
	/* Of the ring, and then of the queue. A signalled completion frees all before it. */
	uint32_t filled, filled_at_signal, freed;
	uint16_t posted, posted_at_signal, completed;
	uint16_t messages, credit_limit;
	/* The rest of the piece in use, the one after it, and the former's place in the table. */
	struct rs_piece piece, waiting;
	unsigned entry;
	bool shut;
};

struct rs_peer {
	/* Its length counts the pieces. */
	struct rs_piece table;
	unsigned next_piece, mapping_count;
	uint16_t credits;
	bool swapped;
	/* It has sent RS_DISCONNECT. */
	bool left;
};

struct rs_listener {
	/* Connections that await raccept(), and requests that have no place yet. */
	struct vb_list ready, requests;
	/* A place is taken from rdma_accept() until raccept(). */
	unsigned backlog, places_taken, request_count;
};

/* How far this end has come in taking leave. */
enum rs_farewell {
	RS_STAYING,
	RS_SHUTTING,
	RS_LEAVING,
};

struct rs_stream {
	struct rs_socket sock;
	enum rs_state state;
	struct rs_receiver in;
	struct rs_sender out;
	struct rs_peer peer;

	struct rdma_cm_id *id;
	/* Tells an event of this id from one of an earlier attempt. */
	_Atomic unsigned ids_before;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	bool iwarp;
	/* The QP has refused a request. */
	bool refused;
	/* The connection has ended, so a short poll does not prove the CQ empty: poll on. */
	bool draining;
	/* Completions were taken since the channel was last emptied, so it may hold an event. */
	bool stirred;
	unsigned arms;

	/* What the program has asked for, and what has been posted. */
	enum rs_farewell farewell, farewell_sent;
	/* exit() has taken leave. Other threads are to wait for the end, and not to fail. */
	bool exiting;
	/* rdma_disconnect() has been called. */
	bool disconnecting;
	/* Of a closed socket that holds a reference to itself: when it gives up. Otherwise 0. */
	uint64_t lingers_until;
	uint64_t probe_at;

	/* As rdma_cm has them. `bound` is what rbind() got, or AF_UNSPEC. */
	union vb_cm_address bound, local, remote;
	/* rconnect() has yet to tell how its attempt went. */
	bool outcome_owed;
	/* The sentence for SO_ERROR, which another thread may have found. */
	char cause[VB_SENTENCE_MAX];

	struct rs_listener listener;
	/* Held while this one is being accepted. `queued` is then its place in `ready`. */
	struct rs_stream *parent;
	struct vb_list queued;

	struct vb_list regions;
	/* Some of them are news to the peer. */
	bool regions_owed;

	/* Under the service's lock. */
	struct vb_list timer;
	uint64_t timer_at;
};

static inline struct rs_stream *rs_stream_of(struct rs_socket *sock)
{
	return vb_container_of(sock, struct rs_stream, sock);
}

/* A connection event, which has been acknowledged. */
struct rs_cm_event {
	enum rdma_cm_event_type type;
	int status;
	struct rdma_cm_id *id;
	unsigned ids_before;
	struct rdma_conn_param conn;
	uint8_t data[UINT8_MAX];
};

/* Explains a failed call of verbs or rdma_cm, by that call's own sentence. */
int rs_stream_relay(struct rs_stream *stream, int error);

/* stream.c */

/* Gives the socket an error for its next call to report. */
void rs_stream_set_error(struct rs_stream *stream, int error, const char *format, ...)
	VB_PRINTF(3, 4) VB_COLD;
/* Reports and clears it. */
int rs_stream_take_error(struct rs_stream *stream);
/* The connection is over. Unless the peer had taken leave, that is ECONNRESET. */
void rs_stream_lost(struct rs_stream *stream, const char *cause) VB_COLD;
/* Ends the connection from here, without a farewell. */
void rs_stream_end(struct rs_stream *stream);
union vb_cm_address rs_stream_shown(const struct rs_stream *stream,
				    const union vb_cm_address *address);

/* queues.c */

/* Makes the QP and its memory on the id's device, and posts the receives. */
int rs_queues_open(struct rs_stream *stream);
/* Destroys those, and the id. */
void rs_queues_close(struct rs_stream *stream);
void rs_queues_arm(struct rs_socket *sock);

/* hello.c */

void rs_hello_write(const struct rs_stream *stream, struct rs_hello *hello);
/* Returns what is wrong with it, or NULL. */
const char *rs_hello_read(struct rs_stream *stream, const uint8_t *data, size_t size);

/* post.c */

#define RS_NO_WORD UINT32_MAX

/* Whether the send queue takes one more message. Control has room that data does not. */
bool rs_post_has_room(const struct rs_stream *stream, bool for_control);
/* The most bytes that rs_post_data() takes now. */
uint32_t rs_post_data_room(const struct rs_stream *stream);
/* Writes the message's next bytes to `to`, with `word` unless that is RS_NO_WORD. */
void rs_post_data(struct rs_stream *stream, struct rs_message *message, uint32_t size,
		  const struct rs_piece *to, uint32_t word);
/* Writes an entry, which may have no bytes, `at` so many bytes into the peer's table. */
void rs_post_control(struct rs_stream *stream, const void *entry, uint32_t size, uint64_t at,
		     uint32_t word, bool signalled);
/* Turns a piece of ours into the peer's byte order. */
struct rs_piece rs_piece_for_peer(const struct rs_stream *stream, struct rs_piece piece);
void rs_post_completed(struct rs_stream *stream, uint64_t wr_id);
int rs_post_receives(struct rs_stream *stream);

/* progress.c */

/* Takes completions, and sends what is owed. */
void rs_stream_progress(struct rs_stream *stream);
/* Sends the credits, pieces, mappings and farewell that are due. */
void rs_stream_settle(struct rs_stream *stream);
/* Needs room in the send queue. */
void rs_stream_give_credit(struct rs_stream *stream);

/* data.c */

/* Reads the table's next piece, if the peer has offered one. */
void rs_stream_take_piece(struct rs_stream *stream);
bool rs_stream_writable(const struct rs_stream *stream);
/* 0 if the stream is connected and open for sending. */
int rs_stream_check_sending(struct rs_stream *stream, const struct rs_message *message);
int rs_stream_send(struct rs_socket *sock, struct rs_message *message);
int rs_stream_receive(struct rs_socket *sock, struct rs_message *message);

/* iomap.c */

void rs_regions_settle(struct rs_stream *stream);
void rs_regions_free(struct rs_stream *stream);
/* Whether riowrite() has room. */
bool rs_stream_can_place(const struct rs_stream *stream);

/* connect.c */

int rs_stream_bind(struct rs_socket *sock, const union vb_cm_address *address);
/* Makes the id, and binds it. */
int rs_stream_bind_id(struct rs_stream *stream, const union vb_cm_address *address);
int rs_stream_connect(struct rs_socket *sock, const union vb_cm_address *address);
/* Ends an attempt. The socket may make another. */
void rs_stream_give_up(struct rs_stream *stream, int error, const char *cause);
void rs_stream_established(struct rs_stream *stream);
void rs_connecting_event(struct rs_stream *stream, const struct rs_cm_event *event);

/* listen.c */

int rs_stream_listen(struct rs_socket *sock, int backlog);
int rs_stream_accept(struct rs_socket *sock, int *fd, union vb_cm_address *peer);
/* Takes over the id of a CONNECT_REQUEST, whatever state the stream is in by now. */
void rs_listener_request(struct rs_stream *stream, const struct rs_cm_event *event);
void rs_listener_admit(struct rs_stream *stream);
/* Drops the lock, to end the setting up of a connection that has a parent. */
void rs_accepting_event(struct rs_stream *stream, const struct rs_cm_event *event);
void rs_listener_stop(struct rs_stream *stream);

/* close.c */

int rs_stream_shutdown(struct rs_socket *sock, int how);
void rs_stream_close(struct rs_socket *sock);
/* For a socket that lingers. The caller has a reference besides. */
void rs_stream_linger_on(struct rs_stream *stream);

/* upkeep.c: what the service thread does, under the socket's lock. */

void rs_stream_event(struct rs_stream *stream, const struct rs_cm_event *event);
/* Takes what had arrived, and then ends the connection. */
void rs_stream_take_end(struct rs_stream *stream, const struct rs_cm_event *event);
void rs_stream_tick(struct rs_stream *stream);
void rs_stream_plan_probe(struct rs_stream *stream);

/* service.c */

/* Gives the stream an id whose events go to the service thread, which this may start. */
int rs_service_make_id(struct rs_stream *stream);
/* rs_stream_tick() will come at `when`, or before. */
void rs_service_call_at(struct rs_stream *stream, uint64_t when);
void rs_service_forget(struct rs_stream *stream);
/* Whether the thread runs in this very process. */
bool rs_service_runs(void);

#endif
