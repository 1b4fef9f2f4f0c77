/*
 * A TCP connection that may move to RDMA and back; docs/sockets.md has the design. The program's
 * descriptor is always the kernel's connected socket, on which only the program's bytes travel.
 *
 * Each direction is one stream, counted from its first byte. TCP carries it up to `switched_at`,
 * and the data rsocket from there. At a handover each end stops and says how far it has read, and
 * the other sends the rest again on TCP. The socket is then an ordinary one, and we forget it.
 */
#ifndef VB_UTILS_SOCKETS_CONNECTION_H
#define VB_UTILS_SOCKETS_CONNECTION_H

#include <pthread.h>
#include <sys/epoll.h>

#include "common/clock.h"
#include "common/compiler.h"
#include "utils/sockets/address.h"
#include "utils/sockets/message.h"
#include "utils/sockets/waker.h"

/* An rsocket's buffer each way. What is sent and unread fits in one of each. */
#define CONNECTION_BUFFER ((size_t)128 * 1024)
#define CONNECTION_HISTORY (2 * CONNECTION_BUFFER)

/* A position in a stream that is not known, or does not exist. */
#define NOWHERE UINT64_MAX

enum phase {
	PHASE_FREE,
	/* In an epoll instance, and not yet connected. */
	PHASE_UNCONNECTED,

	/* The TCP client listens, and waits for the offer. */
	PHASE_LISTENING,
	PHASE_GREETED,
	/* The TCP server waits to dial, for an answer, for the hello, and for its data rsocket. */
	PHASE_ACCEPTED,
	PHASE_DIALING,
	PHASE_ANSWERED,
	PHASE_DIALING_DATA,

	/* From here the peer may be sending on RDMA, so the way back is a handover. */
	PHASE_OFFERED,
	PHASE_SWITCHED,
	PHASE_LEAVING,
	/* The peer or the device has gone. What has arrived can be read; then comes a reset. */
	PHASE_LOST,

	/* The service thread has yet to close what is left. */
	PHASE_ENDED
};

struct incoming {
	/* Of the program's next byte, and of the data rsocket's. */
	uint64_t position, rdma_position;
	/* As the peer has told: where RDMA starts and stops, and where the stream ends. */
	uint64_t switched_at, left_at, end;
	bool resent, shut;
};

struct outgoing {
	uint64_t position, switched_at;
	/* The next byte to send again. */
	uint64_t resend_from;
	bool resent, shut;
	/* The last CONNECTION_HISTORY bytes, each at its position modulo that. */
	char *history;
};

/* See member.h. */
struct member {
	/* The instance that it is in, and the one that has a watch for it; or -1. */
	atomic_int epoll, watched_by;
	struct epoll_event interest;
	/* EPOLLET: the events that have had no edge since they were reported. */
	atomic_uint reported;
	/* EPOLLONESHOT. */
	bool spent;
};

struct connection {
	/* Covers all that is not atomic. It is taken before any lock of librdmacm's. */
	pthread_mutex_t lock;
	pthread_cond_t ended;
	sleepers_t sleepers;
	unsigned generation;

	_Atomic enum phase phase;
	/* The program's descriptor, or -1 once closed; and that, or from the offer on our copy. */
	int fd, tcp;
	/* rsockets, or -1. Only the service thread closes them, and sleeps on all but `data`. */
	int listener, control, data;
	union address local, remote;

	/* The program has read or written through us, and so is not using io_uring or the like. */
	bool used;
	unsigned dials;
	bool dialed_after_data;
	/* Why a handover is wanted, or NULL. */
	const char *leave;
	bool data_failed;
	/* `data` had `armed_events`, and still has unless it is readable. Any use ends this. */
	atomic_bool armed;
	short armed_events;

	/* For the service thread: look now, or at that time. */
	bool attention;
	uint64_t deadline;

	struct incoming in;
	struct outgoing out;
	struct member member;
	struct message_reader reader;
};

static inline bool connection_is_bound(const struct connection *connection)
{
	return connection->phase >= PHASE_OFFERED && connection->phase <= PHASE_LOST;
}

/* All of these need the lock. */

void connection_init(struct connection *connection, int fd);
void connection_unlock(struct connection *connection);
/* Has sleepers look again. */
void connection_changed(struct connection *connection);
/* Has the service thread look again. */
void connection_attend(struct connection *connection);
void connection_log(const struct connection *connection, const char *format, ...) VB_PRINTF(2, 3);

/* Leaves the socket to the kernel. No byte may be under way on RDMA. */
void connection_release(struct connection *connection);
/* The same, for one that has not moved; it logs why. */
void connection_stay(struct connection *connection, const char *why);
/* The same at any time: both ends get ECONNRESET. */
void connection_reset(struct connection *connection, const char *why);

/* The program is about to close its descriptor. */
void connection_close(struct connection *connection);
/* Of one that is bound. */
void connection_shutdown(struct connection *connection, int how);

/* Closes the rsockets of one that has ended. */
void connection_free(struct connection *connection);

#endif
