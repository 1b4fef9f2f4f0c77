/* Keywords as people type them: case and punctuation do not count, so NVMe-oF is nvmeof. */
#ifndef VB_BOOT_WORDS_H
#define VB_BOOT_WORDS_H

#include <stdbool.h>

#define BOOT_SPACES " \t\r\n\v\f"

struct boot_word {
	/* The list ends with a NULL name. */
	const char *name;
	/* Other spellings, which are accepted but not offered. */
	const char *aliases[5];
};

bool boot_word_is(const char *text, const char *name);

/* Gives its place in `words`, or -1. */
int boot_word_find(const struct boot_word *words, const char *text);

/* Gives "a, b or c". The caller frees it. */
char *boot_word_choices(const struct boot_word *words);

/* Cuts the spaces from both ends, in place. */
char *boot_trim(char *text);

#endif
