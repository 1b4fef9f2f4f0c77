#include "common/words.h"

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
