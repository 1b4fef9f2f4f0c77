/* The readers of words.h for numbers, probabilities and times. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/words.h"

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
	*word = vb_span_trimmed(word->start, (size_t)word->length);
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
	{ 3600 * VB_SECOND, "h|hour|hours" },
	{ 60 * VB_SECOND, "m|min|mins|minute|minutes" },
	{ VB_SECOND, "s|sec|secs|second|seconds" },
	{ VB_MILLISECOND, "ms|msec|msecs|millisecond|milliseconds" },
	{ VB_MICROSECOND, "us|usec|usecs|\xc2\xb5s|\xce\xbcs|microsecond|microseconds" },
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

/* In the longest unit that divides it. */
static struct vb_shown duration_shown(uint64_t ns)
{
	const struct unit *unit = units;
	struct vb_shown shown;

	while (ns % unit->ns)
		unit++;
	snprintf(shown.text, sizeof(shown.text), "%" PRIu64 "%.*s", ns / unit->ns,
		 ns ? vb_word_name(unit->choice).length : 0, unit->choice);
	return shown;
}

bool vb_word_duration(const char *what, struct vb_span word, uint64_t bare_unit, uint64_t min,
		      uint64_t max, uint64_t *value, struct vb_refusal *why)
{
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
	return vb_word_refuse(what, word, why, "a time from %s to %s, in ns, us, ms, s, m or h",
			      duration_shown(min).text, duration_shown(max).text);
}
