/* A target with a fault that is one byte away from its seed. PLANTED names the kind. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"

void fuzz_seeds(void)
{
	fuzz_seed("plant?", 6);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *kind = getenv("PLANTED");
	volatile int number = INT_MAX;

	if (!kind || size < 6 || memcmp(data, "plant", 5) != 0 || data[5] != '!')
		return 0;
	if (!strcmp(kind, "overrun"))
		number = data[size];
	if (!strcmp(kind, "overflow"))
		number += data[0];
	fuzz_check(strcmp(kind, "invariant") != 0);
	return number == INT_MIN;
}
