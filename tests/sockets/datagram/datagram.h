#ifndef VB_TESTS_SOCKETS_DATAGRAM_H
#define VB_TESTS_SOCKETS_DATAGRAM_H

#include "tests/sockets/poll/support.h"

static inline bool on_ipv4(void)
{
	return here.any.sa_family == AF_INET;
}

static inline size_t largest(void)
{
	return on_ipv4() ? 2032 : 2020;
}

static inline void send_text(int fd, const char *text, const union address *to)
{
	assert_int_equal(rsendto(fd, text, strlen(text), 0, &to->any, address_size(to)),
			 strlen(text));
}

/* `from` may be NULL, for any. */
static inline void expect_text(int fd, const char *text, const union address *from)
{
	union address source = { 0 };
	socklen_t size = sizeof(source);
	char got[64] = "";

	await_events(&rsockets, fd, POLLIN);
	assert_int_equal(rrecvfrom(fd, got, sizeof(got) - 1, 0, &source.any, &size), strlen(text));
	assert_string_equal(got, text);
	if (from) {
		assert_int_equal(size, address_size(from));
		assert_memory_equal(&source, from, size);
	}
}

#endif
