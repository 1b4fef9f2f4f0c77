/*
 * One shortage, which the processes of a trial share: when it begins, what it fails, and its end.
 */
#ifndef VB_TESTS_SCARCITY_SHORTAGE_H
#define VB_TESTS_SCARCITY_SHORTAGE_H

#include <stddef.h>

#include "calls.h"
#include "imports.h"

#define RANKS 2
#define MAX_PLACES 512

enum lack {
	/* Nothing fails, and the calls that could are counted. */
	LACKS_NOTHING,
	/*
	 * One call fails. If the shortage is lasting, so does each later one that has that error.
	 */
	LACKS_CALL,
	/* These are real. The last two need the fabric to be in a small file system of its own. */
	LACKS_DESCRIPTORS,
	LACKS_FILE_SIZE,
	LACKS_BLOCKS,
	LACKS_INODES
};

struct place {
	const struct weakness *weakness;
	site_t site;
	unsigned calls;
};

struct shortage {
	enum lack lack;
	int rank;
	int error;
	/* It outlasts the first error, so that the program must clean up during it. */
	bool lasting;
	struct place place;
	/* How many calls from that place succeed first, or how much of the real thing is left. */
	unsigned allowance;
};

/* The supervisor's: before it starts a trial, and after. */
void shortage_plan(const struct shortage *shortage);
size_t shortage_places(int rank, struct place places[MAX_PLACES]);
/* Whether any call was seen to fail for it. */
bool shortage_was_felt(void);

const struct shortage *shortage_planned(void);
/* Each rank calls this. A real shortage may be felt unseen, so it counts as begun at once. */
void shortage_arm(int rank);
bool shortage_has_begun(void);
/* Any process may end it. Each must then call shortage_catch_up(). */
void shortage_end(void);
void shortage_catch_up(void);

/* The error that this call is to fail with, or 0; and the error of one that libc has failed. */
int shortage_strikes(enum function function, const long *arguments, site_t site);
void shortage_notice(int error);

#endif
