/*
 * How the two ends of a TCP connection find each other on RDMA, while it carries data already.
 *
 * The client listens at its own TCP address and port, and the server dials. Only that way round
 * does an address name one process: a server's port may belong to many, or pass to a child.
 */
#ifndef VB_UTILS_SOCKETS_MEETING_H
#define VB_UTILS_SOCKETS_MEETING_H

#include "utils/sockets/connection.h"

/* All need the lock, and may release the connection. */

/* connect() has succeeded, or is in progress. */
void meeting_begin_as_client(struct connection *connection, const struct sockaddr *server,
			     socklen_t size);
void meeting_begin_as_server(struct connection *connection);
/* The program is about to read or write, or has read its first bytes. */
void meeting_note_use(struct connection *connection);
/* By the service thread, for one that is not bound. */
void meeting_step(struct connection *connection);

/* Descriptors above FD_SETSIZE are of no use to this program. */
void meeting_note_select(void);

#endif
