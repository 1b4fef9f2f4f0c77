/* rcopy's server: takes files from one client at a time. */
#include <errno.h>
#include <inttypes.h>
#include <netdb.h>
#include <rdma/rsocket.h>
#include <stdio.h>
#include <string.h>

#include "common/escape.h"
#include "utils/rcopy/destination.h"
#include "utils/rcopy/protocol.h"
#include "utils/rcopy/rcopy.h"
#include "utils/tool/verbs.h"

/* A client that is silent for so long loses its turn to those who wait. */
#define PATIENCE_SECONDS 30

struct client {
	int fd;
	char address[NI_MAXHOST];
	enum {
		NO_FILE,
		OPENED,
		PUBLISHED
	} state;
	struct destination destination;
	struct rcopy_header request;
	char path[PATH_MAX + 8];
	char chunk[RCOPY_CHUNK_BYTES];
};

/* These three return false, which ends the connection. */
static bool complain(const struct client *client, const char *why)
{
	if (client->state == OPENED)
		return tool_complain("'%s' from %s is not stored: %s", client->path,
				     client->address, why);
	return tool_complain("%s: %s", client->address, why);
}

static bool lose(const struct client *client, int error)
{
	if (client->state != NO_FILE)
		puts("failed");
	if (error == EPROTO)
		return complain(client, "the client does not follow rcopy's protocol");
	if (error == ETIMEDOUT)
		return complain(client, "the client stopped answering");
	if (error == ENODATA || error == ECONNRESET || error == EPIPE)
		return complain(client, "the client left before the end");
	return complain(client, strerror(error));
}

static int reply(const struct client *client, int error)
{
	const struct rcopy_header header = { .command = client->request.command | RCOPY_REPLY,
					     .data = error,
					     .id = client->request.id };

	return rcopy_send_message(client->fd, header, NULL, 0);
}

static bool refuse(const struct client *client, int error, const char *verdict)
{
	puts(verdict);
	complain(client, client->destination.why);
	reply(client, error);
	return false;
}

static bool agree(const struct client *client)
{
	int error = reply(client, 0);

	return !error || lose(client, error);
}

static bool take_open(struct client *client, size_t size)
{
	int error;

	if (client->state != NO_FILE || !size || size > sizeof(client->path))
		return lose(client, EPROTO);
	error = rcopy_receive(client->fd, client->path, size);
	if (error || !memchr(client->path, '\0', size))
		return lose(client, error ?: EPROTO);
	fputs("opening: ", stdout);
	vb_escape_terminal(stdout, client->path);
	fputs(", ", stdout);
	client->state = OPENED;
	error = destination_open(&client->destination, client->path, client->request.data);
	return error ? refuse(client, error, "unable to open destination file") : agree(client);
}

/* rdma-core's client reads no reply until it has sent everything, and then closes. Ours leaves. */
static void discard(struct client *client, uint64_t left, int error)
{
	while (left) {
		size_t size = vb_min(left, (uint64_t)sizeof(client->chunk));

		if (rcopy_receive(client->fd, client->chunk, size))
			return;
		left -= size;
	}
	if (!rcopy_receive_header(client->fd, &client->request))
		reply(client, error);
}

/* Publishes here, not on closing, since this is the last reply that rdma-core's client heeds. */
static bool take_write(struct client *client, size_t size)
{
	uint64_t total, left;
	int error;

	if (client->state != OPENED || size != sizeof(total))
		return lose(client, EPROTO);
	fputs("transferring...", stdout);
	fflush(stdout);
	error = rcopy_receive(client->fd, &total, sizeof(total));
	if (error)
		return lose(client, error);
	for (left = total; left && !error; left -= size) {
		size = vb_min(left, (uint64_t)sizeof(client->chunk));
		error = rcopy_receive(client->fd, client->chunk, size);
		if (error)
			return lose(client, error);
		error = destination_append(&client->destination, client->chunk, size);
	}
	error = error ?: destination_publish(&client->destination);
	if (error) {
		destination_close(&client->destination);
		refuse(client, error, "failed");
		discard(client, left, error);
		return false;
	}
	client->state = PUBLISHED;
	printf("%" PRIu64 " bytes...", total);
	return agree(client);
}

static bool take_close(struct client *client, size_t size)
{
	int error;

	if (client->state == NO_FILE || size)
		return lose(client, EPROTO);
	fputs("closing...", stdout);
	/* An empty file has no WRITE. */
	error = client->state == OPENED ? destination_publish(&client->destination) : 0;
	if (error)
		return refuse(client, error, "failed");
	destination_close(&client->destination);
	client->state = NO_FILE;
	puts("done");
	return agree(client);
}

static bool take_request(struct client *client)
{
	int error = rcopy_receive_header(client->fd, &client->request);
	size_t size;

	if (error == ENODATA && client->state == NO_FILE)
		return false;
	if (error)
		return lose(client, error);
	size = client->request.length - sizeof(client->request);
	switch (client->request.command) {
	case RCOPY_OPEN:
		return take_open(client, size);
	case RCOPY_WRITE:
		return take_write(client, size);
	case RCOPY_CLOSE:
		return take_close(client, size);
	default:
		return lose(client, EPROTO);
	}
}

static void serve(struct client *client, const struct sockaddr_storage *peer)
{
	const struct timeval patience = { .tv_sec = PATIENCE_SECONDS };

	if (getnameinfo((const struct sockaddr *)peer, sizeof(*peer), client->address,
			sizeof(client->address), NULL, 0, NI_NUMERICHOST))
		strcpy(client->address, "unknown");
	printf("client: %s\n", client->address);
	if (rsetsockopt(client->fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) ||
	    rsetsockopt(client->fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)))
		tool_perror("rsetsockopt failed");
	client->state = NO_FILE;
	do
		fflush(stdout);
	while (take_request(client));
	if (client->state != NO_FILE)
		destination_close(&client->destination);
}

int server_run(const struct socket_meeting *meeting)
{
	static struct client client;
	int listener = socket_listen(meeting);

	if (listener < 0)
		return EXIT_FAILED;
	for (;;) {
		struct sockaddr_storage peer;

		fputs("waiting for connection...", stdout);
		fflush(stdout);
		client.fd = socket_accept(&socket_rdma, listener, &peer);
		if (client.fd < 0)
			break;
		serve(&client, &peer);
		socket_hang_up(&socket_rdma, client.fd);
	}
	rclose(listener);
	return EXIT_FAILED;
}
