/* The floor under sleeping for a message: each side wakes the other through an eventfd. */
#include <err.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "bench/pair.h"

static void await(int fd)
{
	eventfd_t count;

	if (eventfd_read(fd, &count) || count != 1)
		errx(EXIT_FAILURE, "expected one wake-up");
}

int main(int argc, char **argv)
{
	int bells[2] = { eventfd(0, 0), eventfd(0, 0) };
	struct pair pair;

	if (argc != 1 + PAIR_ARGUMENTS)
		errx(EXIT_FAILURE, "takes " PAIR_USAGE);
	if (bells[0] < 0 || bells[1] < 0)
		err(EXIT_FAILURE, "eventfd");
	pair_start(&pair, argv + 1);
	pair_barrier(&pair);

	for (size_t round = 0; round <= pair.iterations; round++) {
		if (!pair.client)
			await(bells[pair.client]);
		if (eventfd_write(bells[!pair.client], 1))
			err(EXIT_FAILURE, "eventfd_write");
		pair_stamp(&pair, round);
		if (pair.client)
			await(bells[pair.client]);
	}
	return pair_finish(&pair);
}
