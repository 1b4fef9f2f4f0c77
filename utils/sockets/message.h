/* What the two ends say on the control rsocket. Each is said at most once, so there is room. */
#ifndef VB_UTILS_SOCKETS_MESSAGE_H
#define VB_UTILS_SOCKETS_MESSAGE_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#include "utils/sockets/address.h"

struct connection;

enum message_kind {
	/* Client: I hold the TCP connection `ends`, in the network namespace `network`. */
	MESSAGE_HELLO = 1,
	/* Server: so do I. My data rsocket has `data_port`, and you may send on it. */
	MESSAGE_OFFER,
	/* My stream goes on over RDMA after `sent` bytes. */
	MESSAGE_SWITCH,
	/* My stream ends after `sent` bytes. */
	MESSAGE_END,
	/* I have stopped using RDMA. Send your stream again on TCP, from `received`. */
	MESSAGE_LEAVE,
	/* TCP has taken all of that. */
	MESSAGE_RESENT
};

/* The client's first. IPv4 addresses are mapped. */
struct message_ends {
	__u8 addresses[2][16];
	__be16 ports[2];
};

struct message {
	/* The last character is the version. */
	char magic[8];
	__be16 kind, data_port;
	struct message_ends ends;
	__be64 network, sent, received;
};

_Static_assert(sizeof(struct message) == 72, "the wire format");

struct message_reader {
	struct message message;
	size_t length;
};

struct message_ends message_ends_of(const union address *client, const union address *server);
bool message_names_ends(const struct message *message, const union address *client,
			const union address *server);

/* Fills in `magic` and `kind`. A failure shows when the rsocket is next read. */
void message_send(struct connection *connection, enum message_kind kind, struct message *message);
void message_send_positions(struct connection *connection, enum message_kind kind);

/* 0, EAGAIN, EPROTO, or the rsocket's error; its end is ECONNRESET. */
int message_receive(struct connection *connection, struct message *message);

#endif
