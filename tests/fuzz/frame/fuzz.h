/* What a fuzzing target supplies, and what it may call. tests/fuzz/run says how to add one. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Supplied by the target: runs one input, from a fresh state, and gives 0. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Supplied by the target: calls fuzz_seed() with each input from which fuzzing starts. */
void fuzz_seeds(void);

void fuzz_seed(const void *data, size_t size);

_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

/* Makes a finding of a broken invariant. */
#define fuzz_check(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
