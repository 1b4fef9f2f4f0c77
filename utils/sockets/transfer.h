/* A connection's bytes and readiness, from whichever carries them now. Nothing here waits. */
#ifndef VB_UTILS_SOCKETS_TRANSFER_H
#define VB_UTILS_SOCKETS_TRANSFER_H

#include <sys/uio.h>

#include "utils/sockets/connection.h"

/* The program's buffers, and how far a call has come. */
struct cursor {
	const struct iovec *buffer;
	size_t offset;
	size_t done, left;
};

/* Ends a receive, with or without bytes. */
#define TRANSFER_END (-1)

/*
 * Inside a guard, and for any socket. These move what can be moved now, and return 0 if that was
 * all. Otherwise they say what stopped them: EAGAIN, another errno, or TRANSFER_END.
 */
int transfer_send(int fd, struct cursor *cursor, int flags);
int transfer_receive(int fd, struct cursor *cursor, int flags);

struct readiness {
	/* What holds, and what only the TCP socket can tell. */
	short events, ask_tcp;
	bool uses_tcp;
	/* The data rsocket was looked at; or it is armed, and the kernel can tell of a change. */
	bool polled, armed;
};

/* The rest need the lock. */

/* After `arm`, any change rings its sleepers, or shows on `fd` or `data`. */
struct readiness transfer_readiness(struct connection *connection, short wanted, bool arm);
/* FIONREAD. */
size_t transfer_readable(struct connection *connection);
/* Of one that is lost: all that arrived has been read, and that is not the whole stream. */
bool transfer_is_cut_off(struct connection *connection);
/* Passes the data rsocket's edges on to sleepers. */
bool transfer_watch(struct connection *connection);

#endif
