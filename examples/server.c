/* server HOST PORT: listens at that address, and puts one client's text in capitals. */
#include <ctype.h>
#include <endian.h>
#include <stdio.h>
#include <stdlib.h>

#include "connection.h"

static bool accept_client(struct connection *connection, struct rdma_cm_id *listener)
{
	if (rdma_listen(listener, 1))
		return fail("rdma_listen");
	puts("listening");
	fflush(stdout);
	if (rdma_get_request(listener, &connection->id))
		return fail("rdma_get_request");
	/* The receive is posted first, since the client sends as soon as it is accepted. */
	return register_memory(connection) && post_receive(connection) &&
	       (!rdma_accept(connection->id, NULL) || fail("rdma_accept"));
}

static bool answer(struct connection *connection)
{
	const struct request *request = &connection->request;
	uint32_t length = be32toh(request->length);
	struct ibv_send_wr work = { .opcode = IBV_WR_RDMA_READ,
				    .wr.rdma = { .remote_addr = be64toh(request->address),
						 .rkey = be32toh(request->key) } };

	if (length > TEXT_MAX) {
		fprintf(stderr, "the client's text is too long: %u bytes\n", length);
		return false;
	}
	if (!perform(connection, work, connection->text_mr, length))
		return false;
	printf("read %u bytes\n", length);

	for (uint32_t i = 0; i < length; i++)
		connection->text[i] = (char)toupper((unsigned char)connection->text[i]);
	work.opcode = IBV_WR_RDMA_WRITE;
	if (!perform(connection, work, connection->text_mr, length))
		return false;

	/* A write gives its target no completion. A send after it arrives after it. */
	work.opcode = IBV_WR_SEND;
	return perform(connection, work, connection->request_mr, 0);
}

int main(int argc, char **argv)
{
	struct connection connection = { 0 };
	struct rdma_cm_id *listener;
	bool succeeded;

	if (argc != 3) {
		fprintf(stderr, "usage: %s HOST PORT\n", argv[0]);
		return 2;
	}
	if (!create_endpoint(&listener, argv[1], argv[2], true))
		return EXIT_FAILURE;
	succeeded = accept_client(&connection, listener) &&
		    await_receive(&connection, sizeof(connection.request)) && answer(&connection) &&
		    (!rdma_disconnect(connection.id) || fail("rdma_disconnect"));
	destroy_connection(&connection);
	rdma_destroy_ep(listener);
	return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
