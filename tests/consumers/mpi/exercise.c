/* Usage: mpirun -n RANKS exercise PART... Checks every byte, and says how many had to travel. */
#include "exercise.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

uint64_t crossed;

static const struct part {
	const char *name;
	void (*run)(void);
} parts[] = {
	{ "messages", exercise_messages },
	{ "collectives", exercise_collectives },
	{ "created-window", exercise_created_window },
	{ "allocated-window", exercise_allocated_window },
	{ 0 },
};

void abort_job(void)
{
	MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static void run_part(const char *name)
{
	const struct part *part = parts;
	uint64_t total;

	while (part->name && strcmp(part->name, name) != 0)
		part++;
	if (!part->name)
		fail("no part is called '%s'", name);
	crossed = 0;
	part->run();
	MPI_Reduce(&crossed, &total, 1, MPI_UINT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
	if (rank == 0)
		printf("%s: %d ranks checked %" PRIu64 " bytes\n", name, ranks, total);
}

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	if (ranks < 2)
		fail("needs two ranks or more");
	for (int next = 1; next < argc; next++)
		run_part(argv[next]);
	MPI_Finalize();
	return 0;
}
