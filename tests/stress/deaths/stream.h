/* A party's round on an rsocket: checked bytes both ways, and then end-of-file. */
#ifndef VB_TESTS_DEATHS_STREAM_H
#define VB_TESTS_DEATHS_STREAM_H

#include "party.h"

void round_by_rsocket(const struct party *party);

#endif
