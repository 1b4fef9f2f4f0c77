/* What a round is to do. All of it follows from the run's settings and the round's number. */
#ifndef VB_TESTS_DEATHS_PLAN_H
#define VB_TESTS_DEATHS_PLAN_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define PLAN_LARGEST (2304U * 1024)
#define PLAN_DEEPEST 64U

enum link {
	LOCAL,
	ROCE,
	IWARP
};

struct run {
	const char *device;
	enum link link;
	int gid_index;
	uint64_t seed;
	/* SIGKILL or SIGSTOP. */
	int signal;
	/* A process takes half of a copy only from one on another processor. */
	bool two_processors;
};

extern struct run run;

/* The survivor takes part in every round, and a new visitor in each. Only visitors are killed. */
enum {
	SURVIVOR,
	VISITOR
};

enum way {
	BY_HAND,
	BY_CM,
	BY_RSOCKET,
	WAYS
};

enum stage {
	OPENING,
	CONNECTING,
	TRAFFIC,
	PARTING,
	OVER,
	STAGES
};

/* A cross-process copy: for its maker's own request, half of the peer's, or of a send received. */
enum copy {
	NO_COPY,
	OWN_COPY,
	PEERS_HALF,
	PULLED_SEND,
	COPIES
};

/* How a side takes its memory back. */
enum ending {
	FLUSH,
	DEREGISTER,
	DESTROY,
	ENDINGS
};

struct habits {
	bool requests;
	/* Its memory is from ibv_alloc_buf(). */
	bool shareable;
	/* On completion events, or in rpoll() with no time-out. */
	bool sleeps;
	enum ending ending;
};

struct plan {
	unsigned number;
	uint64_t seed;
	/* For the victim, or 0. */
	int signal;
	enum way way;
	int server;
	int victim;
	/* The visitor has VERBENA_COPY=ring. */
	bool ring;
	uint32_t largest;
	uint32_t depth;
	/* A set of enum ibv_wr_opcode. */
	unsigned opcodes;
	struct habits habits[2];

	/* The signal comes so long after that step of the stage, or else at that copy. */
	enum stage stage;
	unsigned step;
	unsigned delay_ns;
	enum copy aim;
	bool after_copy;
	/* The other side ends as soon as the victim is struck. */
	bool ends_early;
	unsigned stop_us;
};

extern const char *const way_names[WAYS], *const stage_names[STAGES], *const copy_names[COPIES];

struct plan plan_draw(unsigned number);
/* A round that strikes nobody. The first PLAN_REHEARSALS of them use every way in both roles. */
struct plan plan_rehearsal(unsigned number);
#define PLAN_REHEARSALS (2 * WAYS)
/* The survivor's lasting connection to the third process. */
struct plan plan_of_bystander(void);

void plan_print(FILE *to, const struct plan *plan);

#endif
