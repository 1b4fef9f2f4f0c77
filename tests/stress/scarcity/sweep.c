#include "sweep.h"

#include <stdio.h>
#include <string.h>

#include "common/compiler.h"
#include "tests/behaviour/support/random.h"

/* A place that is called more often than this is a polling loop. */
#define MOST_CALLS 24
#define MOST_FAILURES 6
#define THOROUGH_SHARE 4
/* A message's descriptors are dropped without an error, and it has at most this many. */
#define UNSEEN_DESCRIPTORS 5
#define MOST_ALLOWANCE 100

struct progress {
	const struct sweep *sweep;
	struct holdings bounds[RANKS];
	unsigned trials, refusals, unfelt, failures;
};

static void describe(const struct shortage *shortage, char *text, size_t size)
{
	static const char *const things[] = { [LACKS_DESCRIPTORS] = "descriptors",
					      [LACKS_FILE_SIZE] = "bytes in a file",
					      [LACKS_BLOCKS] = "blocks",
					      [LACKS_INODES] = "inodes" };
	const char *span = shortage->lasting ? "lasting" : "once";

	if (shortage->lack == LACKS_CALL)
		snprintf(text, size, "%s at %s, rank %d, call %u, %s, %s",
			 shortage->place.weakness->name, site_name(shortage->place.site),
			 shortage->rank, shortage->allowance + 1, strerrorname_np(shortage->error),
			 span);
	else
		snprintf(text, size, "rank %d has %u %s, %s", shortage->rank, shortage->allowance,
			 things[shortage->lack], span);
}

/* By its description, since the counts of calls vary. Consecutive seeds choose each trial once. */
static bool is_chosen(const struct sweep *sweep, const char *text)
{
	uint64_t hash = 0;

	if (sweep->filter && !strstr(text, sweep->filter))
		return false;
	while (*text)
		hash = scramble(hash + (uint8_t)*text++);
	return hash % sweep->share == sweep->seed % sweep->share;
}

enum verdict {
	LEFT_OUT,
	UNFELT,
	FELT,
	FAILED
};

static enum verdict try(struct progress *progress, const struct shortage *shortage)
{
	struct outcome outcome;
	char text[160];

	describe(shortage, text, sizeof(text));
	if (progress->failures >= MOST_FAILURES || !is_chosen(progress->sweep, text))
		return LEFT_OUT;
	if (trial_verbose)
		printf("trial: %s\n", text);
	outcome = trial_run(progress->sweep->scenario, shortage, 2, progress->bounds);
	progress->trials++;
	progress->refusals += outcome.refused;
	if (!outcome.passed) {
		printf("FAILED: %s\n\n", text);
		progress->failures++;
		return FAILED;
	}
	if (outcome.refused || shortage_was_felt())
		return FELT;
	progress->unfelt++;
	return UNFELT;
}

/* Stops at its first failure, since the rest would repeat it. */
static void sweep_place(struct progress *progress, int short_rank, const struct place *place)
{
	struct shortage shortage = { .lack = LACKS_CALL, .rank = short_rank, .place = *place };
	/* Every command comes from one place, and an adapter is polled without a call. */
	bool is_finite = progress->sweep->scenario->is_finite || is_on_model();
	unsigned most = is_finite ? place->calls : MOST_CALLS;

	for (; shortage.allowance < place->calls && shortage.allowance < most;
	     shortage.allowance++) {
		for (const int *error = place->weakness->errors; *error; error++) {
			shortage.error = *error;
			for (int lasting = 0; lasting < 2; lasting++) {
				shortage.lasting = lasting;
				if (try(progress, &shortage) == FAILED)
					return;
			}
		}
	}
}

/* Allows more and more, until there is plainly enough. */
static void sweep_real(struct progress *progress, int short_rank)
{
	enum lack lack = progress->sweep->lack;
	struct shortage shortage = { .lack = lack,
				     .rank = short_rank,
				     .error = lack == LACKS_DESCRIPTORS ? EMFILE : ENOSPC };
	unsigned margin = lack == LACKS_DESCRIPTORS ? UNSEEN_DESCRIPTORS : 0;
	unsigned last = MOST_ALLOWANCE;

	for (; shortage.allowance <= last; shortage.allowance++) {
		for (int lasting = 0; lasting < 2; lasting++) {
			enum verdict verdict;

			shortage.lasting = lasting;
			verdict = try(progress, &shortage);
			if (verdict == UNFELT && last == MOST_ALLOWANCE)
				last = shortage.allowance + margin;
			else if (verdict >= FELT)
				last = MOST_ALLOWANCE;
		}
	}
}

static void sweep_file_size(struct progress *progress, int short_rank)
{
	static const unsigned limits[] = { 0, 4096, 4 << 20 };
	struct shortage shortage = { .lack = LACKS_FILE_SIZE, .rank = short_rank, .error = EFBIG };

	for (size_t i = 0; i < 2 * VB_ARRAY_SIZE(limits); i++) {
		shortage.allowance = limits[i / 2];
		shortage.lasting = i % 2;
		try(progress, &shortage);
	}
}

/*
 * Finds the calls, and what two runs leave behind. What the second adds must go by itself, but only
 * a thorough sweep waits for that: RoCE keeps an ended connection for six seconds.
 */
static bool survey(struct progress *progress)
{
	const struct scenario *scenario = progress->sweep->scenario;
	const struct shortage none = { 0 };
	struct outcome twice = trial_run(scenario, &none, 2, NULL), once;

	memcpy(progress->bounds, twice.holdings, sizeof(progress->bounds));
	if (!twice.passed || progress->sweep->share > THOROUGH_SHARE)
		return twice.passed;
	once = trial_run(scenario, &none, 1, NULL);
	return once.passed && trial_run(scenario, &none, 2, once.holdings).passed;
}

bool sweep_run(const struct sweep *sweep)
{
	static struct place places[RANKS][MAX_PLACES];
	const struct scenario *scenario = sweep->scenario;
	struct progress progress = { .sweep = sweep };
	size_t counts[RANKS];

	if (!survey(&progress)) {
		printf("FAILED: with no shortage\n");
		return false;
	}
	for (int each = 0; each < RANKS; each++)
		counts[each] = shortage_places(each, places[each]);

	for (int each = 0; each < scenario->ranks; each++) {
		if (sweep->lack == LACKS_FILE_SIZE)
			sweep_file_size(&progress, each);
		/* The ranks share a fabric. */
		if (sweep->lack == LACKS_DESCRIPTORS || (sweep->lack >= LACKS_BLOCKS && !each))
			sweep_real(&progress, each);
		for (size_t i = 0; sweep->lack == LACKS_CALL && i < counts[each]; i++) {
			const struct place *place = &places[each][i];

			if (trial_verbose)
				printf("place: %s at %s, rank %d, %u calls\n",
				       place->weakness->name, site_name(place->site), each,
				       place->calls);
			sweep_place(&progress, each, place);
		}
	}
	printf("%u trials: %u gave an error, %u were not felt, %u failed\n", progress.trials,
	       progress.refusals, progress.unfelt, progress.failures);
	return !progress.failures;
}
