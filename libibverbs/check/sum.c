#include "libibverbs/check/sum.h"

#include <string.h>

#include "common/compiler.h"

/* The program's races and stale pointers are what is being looked for. */
#define UNSANITISED __attribute__((no_sanitize("address", "thread")))

typedef uint64_t lanes __attribute__((vector_size(16), aligned(1), may_alias));
typedef uint64_t word __attribute__((aligned(1), may_alias));

/* For either argument, a bijection of the other. */
static inline uint64_t mix(uint64_t sum, uint64_t value)
{
	sum = (sum ^ value) * UINT64_C(0x9e3779b97f4a7c15);
	return sum ^ sum >> 29;
}

/* Fletcher's two sums, in eight lanes. */
UNSANITISED static uint64_t sum_blocks(const lanes *at, size_t blocks)
{
	lanes a = { 0 }, b = a, c = a, d = a, sum_a = a, sum_b = a, sum_c = a, sum_d = a;
	uint64_t sum = 0, words[16];

	for (; blocks; blocks--, at += 4) {
		sum_a += a += at[0];
		sum_b += b += at[1];
		sum_c += c += at[2];
		sum_d += d += at[3];
	}
	memcpy(words, ((lanes[]){ a, b, c, d, sum_a, sum_b, sum_c, sum_d }), sizeof(words));
	for (size_t i = 0; i < VB_ARRAY_SIZE(words); i++)
		sum = mix(sum, words[i]);
	return sum;
}

UNSANITISED uint64_t check_sum(const char *bytes, size_t length)
{
	uint64_t sum = 0, rest = 0;
	size_t at = 0;

	if (vb_unlikely(length >= 256)) {
		sum = sum_blocks((const void *)bytes, length / 64);
		at = length - length % 64;
	}
	for (; at + 8 <= length; at += 8)
		sum = mix(sum, *(const word *)(bytes + at));
	for (; at < length; at++)
		rest = rest << 8 | (unsigned char)bytes[at];
	return sum ^ rest;
}
