/* Holding an explanation against the facts that it must give. */
#ifndef VB_TESTS_SOFT_SENTENCE_H
#define VB_TESTS_SOFT_SENTENCE_H

#include "tests/behaviour/support/device.h"

/*
 * Requires one line that contains each of `facts`, a list that ends with NULL, in any case.
 * "a|b" is satisfied by either, and a number is not satisfied by a part of a longer one.
 */
void check_sentence(const char *sentence, const char *const *facts);
#define expect_sentence(sentence, ...)                                                             \
	PEER_HERE(check_sentence(sentence, (const char *[]){ __VA_ARGS__, NULL }))
/* The same for this thread's latest failed call. */
#define expect_reason(...) expect_sentence(last_explanation(), __VA_ARGS__)

/* A fact that is a number, in decimal or hexadecimal. It lasts until the test's end. */
const char *number(uint64_t value);

#endif
