#include "utils/pingpong/meeting.h"

#include <ctype.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "common/descriptor.h"
#include "utils/tool/tool.h"

/* Each 'x' is a hexadecimal digit. Terminators are sent too. */
#define GID_FORM "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"
/* LID, QP number, PSN and GID. */
static const char plain_form[] = "xxxx:xxxxxx:xxxxxx:" GID_FORM;
/* LID, receiving QP, sending QP, PSN, SRQ and GID. */
static const char xrc_form[] = "xxxx:xxxxxx:xxxxxx:xxxxxx:xxxxxx:" GID_FORM;

static int connect_to(const struct addrinfo *server)
{
	int fd = socket(server->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd >= 0 && connect(fd, server->ai_addr, server->ai_addrlen))
		vb_fd_close(&fd);
	return fd;
}

int meeting_call(const char *host, uint16_t port)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	struct addrinfo *servers;
	char service[sizeof("65535")];
	const char *reason;
	int error, fd = -1;

	snprintf(service, sizeof(service), "%u", port);
	error = getaddrinfo(host, service, &hints, &servers);
	if (error) {
		reason = gai_strerror(error);
	} else {
		for (struct addrinfo *server = servers; server && fd < 0; server = server->ai_next)
			fd = connect_to(server);
		reason = errno == ECONNREFUSED ? "nobody listens there; start the server first"
					       : strerror(errno);
		freeaddrinfo(servers);
	}
	if (fd < 0) {
		fprintf(stderr, "Couldn't connect to %s:%u\n", host, port);
		tool_complain("%s", reason);
	}
	return fd;
}

static int listen_at(const struct sockaddr *address, socklen_t length, int backlog)
{
	int fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	const int on = 1, off = 0;

	if (fd < 0)
		return -1;
	if ((address->sa_family == AF_INET6 &&
	     setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off))) ||
	    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    bind(fd, address, length) || listen(fd, backlog))
		vb_fd_close(&fd);
	return fd;
}

int meeting_listen(uint16_t port, int backlog)
{
	const struct sockaddr_in6 both = { .sin6_family = AF_INET6, .sin6_port = htons(port) };
	const struct sockaddr_in ipv4 = { .sin_family = AF_INET, .sin_port = htons(port) };
	int listener;

	listener = listen_at((const struct sockaddr *)&both, sizeof(both), backlog);
	if (listener < 0)
		listener = listen_at((const struct sockaddr *)&ipv4, sizeof(ipv4), backlog);
	if (listener < 0) {
		const char *reason = strerror(errno);

		fprintf(stderr, "Couldn't listen to port %u\n", port);
		tool_complain("%s; -p chooses another port", reason);
	}
	return listener;
}

int meeting_accept(int listener)
{
	int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

	if (fd < 0)
		tool_complain("cannot accept a client: %s", strerror(errno));
	return fd;
}

static bool send_all(int fd, const char *bytes, size_t length)
{
	while (length) {
		ssize_t count = send(fd, bytes, length, MSG_NOSIGNAL);

		if (count < 0)
			return tool_complain("cannot write to the other side: %s", strerror(errno));
		bytes += count;
		length -= count;
	}
	return true;
}

static bool receive_all(int fd, char *bytes, size_t length, const char *what)
{
	while (length) {
		ssize_t count = recv(fd, bytes, length, 0);

		if (count < 0)
			return tool_complain("cannot read from the other side: %s",
					     strerror(errno));
		if (count == 0)
			return tool_complain("the other side left before it sent %s", what);
		bytes += count;
		length -= count;
	}
	return true;
}

static int write_number(char *text, uint32_t number)
{
	return sprintf(text, "%06x:", number & 0xffffff);
}

bool meeting_send_address(int fd, const struct address *address, bool xrc)
{
	char text[sizeof(xrc_form)];
	char *end = text + sprintf(text, "%04x:", address->lid);

	if (xrc)
		end += write_number(end, address->receiver_num);
	end += write_number(end, address->qp_num);
	end += write_number(end, address->psn);
	if (xrc)
		end += write_number(end, address->srq_num);
	for (size_t i = 0; i < sizeof(address->gid.raw); i++)
		end += sprintf(end, "%02x", address->gid.raw[i]);
	return send_all(fd, text, end + 1 - text);
}

static bool has_form(const char *text, const char *form)
{
	for (; *form; form++, text++)
		if (*form == 'x' ? !isxdigit((unsigned char)*text) : *text != *form)
			return false;
	return !*text;
}

bool meeting_receive_address(int fd, struct address *address, bool xrc)
{
	const char *form = xrc ? xrc_form : plain_form;
	char text[sizeof(xrc_form)] = "", *at;

	if (!receive_all(fd, text, strlen(form) + 1, "its address"))
		return false;
	if (!has_form(text, form))
		return tool_complain(
			"the other side sent something that is not a pingpong address");
	address->lid = strtoul(text, &at, 16);
	address->receiver_num = xrc ? strtoul(at + 1, &at, 16) : 0;
	address->qp_num = strtoul(at + 1, &at, 16);
	address->psn = strtoul(at + 1, &at, 16);
	address->srq_num = xrc ? strtoul(at + 1, &at, 16) : 0;
	for (size_t i = 0; i < sizeof(address->gid.raw); i++) {
		const char digits[] = { at[1 + 2 * i], at[2 + 2 * i], '\0' };

		address->gid.raw[i] = strtoul(digits, NULL, 16);
	}
	return true;
}

bool meeting_send_word(int fd, const char *word)
{
	return send_all(fd, word, strlen(word) + 1);
}

bool meeting_receive_word(int fd, const char *word)
{
	char text[sizeof("done")], quoted[sizeof("'done'")];
	size_t length = strlen(word) + 1;

	snprintf(quoted, sizeof(quoted), "'%s'", word);
	return receive_all(fd, text, length, quoted) &&
	       (!memcmp(text, word, length) ||
		tool_complain("the other side sent something else in place of %s", quoted));
}
