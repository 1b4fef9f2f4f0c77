/* A peer's own part: who it is, what it says of itself, and what it defers. */
#include "tests/lib/peer/team.h"

#include <stdlib.h>
#include <unistd.h>

#define MAX_DEFERRED 64

void (*peer_prologue)(int rank);

static struct {
	void (*function)(void *);
	void *argument;
} deferred[MAX_DEFERRED];
static int deferred_count;

int peer_rank(void)
{
	return peer_team.self;
}

int peer_count(void)
{
	return peer_team.count;
}

pid_t peer_pid(int rank)
{
	assert_in_range(rank, 0, peer_team.count - 1);
	peer_await(peer_team.peers[rank].pid);
	return peer_team.peers[rank].pid;
}

void peer_defer(void (*function)(void *), void *argument)
{
	assert_true(deferred_count < MAX_DEFERRED);
	deferred[deferred_count].function = function;
	deferred[deferred_count++].argument = argument;
}

void peer_mark(const char *file, int line)
{
	/* Relaxed, or TSan would take a mark for synchronisation between a test's threads. */
	atomic_store_explicit(&peer_self()->file, file, memory_order_relaxed);
	atomic_store_explicit(&peer_self()->line, line, memory_order_relaxed);
}

void peer_note(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(peer_self()->note, sizeof(peer_self()->note), format, arguments);
	va_end(arguments);
}

void peer_skip(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(peer_self()->note, sizeof(peer_self()->note), format, arguments);
	va_end(arguments);
	peer_self()->ending = END_SKIP;
	_exit(0);
}

void peer_fail(const char *format, ...)
{
	va_list arguments;

	fflush(stdout);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
	abort();
}

void peer_play(const struct peer_test *test)
{
	if (peer_prologue)
		peer_prologue(peer_team.self);
	test->run();
	peer_barrier();
	while (deferred_count--)
		deferred[deferred_count].function(deferred[deferred_count].argument);
	peer_exit();
}
