/* A bound connection's moves: to RDMA, and back to TCP for whatever only the kernel can do. */
#ifndef VB_UTILS_SOCKETS_HANDOVER_H
#define VB_UTILS_SOCKETS_HANDOVER_H

#include "utils/sockets/connection.h"

/* These need the lock. */

void handover_switch(struct connection *connection);
/* Starts a handover, which the service thread carries out. `why` must last. */
void handover_request(struct connection *connection, const char *why);
/* By the service thread, for one that is bound. */
void handover_step(struct connection *connection);
/* Whether bytes wait for room in the TCP socket. */
bool handover_is_resending(const struct connection *connection);
/* Whether the service thread must look when the TCP socket hangs up. */
bool handover_watches_tcp(const struct connection *connection);
/* Before a connection becomes bound. */
void handover_prepare_for_exit(void);

/* These return when the sockets are ordinary ones, having reset any whose peer does not answer. */

/* Of an epoll instance, that is every socket in it. Any other descriptor is left alone. */
void handover_descriptor(int fd, const char *why);
void handover_all(const char *why);
/* Also waits for those that were closed, since the service thread is about to end. */
void handover_all_and_closed(const char *why);
/* Resets none: a peer that is slow can still read all that it was sent. */
void handover_at_exit(void);

#endif
