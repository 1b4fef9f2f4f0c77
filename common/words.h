/*
 * The one reader of what people type into options, variables and files. Case, white space and
 * CRLF never matter, nor does the locale. Nothing here allocates, prints or changes errno.
 *
 * Each reader takes `what`, the name of the thing being set. It returns true and the value, or
 * false and a sentence in `why`, such as "VERBENA_COPY takes ring or auto, not 'rign'", and then
 * leaves the value alone. The bad word in it is shortened and has its control characters escaped.
 */
#ifndef VB_COMMON_WORDS_H
#define VB_COMMON_WORDS_H

#include <stdint.h>

#include "common/compiler.h"
#include "common/span.h"

struct vb_refusal {
	char text[320];
};

/* The whole of `text`, trimmed, and without quotes around it, which env files keep. NULL is "". */
struct vb_span vb_word(const char *text);

/* The same for a variable, which is empty if unset, and in a set-user-ID program. */
struct vb_span vb_word_of_variable(const char *name);

/* Takes the next item off a list, trimmed. Empty items are passed over. False at the end. */
bool vb_words_next(struct vb_span *list, const char *separators, struct vb_span *item);

/* Splits at the first of the separators, and trims both. With none, `key` is all of it: false. */
bool vb_word_split(struct vb_span word, const char *separators, struct vb_span *key,
		   struct vb_span *value);

/* As a string, cut at PATH_MAX, that lasts until the calling function returns. */
#define vb_word_string(word) strndupa((word).start, vb_min((size_t)(word).length, (size_t)PATH_MAX))

/*
 * A choice is a name, and perhaps other spellings that are accepted but not offered, as in
 * "warn|warning". Quotes do not count, nor do '-', '_' and spaces inside a word.
 */
bool vb_word_matches(struct vb_span word, const char *choice);
struct vb_span vb_word_name(const char *choice);

/* `choices` ends with NULL. */
bool vb_word_choice(const char *what, struct vb_span word, const char *const *choices, int *index,
		    struct vb_refusal *why);

#define VB_WORDS_ON "on|yes|y|true|1|enable|enabled"
#define VB_WORDS_OFF "off|no|n|false|0|none|disable|disabled"

/* `why` may be NULL, as in all of these. */
bool vb_word_boolean(const char *what, struct vb_span word, bool *value, struct vb_refusal *why);

/* Decimal, or hexadecimal after 0x. 010 is ten. */
bool vb_word_integer(const char *what, struct vb_span word, long long min, long long max,
		     long long *value, struct vb_refusal *why);
bool vb_word_count(const char *what, struct vb_span word, uint64_t min, uint64_t max,
		   uint64_t *value, struct vb_refusal *why);

/* 1%, 0.01, .01 or 1e-2, from 0 to 1. Every spelling of a number gives the same bits. */
bool vb_word_probability(const char *what, struct vb_span word, double *value,
			 struct vb_refusal *why);

/*
 * 2ms, 1.5 s and so on, with ns, us, ms, s, m or h, in nanoseconds. A bare number counts
 * `bare_unit` nanoseconds; if that is 0, only 0 may be bare.
 */
bool vb_word_duration(const char *what, struct vb_span word, uint64_t bare_unit, uint64_t min,
		      uint64_t max, uint64_t *value, struct vb_refusal *why);

/* The choice that `word` is, or whose name it misses by a slip of the fingers; or NULL. */
const char *vb_word_nearest(struct vb_span word, const char *const *choices);

struct vb_shown {
	char text[60];
};

/* As a refusal shows it. */
struct vb_shown vb_word_shown(struct vb_span word);

/* "a, b or c" */
struct vb_refusal vb_words_listed(const char *const *choices);

/* Writes "WHAT takes ALLOWED, not 'WORD'", for other kinds of value. Returns false. */
bool vb_word_refuse(const char *what, struct vb_span word, struct vb_refusal *why,
		    const char *allowed, ...) VB_PRINTF(4, 5);

#endif
