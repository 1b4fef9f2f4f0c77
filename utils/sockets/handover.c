#include "utils/sockets/handover.h"

#include <endian.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/shortage.h"
#include "utils/sockets/kernel.h"
#include "utils/sockets/member.h"
#include "utils/sockets/service.h"
#include "utils/sockets/table.h"
#include "utils/sockets/transfer.h"

#define PATIENCE_SECONDS 5
#define EXIT_PATIENCE_SECONDS 2
/* How long the peer's last messages may take, once its TCP socket has closed. */
#define LAST_WORDS (2 * VB_SECOND)

/* Not before now: the RDMA libraries have registered theirs, which must run after ours. */
void handover_prepare_for_exit(void)
{
	static atomic_bool registered;

	if (!atomic_exchange(&registered, true))
		atexit(handover_at_exit);
}

void handover_switch(struct connection *connection)
{
	connection->phase = PHASE_SWITCHED;
	connection->out.switched_at = connection->out.position;
	message_send_positions(connection, MESSAGE_SWITCH);
	if (connection->out.shut)
		message_send_positions(connection, MESSAGE_END);
	connection_log(connection, "moves to RDMA");
	connection_changed(connection);
}

void handover_request(struct connection *connection, const char *why)
{
	connection->leave = connection->leave ?: why;
	connection_attend(connection);
}

static void leave(struct connection *connection)
{
	connection->phase = PHASE_LEAVING;
	message_send_positions(connection, MESSAGE_LEAVE);
	connection_changed(connection);
}

static bool take_switch(struct connection *connection, uint64_t sent)
{
	struct incoming *in = &connection->in;

	if (in->switched_at != NOWHERE || sent < in->position)
		return false;
	in->switched_at = in->rdma_position = sent;
	if (connection->phase == PHASE_OFFERED)
		handover_switch(connection);
	return true;
}

static bool take_leave(struct connection *connection, uint64_t sent, uint64_t received)
{
	struct outgoing *out = &connection->out;

	if (connection->in.left_at != NOWHERE || received < out->switched_at ||
	    received > out->position || out->position - received > CONNECTION_HISTORY)
		return false;
	connection->in.left_at = sent;
	out->resend_from = received;
	if (connection->phase == PHASE_SWITCHED)
		leave(connection);
	return true;
}

/* False for a message that makes no sense now. */
static bool take(struct connection *connection, const struct message *message)
{
	enum message_kind kind = be16toh(message->kind);
	uint64_t sent = be64toh(message->sent);
	struct incoming *in = &connection->in;

	if (sent == NOWHERE)
		return false;
	if (kind == MESSAGE_SWITCH)
		return take_switch(connection, sent);
	if (in->switched_at == NOWHERE || sent < in->rdma_position)
		return false;
	switch (kind) {
	case MESSAGE_END:
		in->end = sent;
		return true;
	case MESSAGE_LEAVE:
		return take_leave(connection, sent, be64toh(message->received));
	case MESSAGE_RESENT:
		in->resent = true;
		return in->left_at != NOWHERE;
	default:
		return false;
	}
}

static int take_messages(struct connection *connection)
{
	struct message message;
	int error;

	while (!(error = message_receive(connection, &message))) {
		if (!take(connection, &message))
			return EPROTO;
		connection_changed(connection);
	}
	return error == EAGAIN ? 0 : error;
}

bool handover_is_resending(const struct connection *connection)
{
	return connection->phase == PHASE_LEAVING && connection->out.resend_from != NOWHERE &&
	       !connection->out.resent;
}

/* A peer that is not reading must not hold up the handover. The kernel doubles what is asked. */
static bool widen(int fd)
{
	int before = kernel_option(fd, SO_SNDBUF);

	kernel_set_option(fd, SO_SNDBUF, before / 2 + (int)CONNECTION_HISTORY);
	return kernel_option(fd, SO_SNDBUF) > before;
}

static void resend(struct connection *connection)
{
	struct outgoing *out = &connection->out;

	while (out->resend_from < out->position) {
		size_t at = out->resend_from % CONNECTION_HISTORY;
		size_t size = vb_min(out->position - out->resend_from, CONNECTION_HISTORY - at);
		long sent = KERNEL(sendto, connection->tcp, (long)(out->history + at), (long)size,
				   MSG_DONTWAIT | MSG_NOSIGNAL);

		if (sent > 0) {
			out->resend_from += (size_t)sent;
		} else if (!vb_is_shortage(errno)) {
			break; /* The peer has closed, so nobody wants the rest. */
		} else if (errno != EAGAIN) {
			/* The socket stays writable, so the next try would come at once. */
			usleep(1000);
			return;
		} else if (!widen(connection->tcp)) {
			return;
		}
	}
	out->resent = true;
	message_send_positions(connection, MESSAGE_RESENT);
	connection_changed(connection);
}

static void lose(struct connection *connection)
{
	service_close(&connection->control);
	connection->deadline = VB_NEVER;
	if (connection->phase == PHASE_OFFERED) {
		connection_stay(connection, "the peer declined RDMA");
	} else if (!connection->in.resent) {
		connection->phase = PHASE_LOST;
		connection_changed(connection);
	}
}

static void continue_leaving(struct connection *connection)
{
	if (handover_is_resending(connection))
		resend(connection);
	if (!connection->out.resent || (!connection->in.resent && connection->fd >= 0))
		return;
	if (connection->fd >= 0 && connection->in.end == NOWHERE)
		connection_log(connection, "returns to TCP: %s",
			       connection->leave ?: "the peer asked for it");
	connection_release(connection);
}

bool handover_watches_tcp(const struct connection *connection)
{
	return connection_is_bound(connection) && connection->control >= 0 &&
	       connection->deadline == VB_NEVER;
}

/* A killed peer says nothing on RoCE, but its kernel closes the TCP socket. */
static bool peer_has_gone(struct connection *connection)
{
	if (handover_watches_tcp(connection) && kernel_events(connection->tcp, POLLRDHUP))
		connection->deadline = vb_now() + LAST_WORDS;
	return vb_now() >= connection->deadline ||
	       (connection->data_failed && !connection->in.resent &&
		connection->phase == PHASE_SWITCHED);
}

void handover_step(struct connection *connection)
{
	if (connection->control >= 0 && (take_messages(connection) || peer_has_gone(connection)))
		lose(connection);
	if (connection->phase == PHASE_SWITCHED && connection->leave &&
	    connection->in.switched_at != NOWHERE)
		leave(connection);
	if (connection->phase == PHASE_LEAVING)
		continue_leaving(connection);
	if (connection->phase == PHASE_LOST &&
	    (connection->leave || transfer_is_cut_off(connection)))
		connection_reset(connection, "the peer or the device has gone");
}

static void begin(struct connection *connection, const char *why)
{
	if (connection_is_bound(connection))
		handover_request(connection, why);
	else if (connection->phase != PHASE_FREE && connection->phase != PHASE_ENDED)
		connection_stay(connection, why);
}

static struct timespec seconds_from_now(int seconds)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	time.tv_sec += seconds;
	return time;
}

/* False if it is still bound at the deadline. */
static bool finish(struct connection *connection, const char *why, const struct timespec *deadline)
{
	unsigned generation = connection->generation;

	begin(connection, why);
	while (connection_is_bound(connection) && connection->generation == generation)
		if (pthread_cond_clockwait(&connection->ended, &connection->lock, CLOCK_MONOTONIC,
					   deadline))
			return connection->generation != generation;
	return true;
}

static void give_up(struct connection *connection)
{
	connection_reset(connection, "the peer did not hand it back to TCP in time");
}

static void mark_end(struct connection *connection)
{
	connection_shutdown(connection, SHUT_WR);
}

/* A peer that takes the offer later must find that the stream is whole. */
static void mark_end_at_exit(struct connection *connection)
{
	if (connection->phase == PHASE_OFFERED)
		handover_switch(connection);
	mark_end(connection);
}

/* Those in `epoll`, or all for -1. They go together, so the wait is one round trip. */
static void hand_over_many(int epoll, bool closed_too, const char *why, int seconds,
			   void (*late)(struct connection *connection))
{
	struct timespec deadline = seconds_from_now(seconds);
	struct guard guard;
	int error = errno;

	guard_enter(&guard);
	for (int waiting = 0; waiting < 2; waiting++) {
		table_for_each(connection)
		{
			pthread_mutex_lock(&connection->lock);
			if (epoll < 0 || connection->member.epoll == epoll) {
				if (!waiting)
					begin(connection, why);
				else if ((connection->fd >= 0 || closed_too) &&
					 !finish(connection, why, &deadline))
					late(connection);
			}
			connection_unlock(connection);
		}
	}
	guard_leave(&guard);
	errno = error;
}

static void hand_over_one(int fd, const char *why)
{
	struct timespec deadline = seconds_from_now(PATIENCE_SECONDS);
	struct connection *connection;
	struct guard guard;
	int error = errno;

	guard_enter(&guard);
	connection = table_lock(fd);
	if (connection) {
		if (!finish(connection, why, &deadline))
			give_up(connection);
		connection_unlock(connection);
	}
	guard_leave(&guard);
	errno = error;
}

void handover_descriptor(int fd, const char *why)
{
	struct slot *slot = table_slot(fd);
	enum slot_kind kind;

	if (!slot)
		return;
	kind = slot->kind;
	if (kind != SLOT_OTHER)
		slot->kind = SLOT_OTHER;
	if (kind == SLOT_EPOLL)
		members_give_up_watches(fd, false);
	if (slot->members)
		hand_over_many(fd, false, why, PATIENCE_SECONDS, give_up);
	if (slot->connection)
		hand_over_one(fd, why);
}

void handover_all(const char *why)
{
	if (table_used)
		hand_over_many(-1, false, why, PATIENCE_SECONDS, give_up);
}

void handover_all_and_closed(const char *why)
{
	handover_all(why);
	if (table_used)
		hand_over_many(-1, true, why, EXIT_PATIENCE_SECONDS, mark_end);
}

void handover_at_exit(void)
{
	if (!table_used || !table_is_ours())
		return;
	service_refuse();
	hand_over_many(-1, true, "the program is exiting", EXIT_PATIENCE_SECONDS, mark_end_at_exit);
}
