/* For people. Sentences are wrapped; a command never is, so that it can be pasted. */
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/escape.h"
#include "utils/tool/tool.h"
#include "utils/verbena/doctor/findings.h"

#define CHECK_COLUMN 8
#define TEXT_COLUMN 19
#define LEAST_WIDTH 40

#define BOLD "1"
#define FAINT "2"
#define CYAN "36"

static const struct {
	const char *label, *colour, *one, *many;
} verdicts[VERDICTS] = {
	[VERDICT_OK] = { "ok", "32", NULL, NULL },
	[VERDICT_NOTE] = { "note", "34", NULL, NULL },
	[VERDICT_SLOW] = { "slow", "33", "thing that costs speed", "things that cost speed" },
	[VERDICT_WARNING] = { "warn", "1;33", "warning", "warnings" },
	[VERDICT_PROBLEM] = { "FAIL", "1;31", "problem", "problems" },
};

struct page {
	bool colour;
	/* SIZE_MAX off a terminal, where a sentence stays on one line for grep. */
	size_t width;
};

static struct page open_page(void)
{
	bool terminal = isatty(STDOUT_FILENO);
	struct winsize size = { 0 };

	setlocale(LC_CTYPE, "");
	if (!terminal)
		return (struct page){ .width = SIZE_MAX };
	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	return (struct page){
		.colour = tool_may_colour(),
		.width = vb_max(size.ws_col ?: 80, LEAST_WIDTH),
	};
}

static void begin(const struct page *page, const char *style)
{
	if (page->colour)
		printf("\033[%sm", style);
}

static void paint(const struct page *page, const char *style, const char *text)
{
	begin(page, style);
	vb_escape_terminal(stdout, text);
	begin(page, "0");
}

static size_t columns_of(const char *text)
{
	char line[4096];

	return vb_escape_line(line, sizeof(line), text, SIZE_MAX);
}

/* From column `start`, where the cursor is. Each line begins with `lead`. */
static void wrap(const struct page *page, size_t start, const char *lead, const char *text)
{
	char *copy = tool_format("%s", text), *rest = copy;
	size_t margin = start + strlen(lead), column = margin;

	fputs(lead, stdout);
	for (const char *word; (word = strsep(&rest, " "));) {
		size_t length = columns_of(word);

		if (column > margin && column + 1 + length > page->width) {
			printf("\n%*s%s", (int)start, "", lead);
			column = margin;
		}
		if (column > margin)
			column += printf(" ");
		vb_escape_terminal(stdout, word);
		column += length;
	}
	free(copy);
}

static void print_fix(const struct page *page, const struct fix *fix)
{
	size_t end = CHECK_COLUMN + 2 + columns_of(fix->command);
	bool beside = fix->remark && end + 4 + columns_of(fix->remark) <= vb_min(page->width, 100U);

	if (fix->remark && !beside) {
		printf("%*s", CHECK_COLUMN, "");
		begin(page, FAINT);
		wrap(page, CHECK_COLUMN, "# ", fix->remark);
		begin(page, "0");
		putchar('\n');
	}
	printf("%*s$ ", CHECK_COLUMN, "");
	paint(page, CYAN, fix->command);
	if (beside) {
		paint(page, FAINT, "  # ");
		paint(page, FAINT, fix->remark);
	}
	putchar('\n');
}

static void print_finding(const struct page *page, const struct finding *finding)
{
	const char *label = verdicts[finding->verdict].label;

	fputs("  ", stdout);
	paint(page, verdicts[finding->verdict].colour, label);
	printf("%*s%-*s", CHECK_COLUMN - 2 - (int)strlen(label), "", TEXT_COLUMN - CHECK_COLUMN,
	       finding->check);
	wrap(page, TEXT_COLUMN, "", finding->text);
	putchar('\n');
	for (const struct fix *fix = finding->fixes; fix; fix = fix->next)
		print_fix(page, fix);
}

static void print_summary(const struct page *page, const struct findings *findings)
{
	if (!findings->counts[VERDICT_PROBLEM])
		paint(page, verdicts[VERDICT_OK].colour, "No problems");
	for (enum verdict verdict = VERDICT_PROBLEM; verdicts[verdict].one; verdict--) {
		unsigned int count = findings->counts[verdict];

		if (!count)
			continue;
		if (verdict != VERDICT_PROBLEM)
			fputs(", ", stdout);
		begin(page, verdicts[verdict].colour);
		printf("%u %s", count, count == 1 ? verdicts[verdict].one : verdicts[verdict].many);
		begin(page, "0");
	}
	puts(".");
}

void findings_print_text(const struct findings *findings)
{
	const struct page page = open_page();
	const char *subject = NULL;

	for (const struct finding *finding = findings->first; finding; finding = finding->next) {
		if (!subject || strcmp(subject, finding->subject)) {
			if (subject)
				putchar('\n');
			subject = finding->subject;
			paint(&page, BOLD, subject);
			putchar('\n');
		}
		print_finding(&page, finding);
	}
	putchar('\n');
	print_summary(&page, findings);
}
