#include "sentence.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define NUMBER_BYTES 64

/* Zeros may lead a number, as they do in a file's mode. */
static bool stands_alone(const char *sentence, const char *start, const char *end)
{
	while (start > sentence && start[-1] == '0')
		start--;
	return (start == sentence || !isalnum((unsigned char)start[-1])) &&
	       !isalnum((unsigned char)*end);
}

static bool contains(const char *sentence, const char *words)
{
	bool is_number = isdigit((unsigned char)*words) && !strchr(words, ' ');

	for (const char *at = sentence; (at = strcasestr(at, words)); at++) {
		if (!is_number || stands_alone(sentence, at, at + strlen(words)))
			return true;
	}
	return false;
}

static bool mentions(const char *sentence, const char *fact)
{
	char choices[512], *rest = choices;

	snprintf(choices, sizeof(choices), "%s", fact);
	while (rest) {
		if (contains(sentence, strsep(&rest, "|")))
			return true;
	}
	return false;
}

void check_sentence(const char *sentence, const char *const *facts)
{
	if (strchr(sentence, '\n'))
		peer_fail("the explanation is more than one line: %s", sentence);
	for (; *facts; facts++) {
		if (!mentions(sentence, *facts))
			peer_fail("the explanation does not mention %s: \"%s\"", *facts, sentence);
	}
}

const char *number(uint64_t value)
{
	char *text = new_memory(NUMBER_BYTES);

	snprintf(text, NUMBER_BYTES, "%" PRIu64 "|0x%" PRIx64 "|0x%08" PRIx64, value, value, value);
	return text;
}
