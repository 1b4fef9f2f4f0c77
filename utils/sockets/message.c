#include "utils/sockets/message.h"

#include <endian.h>
#include <errno.h>
#include <string.h>

#include "common/ip_address.h"
#include "utils/sockets/connection.h"
#include "utils/sockets/library.h"

static const char magic[8] = { 'V', 'e', 'r', 'b', 'T', 'C', 'P', '1' };

struct message_ends message_ends_of(const union address *client, const union address *server)
{
	const union address *both[] = { client, server };
	struct message_ends ends = { 0 };

	for (int end = 0; end < 2; end++) {
		struct in6_addr host = both[end]->any.sa_family == AF_INET6
					       ? both[end]->ipv6.sin6_addr
					       : vb_ip_mapped(both[end]->ipv4.sin_addr);

		memcpy(ends.addresses[end], &host, sizeof(host));
		ends.ports[end] = both[end]->ipv4.sin_port;
	}
	return ends;
}

bool message_names_ends(const struct message *message, const union address *client,
			const union address *server)
{
	struct message_ends ends = message_ends_of(client, server);

	return !memcmp(&ends, &message->ends, sizeof(ends));
}

void message_send(struct connection *connection, enum message_kind kind, struct message *message)
{
	memcpy(message->magic, magic, sizeof(magic));
	message->kind = htobe16(kind);
	if (connection->control >= 0)
		library.rsend(connection->control, message, sizeof(*message), MSG_NOSIGNAL);
}

void message_send_positions(struct connection *connection, enum message_kind kind)
{
	const struct incoming *in = &connection->in;
	struct message message = {
		.sent = htobe64(connection->out.position),
		/* What TCP carried the first time is still there. */
		.received = htobe64(vb_max(in->position, in->switched_at)),
	};

	message_send(connection, kind, &message);
}

int message_receive(struct connection *connection, struct message *message)
{
	struct message_reader *reader = &connection->reader;

	while (reader->length < sizeof(*message)) {
		ssize_t got = library.rrecv(connection->control,
					    (char *)&reader->message + reader->length,
					    sizeof(*message) - reader->length, 0);

		if (got <= 0)
			return got ? errno : ECONNRESET;
		reader->length += (size_t)got;
	}
	reader->length = 0;
	*message = reader->message;
	return memcmp(message->magic, magic, sizeof(magic)) ? EPROTO : 0;
}
