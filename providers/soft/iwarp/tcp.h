/* The connection manager's sockets. All are non-blocking, and tied to their device's interface. */
#ifndef VB_SOFT_IWARP_TCP_H
#define VB_SOFT_IWARP_TCP_H

#include "providers/soft/iwarp/mpa_setup.h"
#include "providers/soft/net/netdev.h"

/* Makes a bound socket, and gives `address` its port if it had none. */
int iwarp_tcp_bind(const struct net_device *device, const struct vb_cm_options *options,
		   union vb_cm_address *address, int *fd, struct vb_cm_text *why);
int iwarp_tcp_listen(int fd, const union vb_cm_address *address, struct vb_cm_text *why);
/* These two return an errno that they have not explained. Dialling only starts the handshake. */
int iwarp_tcp_dial(int fd, const union vb_cm_address *destination);
int iwarp_tcp_send(int fd, const struct mpa_setup *frame);
/* As the first FPDU, before a close. */
void iwarp_tcp_terminate(int fd, enum rdmap_fault fault, bool crc);
/* Returns the new socket, or -1 with errno. */
int iwarp_tcp_accept(int listener, union vb_cm_address *own, union vb_cm_address *peer);

void iwarp_tcp_set_reuse(int fd, bool reuse);
void iwarp_tcp_set_tos(int fd, uint8_t tos);
/* The connection fails once the peer has been silent for so many nanoseconds. 0 is TCP's way. */
void iwarp_tcp_set_patience(int fd, uint64_t patience);
/* Closing it then resets the connection, and so frees its port at once. */
void iwarp_tcp_set_abortive(int fd);
/* The socket stays open, and reports a reset. */
void iwarp_tcp_abort(int fd);

/* An MPA frame as it arrives. */
struct iwarp_arrival {
	size_t size;
	uint8_t bytes[MPA_SETUP_MAX];
};

enum iwarp_progress {
	IWARP_FRAME_AWAITED,
	IWARP_FRAME_WHOLE,
	IWARP_FRAME_CUT,
	/* `why` says how. */
	IWARP_FRAME_BAD,
};

/* Reads no byte beyond the frame. frame->data points into `arrival`. */
enum iwarp_progress iwarp_tcp_receive(int fd, struct iwarp_arrival *arrival, bool reply,
				      struct mpa_setup *frame, struct vb_cm_text *why);

#endif
