#include "libibverbs/check/findings.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/settings.h"
#include "common/verdict.h"
#include "common/words.h"
#include "libibverbs/core.h"
#include "libibverbs/sentence.h"

static const struct {
	const char *name, *advice;
} kinds[CHECK_KINDS] = {
	[CHECK_BUFFER_CHANGED] = { "buffer-changed",
				   "leave the buffer alone until this request's completion, or a "
				   "later one's, is polled; or use IBV_SEND_INLINE" },
	[CHECK_UNKNOWN_LKEY] = { "unknown-lkey", "use mr->lkey of an MR that is still registered, "
						 "in the queue's PD" },
	[CHECK_OUTSIDE_MR] = { "outside-mr",
			       "register the whole buffer, or correct addr and length" },
	[CHECK_WRONG_PD] = { "wrong-pd",
			     "register the buffer in the PD that the queue was made in" },
	[CHECK_NOT_WRITABLE] = { "not-writable",
				 "register the buffer with IBV_ACCESS_LOCAL_WRITE" },
	[CHECK_MR_IN_USE] = { "mr-in-use", "first poll the completions, destroy the QP, or move it "
					   "to IBV_QPS_ERR" },
	[CHECK_UNSIGNALLED] = { "unsignalled", "set IBV_SEND_SIGNALED at least once in every "
					       "max_send_wr requests, and poll that completion" },
	[CHECK_SMALL_CQ] = { "small-cq",
			     "give the CQ room for every receive and signalled send that can be "
			     "outstanding on its QPs at once" },
	[CHECK_UNARMED] = { "unarmed-cq",
			    "call ibv_req_notify_cq before the first wait and after each event, "
			    "then poll once more before sleeping" },
	[CHECK_UNACKNOWLEDGED] = { "unacknowledged",
				   "acknowledge every event that was read before destroying its "
				   "object" },
	[CHECK_LEAK] = { "leak", NULL },
};

struct place {
	struct place *next;
	enum check_kind kind;
	struct vb_site site;
	/* How many of the site's frames tell it from another. */
	int frames;
	char name[VB_SITE_MAX];
};

enum mode {
	OFF,
	ON,
	FAIL
};

/* The strictest that any context was opened with. */
static _Atomic enum mode mode;

/* The lock covers the rest. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct place *places;
static uint64_t findings[CHECK_KINDS], occurrences[CHECK_KINDS];
static char *findings_file;

/* One write, so that the lines of threads and processes do not mix. */
static void put(int fd, const char *text)
{
	while (write(fd, text, strlen(text)) < 0 && errno == EINTR)
		;
}

static void say(const char *sentence)
{
	char line[VB_SENTENCE_MAX + 32];

	snprintf(line, sizeof(line), "verbena[%d]: check: %s\n", getpid(), sentence);
	put(STDERR_FILENO, line);
}

static enum mode read_mode(void)
{
	static const enum mode modes[] = { ON, FAIL, OFF };
	struct vb_span word = vb_word_of_variable("VERBENA_CHECK");
	char complaint[VB_SENTENCE_MAX];
	struct vb_refusal why;
	int chosen;

	if (!word.length)
		return OFF;
	if (vb_word_choice("VERBENA_CHECK", word, vb_check_modes, &chosen, &why))
		return modes[chosen];
	/* Whoever set it wants checks, and a run that passes unchecked would mislead. */
	vb_sentence_format(complaint, "%s; using on", why.text);
	if (mode == OFF)
		say(complaint);
	return ON;
}

bool check_is_wanted(void)
{
	enum mode wanted = read_mode();
	const char *file;

	if (wanted == OFF)
		return false;
	check_findings_lock();
	if (wanted > mode)
		mode = wanted;
	file = secure_getenv(VB_FINDINGS_VARIABLE);
	if (wanted == FAIL && file && !findings_file)
		findings_file = strdup(file);
	check_findings_unlock();
	return true;
}

bool check_was_wanted(void)
{
	return mode != OFF;
}

static bool is_known(enum check_kind kind, struct vb_site site)
{
	for (const struct place *place = places; place; place = place->next) {
		if (place->kind == kind && vb_site_starts_alike(&place->site, &site, place->frames))
			return true;
	}
	return false;
}

/* False if the compiler made several calls of one line, and another has been reported. */
static bool learn(struct place *new)
{
	struct place *kept = malloc(sizeof(*kept));
	bool is_first = true;

	new->frames = vb_site_name(new->site, new->name);
	for (const struct place *place = places; place; place = place->next)
		is_first &= place->kind != new->kind || strcmp(place->name, new->name) != 0;
	if (kept) {
		*kept = *new;
		kept->next = places;
		places = kept;
	}
	return is_first;
}

/* Names the place if it is. */
static bool is_news(struct place *place)
{
	if (place->kind != CHECK_LEAK)
		return !is_known(place->kind, place->site) && learn(place);
	/* Leaks come grouped, and one call such as rdma_create_ep() makes several kinds. */
	learn(place);
	return true;
}

static void add_line(char *text, size_t size, const char *label, const char *value)
{
	char shown[VB_SENTENCE_MAX];
	size_t length = strlen(text);

	vb_sentence_format(shown, "%s", value);
	snprintf(text + length, size - length, "    %s %s\n", label, shown);
}

/* Now and not at exit, which a process may never reach. */
static void tell_launcher(const char *line)
{
	int fd = findings_file ? open(findings_file, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;

	if (fd >= 0) {
		put(fd, line);
		close(fd);
	}
}

static void print(const struct place *place, const struct vb_site *posted, const char *sentence)
{
	char text[5 * VB_SENTENCE_MAX], name[VB_SITE_MAX];

	snprintf(text, sizeof(text), "verbena[%d]: check: %s: %s\n", getpid(),
		 kinds[place->kind].name, sentence);
	tell_launcher(text);
	add_line(text, sizeof(text), place->kind == CHECK_LEAK ? "made at" : "at", place->name);
	if (posted) {
		vb_site_name(*posted, name);
		add_line(text, sizeof(text), "posted at", name);
	}
	if (kinds[place->kind].advice)
		add_line(text, sizeof(text), "fix:", kinds[place->kind].advice);
	put(STDERR_FILENO, text);
}

void check_report(enum check_kind kind, struct vb_site site, const struct vb_site *posted,
		  const char *format, ...)
{
	struct place place = { .kind = kind, .site = site };
	char sentence[VB_SENTENCE_MAX];
	int saved_errno = errno, cancel_state;
	va_list args;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	check_findings_lock();
	occurrences[kind]++;
	if (is_news(&place)) {
		findings[kind]++;
		va_start(args, format);
		vb_sentence_vformat(sentence, format, args);
		va_end(args);
		print(&place, posted, sentence);
	}
	check_findings_unlock();
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved_errno;
}

static void fail_process(int status, void *unused VB_UNUSED)
{
	/* glibc lets a handler do this: the remaining handlers run, and streams are flushed. */
	if (!(status & 0xff))
		exit(VB_EXIT_FINDINGS);
}

void check_summarise(uint64_t requests, uint64_t objects)
{
	char list[VB_SENTENCE_MAX] = "", item[64], count[24] = "no";
	uint64_t total = 0;

	check_findings_lock();
	for (int kind = 0; kind < CHECK_KINDS; kind++) {
		if (!findings[kind])
			continue;
		total += findings[kind];
		snprintf(item, sizeof(item), "%" PRIu64 " %s", findings[kind], kinds[kind].name);
		if (occurrences[kind] > findings[kind])
			snprintf(strchr(item, '\0'), sizeof(item) - strlen(item),
				 " (%" PRIu64 " times)", occurrences[kind]);
		vb_sentence_list(list, ", ", item);
	}
	check_findings_unlock();
	/* Such as a forked child that used no verbs. */
	if (!total && !requests && !objects)
		return;
	if (total)
		snprintf(count, sizeof(count), "%" PRIu64, total);
	vb_sentence_format(list,
			   "%s finding%s in %" PRIu64 " request%s and %" PRIu64 " object%s%s%s",
			   count, check_plural(total), requests, check_plural(requests), objects,
			   check_plural(objects), total ? ": " : "", list);
	say(list);
	/* Added during exit, it runs after the destructors, and learns the status. */
	if (total && mode == FAIL)
		on_exit(fail_process, NULL);
}

void check_findings_lock(void)
{
	pthread_mutex_lock(&lock);
}

void check_findings_unlock(void)
{
	pthread_mutex_unlock(&lock);
}

void check_findings_forked(void)
{
	while (places) {
		struct place *place = places;

		places = place->next;
		free(place);
	}
	memset(findings, 0, sizeof(findings));
	memset(occurrences, 0, sizeof(occurrences));
	check_findings_unlock();
}
