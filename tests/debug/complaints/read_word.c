/* read_word KIND WORD...: what common/words.h makes of each word, one to a line. */
#include <inttypes.h>
#include <stdio.h>

#include "common/clock.h"
#include "common/words.h"

static bool print_list(struct vb_span list)
{
	for (struct vb_span item; vb_words_next(&list, ",", &item);)
		printf("[%s]", vb_word_shown(item).text);
	return true;
}

static bool print(const char *kind, struct vb_span word, struct vb_refusal *why)
{
	static const char *const choices[] = { "red|rouge", "sea-green", "blue", NULL };
	long long integer = 0;
	uint64_t number = 0;
	double share = 0;
	bool on = false;
	int index = 0;

	if (!strcmp(kind, "choice"))
		return vb_word_choice("it", word, choices, &index, why) && printf("%d", index);
	if (!strcmp(kind, "nearest"))
		return printf("%s", vb_word_nearest(word, choices) ?: "nothing");
	if (!strcmp(kind, "boolean"))
		return vb_word_boolean("it", word, &on, why) && printf("%d", on);
	if (!strcmp(kind, "integer"))
		return vb_word_integer("it", word, LLONG_MIN, 99, &integer, why) &&
		       printf("%lld", integer);
	if (!strcmp(kind, "count"))
		return vb_word_count("it", word, 1, UINT64_MAX, &number, why) &&
		       printf("%" PRIu64, number);
	if (!strcmp(kind, "probability"))
		return vb_word_probability("it", word, &share, why) && printf("%.17g", share);
	if (!strcmp(kind, "duration"))
		return vb_word_duration("it", word, 0, 0, 7200 * VB_SECOND, &number, why) &&
		       printf("%" PRIu64, number);
	return print_list(word);
}

int main(int argc, char **argv)
{
	for (int i = 2; i < argc; i++) {
		struct vb_refusal why;

		puts(print(argv[1], vb_word(argv[i]), &why) ? "" : why.text);
	}
	return 0;
}
