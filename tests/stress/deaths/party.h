/*
 * The two parties to a round, and the memory through which they and the conductor see each other.
 */
#ifndef VB_TESTS_DEATHS_PARTY_H
#define VB_TESTS_DEATHS_PARTY_H

#include <infiniband/verbs.h>
#include <netinet/in.h>
#include <stdatomic.h>
#include <unistd.h>

#include "plan.h"

/* No byte of the pattern is either. A source that is the program's again is filled with SPENT. */
#define BLANK 0xee
#define SPENT 0xdd

#define ARENA_BYTES (8 * (size_t)PLAN_LARGEST)

/* Written by its party only. */
struct side {
	_Atomic pid_t pid;
	_Atomic enum stage stage;
	_Atomic enum copy copying;
	const char *_Atomic call;
	/* Rises while its calls return, unless it is in one that may wait for the peer. */
	_Atomic uint64_t beats;
	_Atomic bool may_wait;

	/* How to reach it. */
	_Atomic bool addressed;
	_Atomic bool ready;
	uint16_t port;
	uint16_t lid;
	union ibv_gid gid;
	/* The first two differ only on XRC. */
	uint32_t sender_num, receiver_num, srq_num;
	/* 0 until its window, if it has one, is bound. */
	_Atomic uint32_t rkey;
	_Atomic uintptr_t arena;
	/* Of the request that has each slot of its outbox. */
	_Atomic uint8_t opcodes[PLAN_DEEPEST];

	/* Its requests that take a receive and have succeeded, and its receives; or bytes. */
	_Atomic uint64_t delivered;
	_Atomic uint64_t receives_posted;
	_Atomic uint64_t checked;
	/*
	 * It will send no more; has all that was sent too; is taking its memory back; has done so.
	 */
	_Atomic bool sent_all;
	_Atomic bool content;
	_Atomic bool ending;
	_Atomic bool ended;
};

struct round {
	struct plan plan;
	/* Each side's ordinary memory. It is shared so that it can be checked after a death. */
	uint8_t *arenas[2];
	struct side sides[2];
	/* The victim's signal is on its way. */
	_Atomic bool lit;
	/* The conductor's: the victim is dead or stopped, or was; it is running again. */
	_Atomic bool struck;
	_Atomic bool resumed;
};

struct party {
	struct round *round;
	const struct plan *plan;
	const struct habits *habits;
	int rank;
	struct side *me;
	struct side *other;
};

/* Makes the bytes that all data is cut from, before any fork. */
void pattern_make(void);
/* PLAN_LARGEST bytes of them, from a place that depends on `name`. */
const uint8_t *pattern_at(uint64_t name);

/* Of that rank's host. The port is in network order. */
struct sockaddr_in party_address(int rank, uint16_t port);

struct party party_join(struct round *round, int rank);
_Noreturn void party_fail(const struct party *party, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void party_expect_same(const struct party *party, const uint8_t *bytes, const uint8_t *model,
		       size_t length, const char *what);

void party_enter(const struct party *party, enum stage stage);
/* Comes before each call that the victim may be struck in. */
void party_step(const struct party *party, const char *call);

bool party_peer_is_dead(const struct party *party);
/* Has the peer died, or left, so that what is awaited from it may never come? */
bool party_is_alone(const struct party *party);
/* May a call or a request fail now? */
bool party_has_excuse(const struct party *party);
/* Is it time for the last requests? */
bool party_winds_down(const struct party *party);

_Noreturn void party_fail_call(const struct party *party);

static inline bool party_must(const struct party *party, bool worked)
{
	if (!worked)
		party_fail_call(party);
	return true;
}

/* Gives `worked`, and fails the run if that is false without an excuse. */
static inline bool party_tried(const struct party *party, bool worked)
{
	if (!worked && !party_has_excuse(party))
		party_fail_call(party);
	return worked;
}

/* These take an expression that is true if its call worked. */
#define TRY(party, worked) (party_step(party, #worked), party_tried(party, worked))
#define MUST(party, worked) (party_step(party, #worked), party_must(party, worked))

/* Waits for the peer to set that flag of its own. False if it never will. */
bool party_await(const struct party *party, _Atomic bool *flag);

#endif
