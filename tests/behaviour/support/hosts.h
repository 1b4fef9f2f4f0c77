/* Where the peers of a test run, if not all in the caller's network namespace. */
#ifndef VB_TESTS_HOSTS_H
#define VB_TESTS_HOSTS_H

#include <stdbool.h>

/* Takes "NETNS,FABRIC,ADDRESS", and keeps the text. Returns false if it is not that. */
bool hosts_add(char *description);
/* Rank N has host N, or the last. This process goes there, and gives up its capabilities. */
void host_enter(int rank);
bool on_one_host(int rank, int other);
/* NULL if no host was given. */
const char *host_address(int rank);

#endif
