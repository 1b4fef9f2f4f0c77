#include "utils/sockets/connection.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "utils/sockets/handover.h"
#include "utils/sockets/kernel.h"
#include "utils/sockets/library.h"
#include "utils/sockets/member.h"
#include "utils/sockets/service.h"
#include "utils/sockets/table.h"
#include "utils/sockets/transfer.h"

void connection_init(struct connection *connection, int fd)
{
	connection->phase = PHASE_UNCONNECTED;
	connection->fd = connection->tcp = fd;
	connection->listener = connection->control = connection->data = -1;
	connection->local = connection->remote = (union address){ 0 };
	connection->used = connection->dialed_after_data = connection->data_failed = false;
	connection->armed = connection->attention = false;
	connection->dials = 0;
	connection->leave = NULL;
	connection->deadline = VB_NEVER;
	connection->in =
		(struct incoming){ .switched_at = NOWHERE, .left_at = NOWHERE, .end = NOWHERE };
	connection->out = (struct outgoing){ .switched_at = NOWHERE, .resend_from = NOWHERE };
	connection->member.epoll = connection->member.watched_by = -1;
	connection->reader.length = 0;
}

void connection_unlock(struct connection *connection)
{
	pthread_mutex_unlock(&connection->lock);
}

void connection_changed(struct connection *connection)
{
	connection->member.reported = 0;
	waker_ring(&connection->sleepers);
}

void connection_attend(struct connection *connection)
{
	connection->attention = true;
	service_ring();
}

void connection_log(const struct connection *connection, const char *format, ...)
{
	char sentence[256];
	va_list arguments;

	if (!connection->remote.any.sa_family)
		return;
	va_start(arguments, format);
	vsnprintf(sentence, sizeof(sentence), format, arguments);
	va_end(arguments);
	library.vb_log(VB_LOG_INFO, "socket %s to %s %s", address_text(&connection->local).text,
		       address_text(&connection->remote).text, sentence);
}

static void detach(struct connection *connection)
{
	if (connection->fd < 0)
		return;
	member_quit(connection);
	table_slots[connection->fd].connection = NULL;
	if (connection->tcp == connection->fd)
		connection->tcp = -1;
	connection->fd = -1;
	connection_changed(connection);
}

void connection_release(struct connection *connection)
{
	bool has_rsockets =
		connection->listener >= 0 || connection->control >= 0 || connection->data >= 0;

	if (connection->out.shut)
		KERNEL(shutdown, connection->tcp, SHUT_WR);
	if (connection->in.shut)
		KERNEL(shutdown, connection->tcp, SHUT_RD);
	member_hand_back(connection);
	detach(connection);
	connection->generation++;
	pthread_cond_broadcast(&connection->ended);
	connection->phase = has_rsockets ? PHASE_ENDED : PHASE_FREE;
	if (has_rsockets)
		connection_attend(connection);
}

void connection_stay(struct connection *connection, const char *why)
{
	connection_log(connection, "stays on TCP: %s", why);
	connection_release(connection);
}

void connection_reset(struct connection *connection, const char *why)
{
	const struct sockaddr nowhere = { .sa_family = AF_UNSPEC };

	connection_log(connection, "is reset: %s", why);
	KERNEL(connect, connection->tcp, (long)&nowhere, sizeof(nowhere));
	/* From then on, reads give the end of the stream and not ENOTCONN. */
	connection->in.shut = true;
	connection_release(connection);
}

static bool lingers_no_time(int fd)
{
	struct linger linger = { 0, 0 };
	socklen_t size = sizeof(linger);

	getsockopt(fd, SOL_SOCKET, SO_LINGER, &linger, &size);
	return linger.l_onoff && !linger.l_linger;
}

void connection_close(struct connection *connection)
{
	member_leave(connection);
	if (!connection_is_bound(connection)) {
		connection_stay(connection, "it was closed before a peer answered on RDMA");
	} else if (connection->phase == PHASE_LOST) {
		connection_reset(connection, "the peer has gone");
	} else if (lingers_no_time(connection->tcp)) {
		connection_reset(connection, "it was closed with an SO_LINGER of 0");
	} else if (transfer_readable(connection)) {
		connection_reset(connection, "it was closed with data unread");
	} else {
		connection_shutdown(connection, SHUT_WR);
		handover_request(connection, "it was closed");
		detach(connection);
	}
}

void connection_shutdown(struct connection *connection, int how)
{
	if (how != SHUT_WR)
		connection->in.shut = true;
	if (how != SHUT_RD && !connection->out.shut) {
		connection->out.shut = true;
		if (connection->phase != PHASE_OFFERED)
			message_send_positions(connection, MESSAGE_END);
	}
	connection_changed(connection);
}

void connection_free(struct connection *connection)
{
	if (connection->tcp >= 0)
		KERNEL(close, connection->tcp);
	service_close(&connection->listener);
	service_close(&connection->control);
	service_close(&connection->data);
	free(connection->out.history);
	connection->phase = PHASE_FREE;
}
