/* A party's round on QPs of any service, which it connects itself. */
#ifndef VB_TESTS_DEATHS_BY_HAND_H
#define VB_TESTS_DEATHS_BY_HAND_H

#include "party.h"

/* The run's. */
struct ibv_context *open_device(const struct party *party);
void round_by_hand(const struct party *party);

#endif
