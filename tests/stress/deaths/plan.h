/* What a round is to do. All of it follows from the run's settings and the round's number. */
#ifndef VB_TESTS_DEATHS_PLAN_H
#define VB_TESTS_DEATHS_PLAN_H

#include <infiniband/verbs.h>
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
	/* Names the XRC domain of every round. */
	int xrc_file;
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

/* Any but RC is connected by hand. */
enum service {
	RC,
	UC,
	UD,
	XRC,
	SERVICES
};

enum stage {
	OPENING,
	CONNECTING,
	TRAFFIC,
	PARTING,
	OVER,
	STAGES
};

/*
 * A cross-process copy: for its maker's own request, half of the peer's, or of a send received. Or
 * one between the ring and a region, for which the XRC target is locked.
 */
enum copy {
	NO_COPY,
	OWN_COPY,
	PEERS_HALF,
	PULLED_SEND,
	XRC_COPY,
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
	enum service service;
	/* If not 0, a side's memory is reached only through a window of this type. */
	enum ibv_mw_type window;
	/* Each side holds the other's XRC target too. */
	bool shares_targets;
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

extern const char *const way_names[WAYS],
	*const service_names[SERVICES], *const stage_names[STAGES], *const copy_names[COPIES];

struct plan plan_draw(unsigned number);
/*
 * A round that strikes nobody. The first PLAN_REHEARSALS of them use every way in both roles, and
 * every service.
 */
struct plan plan_rehearsal(unsigned number);
#define PLAN_REHEARSALS (2 * WAYS + SERVICES - 1)
/* The survivor's lasting connection to the third process. */
struct plan plan_of_bystander(void);

uint8_t plan_ack_timeout(const struct plan *plan);
void plan_print(FILE *to, const struct plan *plan);

static inline bool plan_is_reliable(const struct plan *plan)
{
	return plan->service == RC || plan->service == XRC;
}

/* Shared memory loses nothing that has a receive. */
static inline bool plan_may_lose(const struct plan *plan)
{
	return !plan_is_reliable(plan) && run.link != LOCAL;
}

#endif
