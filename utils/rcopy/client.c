/* rcopy's client. Each step gives 0, or reports a failure and gives the exit status. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <rdma/rsocket.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "utils/rcopy/protocol.h"
#include "utils/rcopy/rcopy.h"
#include "utils/tool/tool.h"

struct copy {
	const char *source, *destination;
	int file, fd;
	struct stat status;
	char chunk[RCOPY_CHUNK_BYTES];
};

static void announce(const char *step)
{
	printf("%s...", step);
	fflush(stdout);
}

static int lose(const struct copy *copy, int error)
{
	const char *why = error == ENODATA  ? "the server hung up"
			  : error == EPROTO ? "the server does not follow rcopy's protocol"
					    : strerror(error);

	puts("failed");
	tool_complain("cannot copy '%s': %s", copy->source, why);
	return EXIT_FAILED;
}

static int abandon(const struct copy *copy, const char *why)
{
	puts("failed");
	tool_complain("cannot read '%s': %s", copy->source, why);
	return EXIT_FAILED;
}

static int await_reply(const struct copy *copy, enum rcopy_command command)
{
	struct rcopy_header reply;
	int error = rcopy_receive_header(copy->fd, &reply);

	if (error || reply.command != (command | RCOPY_REPLY) || reply.length != sizeof(reply))
		return lose(copy, error ?: EPROTO);
	if (!reply.data)
		return 0;
	puts("failed");
	tool_complain("the server cannot store '%s': %s", copy->destination,
		      strerror((int)reply.data));
	if (reply.data == EACCES &&
	    (copy->destination[0] == '/' || strstr(copy->destination, "..")))
		tool_complain("Verbena's server writes only under the directory where it started; "
			      "name a file there, as in SERVER:NAME");
	return (int)vb_min(reply.data, (uint32_t)EXIT_FAILED);
}

static int ask(const struct copy *copy, struct rcopy_header header, const void *body, size_t size)
{
	int error = rcopy_send_message(copy->fd, header, body, size);

	return error ? lose(copy, error) : await_reply(copy, header.command);
}

static int open_remote(const struct copy *copy)
{
	const struct rcopy_header header = { .command = RCOPY_OPEN, .data = copy->status.st_mode };
	size_t length = strlen(copy->destination);
	char path[PATH_MAX] = "";

	announce("opening");
	memcpy(path, copy->destination, length);
	return ask(copy, header, path, VB_ALIGN_UP(length + 1, 8));
}

/* Before the last bytes go, since the server keeps the file once it has them. */
static int check_unchanged(const struct copy *copy)
{
	struct stat now;
	char beyond;

	if (fstat(copy->file, &now))
		return abandon(copy, strerror(errno));
	if (now.st_size != copy->status.st_size ||
	    now.st_mtim.tv_sec != copy->status.st_mtim.tv_sec ||
	    now.st_mtim.tv_nsec != copy->status.st_mtim.tv_nsec)
		return abandon(copy, "it changed while it was being copied");
	if (pread(copy->file, &beyond, 1, now.st_size) > 0)
		return abandon(copy, "it holds more than its size says");
	return 0;
}

static bool has_answered(const struct copy *copy)
{
	struct pollfd server = { .fd = copy->fd, .events = POLLIN };

	return rpoll(&server, 1, 0) > 0;
}

static int send_contents(struct copy *copy)
{
	const struct rcopy_header header = { .command = RCOPY_WRITE };
	uint64_t left = copy->status.st_size;
	int error, status;

	announce("transferring");
	/* rdma-core's server fails a WRITE of nothing. */
	if (!left)
		return check_unchanged(copy);
	error = rcopy_send_message(copy->fd, header, &left, sizeof(left));
	while (left && !error && !has_answered(copy)) {
		ssize_t size =
			read(copy->file, copy->chunk, vb_min(left, (uint64_t)sizeof(copy->chunk)));

		if (size <= 0)
			return abandon(copy, size ? strerror(errno) : "it ends before its size");
		left -= size;
		status = left ? 0 : check_unchanged(copy);
		if (status)
			return status;
		error = rcopy_send(copy->fd, copy->chunk, size);
	}
	if (error)
		return lose(copy, error);
	status = await_reply(copy, RCOPY_WRITE);
	return !status && left ? lose(copy, EPROTO) : status;
}

static int close_remote(const struct copy *copy)
{
	announce("closing");
	return ask(copy, (struct rcopy_header){ .command = RCOPY_CLOSE }, NULL, 0);
}

static int transfer(struct copy *copy)
{
	int status = open_remote(copy);
	uint64_t start = vb_now();
	double elapsed;

	status = status ?: send_contents(copy);
	elapsed = (double)(vb_now() - start + 1);
	status = status ?: close_remote(copy);
	if (!status)
		printf("done\n%lld bytes in %.2f seconds = %.2f Gb/sec\n",
		       (long long)copy->status.st_size, elapsed / 1e9,
		       (double)copy->status.st_size * 8 / elapsed);
	return status;
}

static bool open_source(struct copy *copy)
{
	/* A FIFO would otherwise block here. */
	copy->file = open(copy->source, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	if (copy->file < 0 || fstat(copy->file, &copy->status))
		return tool_complain("cannot read '%s': %s", copy->source, strerror(errno));
	return S_ISREG(copy->status.st_mode) ||
	       tool_complain("cannot copy '%s': it is not a regular file", copy->source);
}

int client_run(const struct socket_meeting *meeting, const char *source, const char *destination)
{
	static struct copy copy;
	int status = EXIT_FAILED;

	if (strlen(destination) >= PATH_MAX) {
		tool_complain("the destination is longer than %d bytes", PATH_MAX - 1);
		return EXIT_FAILED;
	}
	copy.source = source;
	copy.destination = destination;
	copy.fd = open_source(&copy) ? socket_connect(meeting) : -1;
	if (copy.fd >= 0) {
		status = transfer(&copy);
		socket_hang_up(&socket_rdma, copy.fd);
	}
	if (copy.file >= 0)
		close(copy.file);
	return status;
}
