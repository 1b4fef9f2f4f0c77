#include "utils/rstream/exchange.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "utils/tool/verbs.h"

/* Goes each way before a trial, so that both clocks start together. */
#define GREETING_BYTES 16U

struct exchange {
	const struct options *options;
	const struct socket_calls *calls;
	int fd, flags;
	uint8_t *buffer;
	/* Positions in the two streams. Under -T verify, a byte is the low byte of its position. */
	uint64_t sent, received;
};

static void fill(uint8_t *buffer, size_t size, uint64_t position)
{
	for (size_t i = 0; i < size; i++)
		buffer[i] = (uint8_t)(position + i);
}

static bool verify(const uint8_t *buffer, size_t size, uint64_t position)
{
	for (size_t i = 0; i < size; i++, position++) {
		if (buffer[i] == (uint8_t)position)
			continue;
		printf("data verification failed byte %" PRIu64 "\n", position);
		return tool_complain("byte %" PRIu64 " arrived as 0x%02x, not 0x%02x%s", position,
				     buffer[i], (uint8_t)position,
				     position < GREETING_BYTES ? "; has the other side -T verify?"
							       : "");
	}
	return true;
}

static bool await(const struct exchange *exchange, short events)
{
	struct pollfd wanted = { .fd = exchange->fd, .events = events };
	int ready;

	do
		ready = exchange->calls->poll(&wanted, 1, exchange->options->blocking ? -1 : 0);
	while (!ready || (ready < 0 && errno == EINTR));
	return ready > 0 || tool_perror("rpoll");
}

static bool send_message(struct exchange *exchange, size_t size)
{
	if (exchange->options->verify)
		fill(exchange->buffer, size, exchange->sent);
	for (size_t done = 0; done < size;) {
		ssize_t moved;

		if (exchange->options->polled && !await(exchange, POLLOUT))
			return false;
		moved = exchange->calls->send(exchange->fd, exchange->buffer + done, size - done,
					      exchange->flags);
		if (moved >= 0)
			done += moved;
		else if (errno != EAGAIN && errno != EINTR)
			return tool_perror("rsend");
	}
	exchange->sent += size;
	return true;
}

static bool receive_message(struct exchange *exchange, size_t size)
{
	uint64_t position = exchange->received;

	/* Every byte starts wrong, or what was last sent from here could pass for what came. */
	if (exchange->options->verify)
		fill(exchange->buffer, size, position + 128);
	for (size_t done = 0; done < size;) {
		ssize_t moved;

		if (exchange->options->polled && !await(exchange, POLLIN))
			return false;
		moved = exchange->calls->recv(exchange->fd, exchange->buffer + done, size - done,
					      exchange->flags);
		if (moved > 0)
			done += moved;
		else if (!moved)
			return tool_complain("the other side left after sending %" PRIu64 " bytes; "
					     "did it fail, or have another -S, -C or -I?",
					     position + done);
		else if (errno != EAGAIN && errno != EINTR)
			return tool_perror("rrecv");
	}
	exchange->received += size;
	return !exchange->options->verify || verify(exchange->buffer, size, position);
}

static bool take_turn(struct exchange *exchange, bool sending, size_t size, uint32_t count)
{
	while (count--) {
		if (!(sending ? send_message(exchange, size) : receive_message(exchange, size)))
			return false;
	}
	return true;
}

static bool iterate(struct exchange *exchange, size_t size, uint32_t count, uint32_t iterations)
{
	bool client = exchange->options->meeting.server;

	while (iterations--) {
		if (!take_turn(exchange, client, size, count) ||
		    !take_turn(exchange, !client, size, count))
			return false;
	}
	return true;
}

static bool run_trial(struct exchange *exchange, const struct trial *trial)
{
	uint64_t start;

	if (!iterate(exchange, GREETING_BYTES, 1, 1))
		return false;
	start = vb_now();
	if (!iterate(exchange, trial->size, trial->count, trial->iterations))
		return false;
	trial_print(trial, vb_now() - start);
	return true;
}

bool exchange_run(const struct options *options, int fd, const struct series *series,
		  uint64_t before)
{
	size_t largest = vb_max(series->trials[series->count - 1].size, GREETING_BYTES);
	struct exchange exchange = {
		.options = options,
		.calls = options->meeting.calls,
		.fd = fd,
		.flags = options->blocking ? 0 : MSG_DONTWAIT,
		.buffer = malloc(largest),
		.sent = before,
		.received = before,
	};
	bool sound = true;

	if (!exchange.buffer)
		return tool_complain("no memory for a message of %zu bytes", largest);
	/* Also takes the page faults before the clock starts. */
	memset(exchange.buffer, 0xff, largest);
	for (int i = 0; sound && i < series->count; i++)
		sound = run_trial(&exchange, &series->trials[i]);
	free(exchange.buffer);
	return sound;
}

uint64_t exchange_bytes(const struct series *series)
{
	uint64_t bytes = 0;

	for (int i = 0; i < series->count; i++) {
		const struct trial *trial = &series->trials[i];

		bytes += GREETING_BYTES + (uint64_t)trial->size * trial->count * trial->iterations;
	}
	return bytes;
}
