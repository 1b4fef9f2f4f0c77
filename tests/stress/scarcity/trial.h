/*
 * A trial runs a scenario twice in fresh processes: with a shortage, and after it.
 *
 * A scenario is written as if nothing failed. Each call is a step, which judges a failure: it must
 * come from the shortage, follow the call's convention, and have a new cause. The step then ends
 * the shortage and repeats the call; or if the shortage is lasting, all ranks undo what they have
 * done.
 */
#ifndef VB_TESTS_SCARCITY_TRIAL_H
#define VB_TESTS_SCARCITY_TRIAL_H

#include <errno.h>
#include <infiniband/verbs.h>

#include "holdings.h"
#include "shortage.h"

struct scenario {
	const char *name;
	int ranks;
	void (*run)(void);
	/* It has no polling loop, so every call from each place is failed. */
	bool is_finite;
};

struct outcome {
	bool passed;
	/* Whether a step gave an error. */
	bool refused;
	struct holdings holdings[RANKS];
};

/* Prints each error that is accepted. */
extern bool trial_verbose;
/* The bound on any one wait. */
extern unsigned trial_patience_ms;

/* `runs` is 1 or 2. The ranks must come to hold no more than `bounds`, or else are measured. */
struct outcome trial_run(const struct scenario *scenario, const struct shortage *shortage, int runs,
			 const struct holdings *bounds);

/* ---- For scenarios ---- */

extern int rank;

/* What comes before this is another scenario's subject. All ranks call it. */
void begin_shortage(void);
bool is_second_run(void);

enum {
	RETURNS_POINTER,
	RETURNS_ERRNO,
	RETURNS_MINUS_ONE,
	RETURNS_NEGATED,
	CONVENTION = 3,
	/* The call belongs to a connection, which the shortage may have broken at either end. */
	CONNECTED = 4,
	/* It may give EAGAIN or EINPROGRESS, which are then its result. */
	MAY_WAIT = 8,
	/* It is the C library's, which records no cause. */
	CAUSELESS = 16
};

void step_begin(const char *text);
/* What has been recorded since then, or NULL. */
const char *new_cause(void);
/* True if the call is to be repeated. */
bool step_failed(long result, int manner);

#define STEP(call, manner)                                                                         \
	({                                                                                         \
		__typeof__(call) result_;                                                          \
		do {                                                                               \
			step_begin(#call);                                                         \
			result_ = (call);                                                          \
		} while (step_failed((long)result_, manner));                                      \
		result_;                                                                           \
	})
#define MAKE(call) STEP(call, RETURNS_POINTER)
#define VERB(call) STEP(call, RETURNS_ERRNO)
#define CALL(call) STEP(call, RETURNS_MINUS_ONE)
#define TALK(call) STEP(call, RETURNS_MINUS_ONE | CONNECTED)
/* False if it would have had to wait. */
#define READY(call) (STEP(call, RETURNS_MINUS_ONE | CONNECTED | MAY_WAIT) >= 0)

/* For a failure that came as a completion or an event. */
_Noreturn void give_up(const char *what, const char *cause);

/* The function runs at the end, newest first, and must return 0. */
void push_undo(const char *name, int (*function)(void *), void *object);
#define UNDO(function, object) push_undo(#function, (int (*)(void *))(function), object)
/* MAKE, and UNDO of its result. */
#define OWN(call, function)                                                                        \
	({                                                                                         \
		__typeof__(call) object_ = MAKE(call);                                             \
		UNDO(function, object_);                                                           \
		object_;                                                                           \
	})

#define REQUIRE(condition) ((condition) ? (void)0 : trial_fail("not so: %s", #condition))
_Noreturn void trial_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

struct patience {
	uint64_t since;
	unsigned rounds;
};

/* A library may wait a shortage out, so a wait that lasts ends it. Then it must not last. */
void keep_waiting(struct patience *patience, const char *what);
#define AWAIT(condition)                                                                           \
	for (struct patience patience_ = { 0, 0 }; !(condition);)                                  \
	keep_waiting(&patience_, #condition)

/* The two ranks meet, and may trade up to 64 bytes. */
void trade(const void *mine, void *theirs, size_t size);
void meet(void);
bool partner_waits(void);

/* Runs the function in a forked child, as part of this rank, and waits for it. */
void in_child(void (*function)(void *), void *argument);

#endif
