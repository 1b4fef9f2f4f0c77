/* Faults that memcheck must find in a peer. */
#include <stdlib.h>

#include "tests/behaviour/support/memory.h"

static void *volatile kept;

PEER_TEST(leak, 1)
{
	for (int i = 0; i < 10; i++)
		kept = malloc(100);
}

PEER_TEST(uninitialised, 1)
{
	kept = malloc(1);
	if (load_byte(kept))
		peer_note("it was not zero");
	free(kept);
}
