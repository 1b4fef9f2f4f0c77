/* Each scenario makes one run, from the seed that draw() has been given. */
#pragma once

#include "flow.h"

#define WIDE_WINDOW (2730U * 1024)
/* What Linux's default net.core.rmem_max allows. */
#define NARROW_WINDOW (138U * 1024)

/* Adds to a sum that is printed after the last run. */
void tally(const char *name, uint64_t amount);

/* reliable.c */
void run_fair(void);
void run_storm(void);
void run_terse(void);
void run_damage(void);
void run_partition(void);
void run_dead_neighbours(void);

/* unreliable.c */
void run_unreliable_connection(void);
void run_datagrams(void);

/* refusals.c */
void run_refusals(void);
void run_not_ready(void);

/* forgery.c */
void run_forgery(void);

/* pace.c */
void run_bandwidth(void);
void run_every_loss(void);
void run_ping_pong(void);
void run_stalls(void);
void run_overrun(void);
void run_slow_link(void);
