#include "pattern.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int rank, ranks;

void fail(const char *format, ...)
{
	va_list arguments;

	fprintf(stderr, "rank %d: ", rank);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
	abort_job();
	exit(EXIT_FAILURE);
}

void *allocate(size_t length)
{
	void *memory = calloc(1, length ?: 1);

	if (!memory)
		fail("no memory for %zu bytes", length);
	return memory;
}

void pattern_fill(void *data, size_t length, uint64_t seed)
{
	uint64_t last = pattern_word(seed, length / 8);
	char *bytes = data;

	for (size_t index = 0; index < length / 8; index++) {
		uint64_t word = pattern_word(seed, index);

		memcpy(bytes + 8 * index, &word, 8);
	}
	memcpy(bytes + length - length % 8, &last, length % 8);
}

void pattern_check(const char *what, const void *data, size_t length, uint64_t seed)
{
	uint64_t last = pattern_word(seed, length / 8);
	const char *bytes = data;

	for (size_t index = 0; index < length / 8; index++) {
		uint64_t word = pattern_word(seed, index);

		if (memcmp(bytes + 8 * index, &word, 8) != 0)
			fail("%s: wrong data at byte %zu of %zu", what, 8 * index, length);
	}
	if (memcmp(bytes + length - length % 8, &last, length % 8) != 0)
		fail("%s: wrong data at the end of %zu bytes", what, length);
}

void expect_equal(const char *what, uint64_t found, uint64_t wanted)
{
	if (found != wanted)
		fail("%s: found %#" PRIx64 ", not %#" PRIx64, what, found, wanted);
}

void check_each_once(const char *what, const uint64_t *tickets, size_t count)
{
	char *seen = allocate(count);

	for (size_t next = 0; next < count; next++)
		if (tickets[next] >= count || seen[tickets[next]]++)
			fail("%s: ticket %" PRIu64 " is repeated or too large", what,
			     tickets[next]);
	free(seen);
}
