/* client HOST PORT TEXT: has the server put TEXT in capitals, and prints it. */
#include <endian.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "connection.h"

static bool connect_to(struct connection *connection, const char *host, const char *port)
{
	/* The receive is posted first, so that no message can find the queue empty. */
	return create_endpoint(&connection->id, host, port, false) && register_memory(connection) &&
	       post_receive(connection) &&
	       (!rdma_connect(connection->id, NULL) || fail("rdma_connect"));
}

static bool ask(struct connection *connection, const char *text, uint32_t length)
{
	struct ibv_send_wr send = { .opcode = IBV_WR_SEND };

	memcpy(connection->text, text, length);
	connection->request = (struct request){ .address = htobe64((uintptr_t)connection->text),
						.key = htobe32(connection->text_mr->rkey),
						.length = htobe32(length) };
	/* The server's read and write need nothing from this program. */
	if (!perform(connection, send, connection->request_mr, sizeof(connection->request)) ||
	    !await_receive(connection, 0))
		return false;
	printf("%.*s\n", (int)length, connection->text);
	return true;
}

/* The server goes first, or its last send might be cut off before it is acknowledged. */
static bool hang_up(struct rdma_cm_id *id)
{
	struct pollfd event = { .fd = id->channel->fd, .events = POLLIN };

	if (poll(&event, 1, -1) < 0)
		return fail("poll");
	return !rdma_disconnect(id) || fail("rdma_disconnect");
}

int main(int argc, char **argv)
{
	struct connection connection = { 0 };
	bool succeeded;

	if (argc != 4 || strlen(argv[3]) > TEXT_MAX) {
		fprintf(stderr, "usage: %s HOST PORT TEXT (of up to %d bytes)\n", argv[0],
			TEXT_MAX);
		return 2;
	}
	succeeded = connect_to(&connection, argv[1], argv[2]) &&
		    ask(&connection, argv[3], (uint32_t)strlen(argv[3])) && hang_up(connection.id);
	destroy_connection(&connection);
	return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
