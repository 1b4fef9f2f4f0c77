/* What the peers of one test and their supervisor share. Include it first. */
#ifndef VB_TESTS_PEER_TEAM_H
#define VB_TESTS_PEER_TEAM_H

#define PEER_HELPER
#include "tests/lib/peer.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

/* Catches a peer that hangs inside the code under test, where no wait of ours bounds it. */
#define TEST_LIMIT_MS (6 * PEER_WAIT_MS)
#define PIPE_BYTES 16384
/* The count of barriers of a peer that nobody waits for any more. */
#define ALL_BARRIERS UINT32_MAX

enum life {
	RUNNING,
	STOPPED,
	GONE
};

/* What the supervisor accepts as a peer's end. */
enum ending {
	END_NOT_YET,
	END_EXIT,
	END_KILL,
	END_SKIP
};

struct peer {
	_Atomic pid_t pid;
	_Atomic uint32_t life;
	_Atomic uint32_t ending;
	_Atomic uint32_t barriers;
	const char *_Atomic file;
	_Atomic int line;
	char note[256];
	/* The supervisor's. */
	int output;
	int status;
};

struct pipe {
	_Atomic uint32_t written;
	_Atomic uint32_t read;
	char bytes[PIPE_BYTES];
};

/* A test's culprit is the rank that failed or skipped first, or one of these. */
enum {
	ALL_WELL = -1,
	OUT_OF_TIME = -2
};

/* Each process has its own copy, which points to the same shared memory. */
extern struct peer_team {
	struct peer *peers;
	/* From each peer to each. */
	struct pipe *pipes;
	int count, self;
} peer_team;

static inline struct peer *peer_self(void)
{
	return &peer_team.peers[peer_team.self];
}

/* wait.c */
struct timespec peer_duration(uint64_t ms);
/* Stores the value, and wakes those who sleep on the word. */
void peer_publish(_Atomic uint32_t *word, uint32_t value);
/* These fail after PEER_WAIT_MS, naming `what`. */
void peer_await_change(_Atomic uint32_t *word, uint32_t seen, const char *what);
void peer_await_at_least(_Atomic uint32_t *word, uint32_t wanted, const char *what);

/* self.c: a peer's life, from the prologue to its exit. */
_Noreturn void peer_play(const struct peer_test *test);

/* supervisor.c */
/* Call it before cmocka installs its own handlers. */
void peer_save_crash_actions(void);
/* A cmocka test whose state is a struct peer_test. */
void peer_run_test(void **state);

/* report.c */
void peer_copy_output(FILE *report, int rank);
/* The text lasts until the next failure. */
const char *peer_describe_failure(int culprit);

#endif
