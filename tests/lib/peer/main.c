/* The tests that a program declares, and those that its filters choose. */
#include "tests/lib/peer/team.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

static struct peer_test *first_test;
static struct peer_test **last_test = &first_test;

void peer_register(struct peer_test *test)
{
	const char *file = basename(test->file);

	snprintf(test->full_name, sizeof(test->full_name), "%.*s/%s", (int)strcspn(file, "."), file,
		 test->name);
	*last_test = test;
	last_test = &test->next;
}

static bool matches(const char *name, const char *filter)
{
	char pattern[256];

	for (const struct peer_test *test = first_test; test; test = test->next) {
		if (!strcmp(test->full_name, filter))
			return !strcmp(name, filter);
	}
	snprintf(pattern, sizeof(pattern), "*%s*", filter);
	return !fnmatch(pattern, name, 0);
}

static bool is_selected(const struct peer_test *test, char *const *filters)
{
	bool choosing = false, chosen = false;

	for (char *const *filter = filters; *filter; filter++) {
		if (**filter != '!') {
			choosing = true;
			chosen |= matches(test->full_name, *filter);
		} else if (matches(test->full_name, *filter + 1)) {
			return false;
		}
	}
	return chosen || !choosing;
}

void peer_list(char *const *filters)
{
	for (const struct peer_test *test = first_test; test; test = test->next) {
		if (is_selected(test, filters))
			puts(test->full_name);
	}
}

int peer_main(const char *suite, char *const *filters)
{
	/* Static, so that a peer's leak check at exit finds it still in use. */
	static struct CMUnitTest *units;
	size_t selected = 0;

	for (struct peer_test *test = first_test; test; test = test->next) {
		if (!is_selected(test, filters))
			continue;
		units = reallocarray(units, selected + 1, sizeof(*units));
		if (!units)
			peer_fail("%s: out of memory", suite);
		units[selected++] =
			(struct CMUnitTest){ test->full_name, peer_run_test, NULL, NULL, test };
	}
	if (!selected) {
		fprintf(stderr, "%s: no test matches\n", suite);
		return 2;
	}
	peer_save_crash_actions();
	return _cmocka_run_group_tests(suite, units, selected, NULL, NULL) != 0;
}
