/*
 * The conductor of the rounds. It never calls the libraries, so each visitor that it forks meets
 * the survivor for the first time. It bounds every wait.
 */
#ifndef VB_TESTS_DEATHS_CONDUCTOR_H
#define VB_TESTS_DEATHS_CONDUCTOR_H

#include "residents.h"
#include "tests/lib/peer.h"

#define BYSTANDER 2

extern struct board *board;
/* By rank. The visitor's is 0 once it has ended. */
extern pid_t pids[3];
extern bool victim_struck;

void *map_shared(size_t size);
void start(int rank, void (*be)(struct board *));
/* Clears the board, and starts the visitor. */
void start_round(struct plan plan, void (*be)(struct board *));
void give_order(enum order order);

/* It also takes note of deaths and stops, and ends the run at one that is not planned. */
void be_patient(uint64_t since, const char *what);
#define AWAIT(condition, what)                                                                     \
	for (uint64_t since = peer_now_ms(); !(condition);)                                        \
	be_patient(since, what)

/* The survivor's. */
struct census settled_census(void);
void expect_no_leak(const struct census *before);

#endif
