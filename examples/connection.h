/*
 * What the client and the server share. The client sends a request that says where its text is.
 * The server fetches the text by RDMA read, returns it in capitals by RDMA write, and sends an
 * empty message to say so.
 *
 * A function that returns bool prints the reason when it fails.
 */
#ifndef CONNECTION_H
#define CONNECTION_H

#include <rdma/rdma_cma.h>
#include <stdbool.h>

#define TEXT_MAX 4096

/* In network byte order, since the two hosts may differ. */
struct request {
	__be64 address;
	__be32 key;
	__be32 length;
};

struct connection {
	/* It owns the QP, and a CQ and a completion channel for each of the QP's two queues. */
	struct rdma_cm_id *id;
	/* A device can reach only registered memory. The peer gets the text's key alone. */
	struct ibv_mr *request_mr;
	struct ibv_mr *text_mr;
	struct request request;
	char text[TEXT_MAX];
};

/* Prints what failed, with errno's meaning. Returns false. */
bool fail(const char *what);

/* Makes an id that can listen, if `passive`, or else one that has a QP and can connect. */
bool create_endpoint(struct rdma_cm_id **id, const char *host, const char *port, bool passive);
bool register_memory(struct connection *connection);
/* Frees whatever the connection has so far. */
void destroy_connection(struct connection *connection);

bool post_receive(struct connection *connection);
bool await_receive(struct connection *connection, uint32_t length);
/* Posts `work` on the first `length` bytes of `mr`, and waits until it has succeeded. */
bool perform(struct connection *connection, struct ibv_send_wr work, struct ibv_mr *mr,
	     uint32_t length);

#endif
