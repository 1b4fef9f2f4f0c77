/*
 * cmocka tests that span processes.
 *
 * Every process of a test runs the same function, and tells its role from peer_rank():
 *
 *	PEER_TEST(client_learns_the_port, 2)
 *	{
 *		uint64_t port = peer_swap_value(peer_rank() == 0 ? start_listening() : 0);
 *
 *		if (peer_rank() == 1)
 *			assert_int_equal(connect_to(port), 0);
 *	}
 *
 *	int main(int argc, char **argv) { return peer_main("name", argv + 1); }
 *
 * The cmocka process only supervises. It never calls the code under test, so it has no threads to
 * upset a fork, and each test starts from fresh processes whose environment, limits and leftovers
 * die with them. An assertion in any thread of any peer, a crash, a sanitizer report or a wait
 * that runs out fails the test, with each peer's output and last known line. Peers talk through
 * shared memory, and so hold no descriptors.
 */
#ifndef VB_TESTS_PEER_H
#define VB_TESTS_PEER_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include <cmocka.h>

/* The bound on any one wait. It is far beyond what a loaded machine needs. */
#ifndef PEER_WAIT_MS
#define PEER_WAIT_MS 20000
#endif

/* ---- Declaring and running tests ---- */

struct peer_test {
	const char *file;
	const char *name;
	int count;
	void (*run)(void);
	struct peer_test *next;
	char full_name[128];
};

void peer_register(struct peer_test *test);

/* Declares a test, named FILE/NAME, of `count` processes. The function's body follows. */
#define PEER_TEST(name, count)                                                                     \
	static void test_##name(void);                                                             \
	__attribute__((constructor)) static void register_##name(void)                             \
	{                                                                                          \
		static struct peer_test test = { __FILE__, #name, count, test_##name, NULL, "" };  \
		peer_register(&test);                                                              \
	}                                                                                          \
	static void test_##name(void)

/* Declares the test FUNCTION_VARIANT, which calls function(...). */
#define PEER_CASE(function, variant, count, ...)                                                   \
	PEER_TEST(function##_##variant, count)                                                     \
	{                                                                                          \
		function(__VA_ARGS__);                                                             \
	}                                                                                          \
	struct peer_test

/*
 * Runs the tests whose FILE/NAME contains one of `filters` (NULL-terminated; all tests if it is
 * empty), and returns the program's exit status. A filter may hold wildcards; a whole name selects
 * that test alone; a filter that starts with '!' leaves tests out.
 */
int peer_main(const char *suite, char *const *filters);

/* If set, each peer calls this before anything else. */
extern void (*peer_prologue)(int rank);

/* Prints the names of the tests that peer_main() would run. */
void peer_list(char *const *filters);

/* ---- Inside a test ---- */

int peer_rank(void);
int peer_count(void);
pid_t peer_pid(int rank);

/*
 * A peer that returns from the test function waits for the others to do so. Then it runs what it
 * deferred, newest first, and calls exit().
 */
void peer_defer(void (*function)(void *), void *argument);

/* Use this in place of cmocka's skip(). One peer's call skips the whole test. */
_Noreturn void peer_skip(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Fails the test. Unlike cmocka's fail_msg(), it tells the compiler that it does not return. */
_Noreturn void peer_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Says what this peer is doing, such as the size it has reached. Shown only on failure. */
void peer_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/*
 * Records the caller's line for the failure report, then evaluates `call`. Helpers wrap themselves
 * in it, and define PEER_HELPER before any include so that their own lines are not recorded.
 */
void peer_mark(const char *file, int line);
#ifdef PEER_HELPER
#define PEER_HERE(call) (call)
#else
#define PEER_HERE(call) (peer_mark(__FILE__, __LINE__), call)
#endif

/* ---- Talking. One thread of each peer may do so at a time. ---- */

/* A byte stream joins each pair of peers. Sending waits only when 16 KiB are unread. */
void peer_send(int rank, const void *data, size_t size);
void peer_receive(int rank, void *data, size_t size);
bool peer_has_sent(int rank);

/* Trade with the partner, which is rank ^ 1. */
void peer_swap(const void *mine, void *theirs, size_t size);
uint64_t peer_swap_value(uint64_t mine);

/* A one-way barrier: peer_wait() returns once that peer has called peer_wake(). */
void peer_wake(int rank);
void peer_wait(int rank);

/* Waits for every peer that has not been killed or left. */
void peer_barrier(void);

#define peer_send(...) PEER_HERE(peer_send(__VA_ARGS__))
#define peer_receive(...) PEER_HERE(peer_receive(__VA_ARGS__))
#define peer_swap(...) PEER_HERE(peer_swap(__VA_ARGS__))
#define peer_swap_value(mine) PEER_HERE(peer_swap_value(mine))
#define peer_wait(rank) PEER_HERE(peer_wait(rank))
#define peer_barrier() PEER_HERE(peer_barrier())

/* ---- Deaths and pauses. Each of the first three returns once it has taken effect. ---- */

void peer_kill(int rank);
void peer_stop(int rank);
void peer_await_exit(int rank);
void peer_continue(int rank);

/* Has this peer killed after a delay, at whatever instruction it has reached by then. */
void peer_die_in(unsigned microseconds);
/* Sleeps until this peer is killed; the test's end does that if no other peer has. */
_Noreturn void peer_await_kill(void);
/* Leaves the test by exit(0), without running what was deferred. */
_Noreturn void peer_exit(void);
/* Leaves the test by replacing this process with one that sleeps. */
_Noreturn void peer_exec(void);

/* Runs function(argument) in a forked child, which may assert, and talk in this peer's name. */
pid_t peer_fork(void (*function)(void *), void *argument);
/* Reaps that child, and fails unless its function returned. */
void peer_join(pid_t child);

#define peer_kill(rank) PEER_HERE(peer_kill(rank))
#define peer_stop(rank) PEER_HERE(peer_stop(rank))
#define peer_await_exit(rank) PEER_HERE(peer_await_exit(rank))
#define peer_join(child) PEER_HERE(peer_join(child))

/* ---- Time ---- */

uint64_t peer_now_ms(void);
void peer_sleep_ms(unsigned ms);

struct peer_patience {
	uint64_t deadline;
	unsigned rounds;
};

/* One round of a polling loop: spins at first, then sleeps, and fails after PEER_WAIT_MS. */
void peer_be_patient(struct peer_patience *patience, const char *what);

/* Polls until `condition` holds. */
#define peer_await(condition)                                                                      \
	do {                                                                                       \
		struct peer_patience patience_ = { 0, 0 };                                         \
		while (!PEER_HERE((condition)))                                                    \
			peer_be_patient(&patience_, #condition);                                   \
	} while (0)

#endif
