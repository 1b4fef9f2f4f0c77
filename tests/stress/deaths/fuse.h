/*
 * The victim has its signal sent by a timer, which no load on the machine can delay, or sends it
 * itself in the middle of a copy. A process takes part in one such round at a time.
 */
#ifndef VB_TESTS_DEATHS_FUSE_H
#define VB_TESTS_DEATHS_FUSE_H

#include "party.h"

/* Both parties call these, around the round. The second waits for a victim's signal. */
void fuse_lay(const struct party *party);
void fuse_clear(const struct party *party);

void fuse_enter(const struct party *party);
void fuse_step(const struct party *party);

#endif
