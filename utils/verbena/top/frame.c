#include "utils/verbena/top/frame.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#include "common/words.h"
#include "utils/verbena/top/table.h"

/* With fewer lines, the chosen view has them all. */
#define LEAST_FOR_BOTH 12U
#define LEAST_FOR_KEYS 5U

const char *const frame_views[VIEWS + 1] = {
	[VIEW_DEVICES] = "devices|device",
	[VIEW_PROCESSES] = "processes|process",
	[VIEW_QPS] = "qps|qp",
};

const char *const frame_orders[ORDERS + 1] = {
	[ORDER_BYTES] = "bytes",
	[ORDER_OPERATIONS] = "operations|ops",
	[ORDER_ERRORS] = "errors",
	[ORDER_NAME] = "name",
};

static void draw_title(const struct frame *frame, struct screen *screen, size_t shown, size_t count)
{
	static const char *const nouns[VIEWS] = { "devices", "processes", "QPs" };
	struct vb_span order = vb_word_name(frame_orders[frame->order]);
	char text[160], clock[32], range[64] = "";
	time_t now = time(NULL);
	struct tm local;

	if (shown && shown < count)
		snprintf(range, sizeof(range), ", %zu-%zu of %zu", frame->first + 1,
			 frame->first + shown, count);
	snprintf(text, sizeof(text), "%s by %.*s%s%s", nouns[frame->view], (int)order.length,
		 order.start, frame->reversed ? ", reversed" : "", range);
	if (screen->width >= strlen(text) + sizeof("verbena top  ")) {
		screen_put(screen, STYLE_BOLD, "verbena top");
		screen_pad(screen, STYLE_PLAIN, 2);
	}
	screen_put(screen, STYLE_PLAIN, text);
	strftime(clock, sizeof(clock), screen->terminal ? "%T" : "%F %T",
		 localtime_r(&now, &local));
	if (frame->paused)
		strcpy(clock, "paused");
	if (screen->width - screen->column > strlen(clock)) {
		screen_pad(screen, STYLE_PLAIN,
			   screen->terminal ? screen->width - screen->column - strlen(clock) : 2);
		screen_put(screen, frame->paused ? STYLE_ALARM : STYLE_PLAIN, clock);
	}
	screen_end_line(screen);
}

static void draw_keys(struct screen *screen)
{
	static const char *const keys[][2] = {
		{ "q", " quit" },    { "v", " view" },	    { "s", " sort" },
		{ "r", " reverse" }, { "space", " pause" }, { "up/down", " scroll" },
	};

	for (size_t i = 0; i < VB_ARRAY_SIZE(keys); i++) {
		if (screen->column + strlen(keys[i][0]) + strlen(keys[i][1]) > screen->width)
			break;
		screen_put(screen, STYLE_BOLD, keys[i][0]);
		screen_put(screen, STYLE_PLAIN, keys[i][1]);
		screen_pad(screen, STYLE_PLAIN, 2);
	}
	screen_end_line(screen);
}

static void draw_text(struct screen *screen, enum style style, const char *text)
{
	screen_put(screen, style, text);
	screen_end_line(screen);
}

static void draw_devices(struct screen *screen, const struct sample *sample, size_t shown)
{
	size_t hidden = sample->rows[VIEW_DEVICES].count - shown;
	char text[64] = "";

	table_draw(screen, sample, VIEW_DEVICES, 0, shown);
	if (hidden)
		snprintf(text, sizeof(text), "and %zu more: press 1", hidden);
	draw_text(screen, STYLE_PLAIN, text);
}

void frame_draw(struct frame *frame, struct screen *screen, struct sample *sample)
{
	static const char *const nothing[VIEWS] = { "There is no device.", "No process has a QP.",
						    "There is no QP." };
	const char *problem = screen->terminal ? sample->survey.problem : NULL;
	size_t count = sample->rows[frame->view].count, devices = 0, taken, shown;
	bool keys;

	screen_begin(screen);
	sample_sort(sample, frame->view, frame->order, frame->reversed);
	keys = screen->terminal && screen->height >= LEAST_FOR_KEYS;
	if (frame->view != VIEW_DEVICES && screen->height >= LEAST_FOR_BOTH)
		devices = vb_min(sample->rows[VIEW_DEVICES].count, screen->height / 3);
	/* The title and the view's heading come first. */
	taken = 2U + keys + !!problem + (devices ? devices + 2 : 0);
	frame->page = screen->height - vb_min(taken, screen->height);
	shown = vb_min(count, frame->page);
	frame->first = vb_min(frame->first, count - shown);

	draw_title(frame, screen, shown, count);
	if (problem)
		draw_text(screen, STYLE_ALARM, problem);
	if (devices)
		draw_devices(screen, sample, devices);
	table_draw(screen, sample, frame->view, frame->first, shown);
	if (!screen->terminal)
		return screen_end_line(screen);
	if (!count)
		draw_text(screen, STYLE_PLAIN, nothing[frame->view]);
	while (screen->line + keys < screen->height)
		screen_end_line(screen);
	if (keys)
		draw_keys(screen);
}
