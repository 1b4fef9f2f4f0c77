/* Time, and waits that fail the test when they last too long. */
#include "tests/lib/peer/team.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

uint64_t peer_now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

struct timespec peer_duration(uint64_t ms)
{
	return (struct timespec){ .tv_sec = ms / 1000, .tv_nsec = ms % 1000 * 1000000 };
}

void peer_sleep_ms(unsigned ms)
{
	struct timespec left = peer_duration(ms);

	while (nanosleep(&left, &left) && errno == EINTR)
		;
}

static _Noreturn void give_up(const char *what)
{
	peer_fail("gave up after %d ms of waiting for: %s", PEER_WAIT_MS, what);
}

void peer_be_patient(struct peer_patience *patience, const char *what)
{
	if (!patience->rounds++)
		patience->deadline = peer_now_ms() + PEER_WAIT_MS;
	if (patience->rounds < 200)
		return;
	if (peer_now_ms() > patience->deadline)
		give_up(what);
	usleep(patience->rounds < 2000 ? 20 : 1000);
}

void peer_publish(_Atomic uint32_t *word, uint32_t value)
{
	*word = value;
	syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

void peer_await_change(_Atomic uint32_t *word, uint32_t seen, const char *what)
{
	uint64_t deadline = peer_now_ms() + PEER_WAIT_MS;

	while (*word == seen) {
		uint64_t now = peer_now_ms();
		struct timespec left = peer_duration(deadline - now);

		if (now >= deadline)
			give_up(what);
		syscall(SYS_futex, word, FUTEX_WAIT, seen, &left, NULL, 0);
	}
}

void peer_await_at_least(_Atomic uint32_t *word, uint32_t wanted, const char *what)
{
	for (uint32_t seen; (seen = *word) < wanted;)
		peer_await_change(word, seen, what);
}
