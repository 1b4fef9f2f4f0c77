/* `verbena top`: live rates and errors, on a terminal or as a log. */
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/words.h"
#include "utils/tool/options.h"
#include "utils/tool/tool.h"
#include "utils/verbena/commands.h"
#include "utils/verbena/top/frame.h"
#include "utils/verbena/top/terminal.h"
#include "utils/verbena/variables.h"

#define LEAST_INTERVAL (10 * VB_MILLISECOND)
#define MOST_INTERVAL (3600 * VB_SECOND)
/* So that a terminal need not wait a whole interval for its first rates. */
#define FIRST_INTERVAL (250 * VB_MILLISECOND)

static const char usage[] = "Usage: verbena top [OPTIONS]\n"
			    "\n"
			    "Shows live rates and errors of each RDMA device, process and QP.\n";

static const char notes[] =
	"Keys: q quits; v or 1, 2, 3 choose the view; s sorts and r reverses; space pauses.\n"
	"TX/s and RX/s are in bytes. ERRS, RETRY and DROPS are totals, red while they rise.\n";

struct top {
	struct frame frame;
	uint64_t interval;
	/* 0 for no end. */
	uint32_t count;
	bool batch;
	struct sample *sample;
	uint32_t updates;
};

static bool choose(const char *option, const char *text, const char *const *choices, int *index)
{
	struct vb_refusal why;

	return !text || vb_word_choice(option, vb_word(text), choices, index, &why) ||
	       tool_complain("%s", why.text);
}

static bool parse_options(struct top *top, int argc, char **argv)
{
	const char *fabric = NULL, *view = NULL, *order = NULL, *interval = "1";
	const struct tool_option table[] = {
		{ 'd', "interval", "TIME", "between updates, such as 2 or 500ms (default 1s)",
		  TOOL_TEXT(interval) },
		{ 'n', "count", "N", "end after N updates", TOOL_NUMBER(top->count, 1, INT32_MAX) },
		{ 'b', "batch", NULL, "print plain text, as when not on a terminal",
		  TOOL_FLAG(top->batch) },
		{ 0, "view", "VIEW", "devices, processes or qps (default processes)",
		  TOOL_TEXT(view) },
		{ 0, "sort", "KEY", "bytes, operations, errors or name (default bytes)",
		  TOOL_TEXT(order) },
		{ 0, "fabric", "DIR", "the directory through which soft0's processes meet",
		  TOOL_TEXT(fabric) },
		{ 0 },
	};
	const struct tool_command command = {
		.usage = usage, .notes = notes, .options = table, .in_order = true
	};
	int view_index = VIEW_PROCESSES, order_index = ORDER_BYTES;

	if (!tool_parse_command(&command, 0, argc, argv) ||
	    !tool_parse_duration("--interval", interval, VB_SECOND, LEAST_INTERVAL, MOST_INTERVAL,
				 &top->interval) ||
	    !choose("--view", view, frame_views, &view_index) ||
	    !choose("--sort", order, frame_orders, &order_index))
		return false;
	top->frame = (struct frame){ .view = view_index, .order = order_index };
	/* Only a notice: the first job makes it. */
	if (fabric && *fabric && access(fabric, F_OK) && errno == ENOENT)
		tool_complain("the fabric directory %s does not exist yet", fabric);
	return survey_choose_fabric(fabric);
}

static void update(struct top *top)
{
	top->sample = sample_take(top->sample);
	top->updates++;
}

static bool is_finished(const struct top *top)
{
	return top->count && top->updates >= top->count;
}

static void run_batch(struct top *top)
{
	struct screen screen = { 0 };

	while (!is_finished(top) && !ferror(stdout)) {
		struct timespec until = vb_timespec(top->sample->taken_at + top->interval);

		while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
			continue;
		update(top);
		frame_draw(&top->frame, &screen, top->sample);
		fflush(stdout);
		if (top->sample->survey.problem && !is_finished(top))
			survey_complain(&top->sample->survey);
	}
}

static void scroll(struct frame *frame, int key)
{
	size_t step = key == KEY_PAGE_UP || key == KEY_PAGE_DOWN ? frame->page : 1;

	if (key == KEY_UP || key == KEY_PAGE_UP || key == 'k')
		frame->first -= vb_min(step, frame->first);
	else if (key == KEY_DOWN || key == KEY_PAGE_DOWN || key == 'j')
		frame->first += step;
	else if (key == KEY_HOME || key == KEY_END)
		frame->first = key == KEY_HOME ? 0 : SIZE_MAX;
}

/* False to quit. */
static bool obey(struct frame *frame, int key)
{
	switch (key >= 'A' && key <= 'Z' ? key - 'A' + 'a' : key) {
	case 'q':
	case KEY_HANG_UP:
		return false;
	case ' ':
		frame->paused = !frame->paused;
		return true;
	case 'v':
	case '\t':
		frame->view = (frame->view + 1) % VIEWS;
		break;
	case '1' ... '0' + VIEWS:
		frame->view = key - '1';
		break;
	case 's':
		frame->order = (frame->order + 1) % ORDERS;
		break;
	case 'r':
		frame->reversed = !frame->reversed;
		break;
	default:
		scroll(frame, key);
		return true;
	}
	frame->first = 0;
	return true;
}

static bool run_on_terminal(struct top *top)
{
	/* One write for a frame, so that it does not flicker. */
	static char buffer[1 << 16];
	struct screen screen = { .terminal = true, .colour = tool_may_colour() };

	setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
	if (!terminal_open())
		return tool_complain("cannot use the terminal: %m; try --batch");
	for (;;) {
		uint64_t wait =
			top->updates ? top->interval : vb_min(top->interval, FIRST_INTERVAL);
		uint64_t due = top->sample->taken_at + wait;

		terminal_measure(&screen);
		frame_draw(&top->frame, &screen, top->sample);
		if (fflush(stdout) ||
		    !obey(&top->frame, terminal_wait(top->frame.paused ? VB_NEVER : due)))
			break;
		if (top->frame.paused || vb_now() < due)
			continue;
		if (is_finished(top))
			break;
		update(top);
	}
	terminal_close();
	return true;
}

int command_top(int argc, char **argv)
{
	struct top top = { 0 };
	bool good = true;

	if (!parse_options(&top, argc, argv)) {
		fputs("Try 'verbena top --help'.\n", stderr);
		return EXIT_USAGE;
	}
	setlocale(LC_CTYPE, "");
	variables_tell_of_slips();
	if (!variables_check_devices())
		return EXIT_FAILURE;
	top.sample = sample_take(NULL);
	if (top.batch || !terminal_is_usable())
		run_batch(&top);
	else
		good = run_on_terminal(&top);
	good &= survey_complain(&top.sample->survey);
	sample_free(top.sample);
	return tool_finish(good ? EXIT_SUCCESS : EXIT_FAILURE);
}
