#include "boot/words.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "utils/tool/tool.h"

#define IGNORED BOOT_SPACES "-_\"'"

bool boot_word_is(const char *text, const char *name)
{
	for (;; text++, name++) {
		text += strspn(text, IGNORED);
		name += strspn(name, IGNORED);
		if (tolower((unsigned char)*text) != *name)
			return false;
		if (!*name)
			return true;
	}
}

int boot_word_find(const struct boot_word *words, const char *text)
{
	for (int i = 0; words[i].name; i++) {
		const char *const *aliases = words[i].aliases;

		if (boot_word_is(text, words[i].name))
			return i;
		for (size_t j = 0; j < VB_ARRAY_SIZE(words[i].aliases) && aliases[j]; j++) {
			if (boot_word_is(text, aliases[j]))
				return i;
		}
	}
	return -1;
}

char *boot_word_choices(const struct boot_word *words)
{
	char *text = tool_format("%s", words->name);

	while ((++words)->name) {
		char *before = text;

		text = tool_format("%s%s%s", before, words[1].name ? ", " : " or ", words->name);
		free(before);
	}
	return text;
}

char *boot_trim(char *text)
{
	size_t length;

	text += strspn(text, BOOT_SPACES);
	for (length = strlen(text); length && strchr(BOOT_SPACES, text[length - 1]); length--)
		text[length - 1] = '\0';
	return text;
}
