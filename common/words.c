#include "common/words.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define MOST_SHOWN 48
#define MOST_COMPARED 40

static struct vb_span after(struct vb_span word, int count)
{
	return vb_span_trimmed(word.start + count, (size_t)(word.length - count));
}

struct vb_span vb_word(const char *text)
{
	struct vb_span word = vb_span_trimmed(text ?: "", strlen(text ?: ""));

	if (word.length >= 2 && (*word.start == '"' || *word.start == '\'') &&
	    word.start[word.length - 1] == *word.start)
		return vb_span_trimmed(word.start + 1, (size_t)word.length - 2);
	return word;
}

struct vb_span vb_word_of_variable(const char *name)
{
	return vb_word(secure_getenv(name));
}

bool vb_word_split(struct vb_span word, const char *separators, struct vb_span *key,
		   struct vb_span *value)
{
	int at = 0;

	while (at < word.length && !strchr(separators, word.start[at]))
		at++;
	*key = vb_span_trimmed(word.start, (size_t)at);
	*value = after(word, at + (at < word.length));
	return at < word.length;
}

bool vb_words_next(struct vb_span *list, const char *separators, struct vb_span *item)
{
	while (list->length) {
		vb_word_split(*list, separators, item, list);
		if (item->length)
			return true;
	}
	return false;
}

static bool continues_character(char c)
{
	return (c & 0xc0) == 0x80;
}

/* The C1 controls are in there too: a terminal may obey them in UTF-8. */
static bool is_control(struct vb_span word, int at)
{
	unsigned char c = word.start[at];

	if (c == 0xc2 && at + 1 < word.length)
		c = word.start[at + 1];
	else if (c >= 0x80 && (!at || (unsigned char)word.start[at - 1] != 0xc2))
		return false;
	return c < ' ' || (c >= 0x7f && c < 0xa0);
}

struct vb_shown vb_word_shown(struct vb_span word)
{
	struct vb_shown shown;
	char *text = shown.text;
	int length = 0, at = 0;

	for (; at < word.length; at++) {
		if (length >= MOST_SHOWN + (continues_character(word.start[at]) ? 3 : 0))
			break;
		if (is_control(word, at))
			length += sprintf(text + length, "\\x%02x", (unsigned char)word.start[at]);
		else
			text[length++] = word.start[at];
	}
	stpcpy(text + length, at < word.length ? "..." : "");
	return shown;
}

static VB_PRINTF(2, 3) void append(struct vb_refusal *to, const char *format, ...)
{
	size_t length = strlen(to->text);
	va_list args;

	va_start(args, format);
	vsnprintf(to->text + length, sizeof(to->text) - length, format, args);
	va_end(args);
}

bool vb_word_refuse(const char *what, struct vb_span word, struct vb_refusal *why,
		    const char *allowed, ...)
{
	char description[200];
	va_list args;

	if (!why)
		return false;
	va_start(args, allowed);
	vsnprintf(description, sizeof(description), allowed, args);
	va_end(args);
	*why->text = '\0';
	append(why, "%s takes %s, not '%s'", what, description, vb_word_shown(word).text);
	return false;
}

static int folded(char c)
{
	return c == '_' ? '-' : vb_lower_case(c);
}

/* The letters to add, drop, change or swap with the next, to make one into the other. */
static int distance(struct vb_span word, struct vb_span spelling)
{
	unsigned char cost[MOST_COMPARED + 1][MOST_COMPARED + 1];
	const char *choice = spelling.start;
	int length = spelling.length;

	if (word.length > MOST_COMPARED || length > MOST_COMPARED)
		return INT_MAX;
	for (int i = 0; i <= word.length; i++) {
		for (int j = 0; j <= length; j++) {
			int best = i + j;

			if (i && j) {
				bool differ = folded(word.start[i - 1]) != folded(choice[j - 1]);

				best = vb_min(cost[i - 1][j], cost[i][j - 1]) + 1;
				best = vb_min(best, cost[i - 1][j - 1] + differ);
			}
			if (i > 1 && j > 1 && folded(word.start[i - 1]) == folded(choice[j - 2]) &&
			    folded(word.start[i - 2]) == folded(choice[j - 1]))
				best = vb_min(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[word.length][length];
}

const char *vb_word_nearest(struct vb_span word, const char *const *choices)
{
	/* A shared prefix such as VERBENA_ makes two short names no more alike. */
	const char *joint = memrchr(word.start, '_', (size_t)word.length);
	ptrdiff_t length = word.start + word.length - (joint ? joint + 1 : word.start);
	int least = !joint && length < 3 ? 1 : length < 6 ? 2 : 3;
	const char *nearest = NULL;

	for (; *choices; choices++) {
		int found = distance(word, vb_word_name(*choices));

		if (vb_word_matches(word, *choices))
			return *choices;
		if (found < least) {
			least = found;
			nearest = *choices;
		}
	}
	return nearest;
}

/* The next letter that counts, or -1. A leading '-' does, since -1 is not 1. */
static int next_letter(struct vb_span word, int *at)
{
	while (*at < word.length) {
		char c = word.start[(*at)++];

		if (c != '"' && c != '\'' && !vb_is_space(c) && (folded(c) != '-' || *at == 1))
			return (unsigned char)folded(c);
	}
	return -1;
}

bool vb_word_matches(struct vb_span word, const char *choice)
{
	struct vb_span spellings = vb_word(choice), spelling;

	while (vb_words_next(&spellings, "|", &spelling)) {
		int here = 0, there = 0, letter;

		while ((letter = next_letter(word, &here)) == next_letter(spelling, &there)) {
			if (letter < 0)
				return true;
		}
	}
	return false;
}

struct vb_span vb_word_name(const char *choice)
{
	return vb_span_trimmed(choice, strcspn(choice, "|"));
}

struct vb_refusal vb_words_listed(const char *const *choices)
{
	struct vb_refusal list = { "" };

	for (int i = 0; choices[i]; i++) {
		struct vb_span name = vb_word_name(choices[i]);
		const char *joint = choices[i + 1] ? ", " : " or ";

		append(&list, "%s%.*s", i ? joint : "", name.length, name.start);
	}
	return list;
}

bool vb_word_choice(const char *what, struct vb_span word, const char *const *choices, int *index,
		    struct vb_refusal *why)
{
	for (int i = 0; choices[i]; i++) {
		if (vb_word_matches(word, choices[i])) {
			*index = i;
			return true;
		}
	}
	return vb_word_refuse(what, word, why, "%s", vb_words_listed(choices).text);
}

bool vb_word_boolean(const char *what, struct vb_span word, bool *value, struct vb_refusal *why)
{
	static const char *const choices[] = { VB_WORDS_ON, VB_WORDS_OFF, NULL };
	int index = 0;

	if (!vb_word_choice(what, word, choices, &index, why))
		return false;
	*value = index == 0;
	return true;
}

static bool take_character(struct vb_span *word, char c)
{
	if (!word->length || vb_lower_case(*word->start) != c)
		return false;
	word->start++;
	word->length--;
	return true;
}

/* Adds the digits at the front of `word` to `value`. Returns how many, or -1 on overflow. */
static int take_digits(struct vb_span *word, unsigned int base, uint64_t *value)
{
	static const char digits[] = "0123456789abcdef";
	const char *digit;
	int count = 0;

	while (word->length && (digit = memchr(digits, vb_lower_case(*word->start), base))) {
		if (__builtin_mul_overflow(*value, base, value) ||
		    __builtin_add_overflow(*value, digit - digits, value))
			return -1;
		take_character(word, *digit);
		count++;
	}
	return count;
}

static bool read_magnitude(struct vb_span word, uint64_t *value)
{
	struct vb_span hex = word;

	*value = 0;
	if (take_character(&hex, '0') && take_character(&hex, 'x'))
		return take_digits(&hex, 16, value) > 0 && !hex.length;
	return take_digits(&word, 10, value) > 0 && !word.length;
}

static bool take_minus(struct vb_span *word)
{
	return !take_character(word, '+') && take_character(word, '-');
}

bool vb_word_integer(const char *what, struct vb_span word, long long min, long long max,
		     long long *value, struct vb_refusal *why)
{
	struct vb_span rest = word;
	int sign = take_minus(&rest) ? -1 : 1;
	uint64_t magnitude;
	long long found;

	if (!read_magnitude(rest, &magnitude) || __builtin_mul_overflow(magnitude, sign, &found) ||
	    found < min || found > max)
		return vb_word_refuse(what, word, why, "a number from %lld to %lld", min, max);
	*value = found;
	return true;
}

bool vb_word_count(const char *what, struct vb_span word, uint64_t min, uint64_t max,
		   uint64_t *value, struct vb_refusal *why)
{
	struct vb_span rest = word;
	uint64_t found;

	if (take_minus(&rest) || !read_magnitude(rest, &found) || found < min || found > max)
		return vb_word_refuse(what, word, why, "a number from %" PRIu64 " to %" PRIu64, min,
				      max);
	*value = found;
	return true;
}

/* digits * 10^exponent. strtod() would heed the program's locale. */
struct decimal {
	uint64_t digits;
	int exponent;
};

/* Leaves what follows the number in `word`. */
static bool take_decimal(struct vb_span *word, struct decimal *number)
{
	int whole, fraction = 0;

	*number = (struct decimal){ 0 };
	take_character(word, '+');
	whole = take_digits(word, 10, &number->digits);
	if (take_character(word, '.'))
		fraction = take_digits(word, 10, &number->digits);
	if (whole < 0 || fraction < 0 || fraction > 99 || whole + fraction == 0)
		return false;
	number->exponent = -fraction;
	if (take_character(word, 'e')) {
		int sign = take_minus(word) ? -1 : 1;
		uint64_t power = 0;

		if (take_digits(word, 10, &power) <= 0 || power > 99)
			return false;
		number->exponent += sign * (int)power;
	}
	for (; number->digits && number->digits % 10 == 0; number->digits /= 10)
		number->exponent++;
	*word = after(*word, 0);
	return true;
}

static double scaled(struct decimal number, double factor)
{
	double power = 1, value = (double)number.digits * factor;

	for (int i = abs(number.exponent); i; i--)
		power *= 10;
	return number.exponent < 0 ? value / power : value * power;
}

bool vb_word_probability(const char *what, struct vb_span word, double *value,
			 struct vb_refusal *why)
{
	struct vb_span rest = word;
	struct decimal number;
	bool valid = take_decimal(&rest, &number);

	if (take_character(&rest, '%'))
		number.exponent -= 2;
	if (!valid || rest.length || scaled(number, 1) > 1)
		return vb_word_refuse(what, word, why,
				      "a probability from 0 to 1, or from 0%% to 100%%");
	*value = scaled(number, 1);
	return true;
}

/* The longest first. */
static const struct unit {
	uint64_t ns;
	const char *choice;
} units[] = {
	{ 3600 * VB_NS_PER_SECOND, "h|hour|hours" },
	{ 60 * VB_NS_PER_SECOND, "m|min|mins|minute|minutes" },
	{ VB_NS_PER_SECOND, "s|sec|secs|second|seconds" },
	{ 1000000, "ms|msec|msecs|millisecond|milliseconds" },
	{ 1000, "us|usec|usecs|\xc2\xb5s|\xce\xbcs|microsecond|microseconds" },
	{ 1, "ns|nsec|nsecs|nanosecond|nanoseconds" },
};

static uint64_t unit_named(struct vb_span word)
{
	for (size_t i = 0; i < VB_ARRAY_SIZE(units); i++) {
		if (vb_word_matches(word, units[i].choice))
			return units[i].ns;
	}
	return 0;
}

static void append_duration(struct vb_refusal *to, const char *before, uint64_t ns)
{
	const struct unit *unit = units;

	while (ns % unit->ns)
		unit++;
	append(to, "%s%" PRIu64 "%.*s", before, ns / unit->ns,
	       ns ? vb_word_name(unit->choice).length : 0, unit->choice);
}

bool vb_word_duration(const char *what, struct vb_span word, uint64_t bare_unit, uint64_t min,
		      uint64_t max, uint64_t *value, struct vb_refusal *why)
{
	struct vb_refusal range = { "" };
	struct vb_span rest = word;
	struct decimal number;

	if (take_decimal(&rest, &number)) {
		uint64_t unit = rest.length ? unit_named(rest) : bare_unit;
		double ns = scaled(number, (double)unit) + 0.5;

		if ((unit || (!rest.length && !number.digits)) && ns < 0x1p64 &&
		    (uint64_t)ns >= min && (uint64_t)ns <= max) {
			*value = (uint64_t)ns;
			return true;
		}
	}
	append_duration(&range, "from ", min);
	append_duration(&range, " to ", max);
	return vb_word_refuse(what, word, why, "a time %s, in ns, us, ms, s, m or h", range.text);
}
