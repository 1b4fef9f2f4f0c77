/* Linked into every target. `TARGET --seeds DIRECTORY` writes its first corpus. */
#include "fuzz.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerInitialize(const int *argc, char ***argv);

static const char *corpus;

void fuzz_seed(const void *data, size_t size)
{
	static unsigned int count;
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/seed-%04u", corpus, count++);
	file = fopen(path, "wb");
	if (!file || fwrite(data, 1, size, file) != size || fclose(file)) {
		perror(path);
		exit(EXIT_FAILURE);
	}
}

void fuzz_fail(const char *file, int line, const char *condition)
{
	fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, condition);
	abort();
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
	if (*argc == 3 && !strcmp((*argv)[1], "--seeds")) {
		corpus = (*argv)[2];
		fuzz_seeds();
		exit(EXIT_SUCCESS);
	}
	return 0;
}
