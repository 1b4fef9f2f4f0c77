/* Carrying a message through an op that may give EAGAIN. */
#ifndef VB_LIBRDMACM_RSOCKET_TRANSFER_H
#define VB_LIBRDMACM_RSOCKET_TRANSFER_H

#include "librdmacm/rsocket/socket.h"

typedef int rs_mover(struct rs_socket *sock, struct rs_message *message);

/* Points the message at the program's buffers, once they have been checked. */
int rs_message_open(struct rs_socket *sock, struct rs_message *message, const struct iovec *buffers,
		    size_t count, int flags);

/* Waits as the socket and the flags say. Once some bytes have moved, it is a success. */
int rs_transfer(struct rs_socket *sock, struct rs_message *message, rs_mover *move,
		uint64_t timeout);

/* rs_leave() for a send: returns the bytes, and raises SIGPIPE with EPIPE. */
ssize_t rs_leave_send(struct rs_socket *sock, const struct rs_message *message, int error);

#endif
