#include "utils/verbena/top/screen.h"

#include <limits.h>
#include <stdint.h>
#include <stdio.h>

#include "common/compiler.h"
#include "common/escape.h"

void screen_begin(struct screen *screen)
{
	screen->line = 0;
	screen->column = 0;
	if (screen->terminal)
		fputs("\033[H", stdout);
	else
		screen->width = screen->height = SIZE_MAX;
}

static void set_style(const struct screen *screen, enum style style)
{
	static const char *const codes[] = { [STYLE_PLAIN] = "",
					     [STYLE_BOLD] = "1",
					     [STYLE_HEADING] = "7",
					     [STYLE_ALARM] = "1;31" };

	if (screen->terminal)
		printf("\033[%sm",
		       codes[style == STYLE_ALARM && !screen->colour ? STYLE_BOLD : style]);
}

void screen_put(struct screen *screen, enum style style, const char *text)
{
	char line[4 * PATH_MAX];

	if (screen->line >= screen->height)
		return;
	screen->column += vb_escape_line(line, sizeof(line), text, screen->width - screen->column);
	if (style != STYLE_PLAIN)
		set_style(screen, style);
	fputs(line, stdout);
	if (style != STYLE_PLAIN)
		set_style(screen, STYLE_PLAIN);
}

void screen_pad(struct screen *screen, enum style style, size_t columns)
{
	char spaces[256];

	for (size_t part; (part = vb_min(columns, sizeof(spaces) - 1)); columns -= part) {
		snprintf(spaces, sizeof(spaces), "%*s", (int)part, "");
		screen_put(screen, style, spaces);
	}
}

void screen_end_line(struct screen *screen)
{
	if (screen->line >= screen->height)
		return;
	/* After a full line, this would erase its last character. */
	if (screen->terminal && screen->column < screen->width)
		fputs("\033[K", stdout);
	screen->column = 0;
	/* After the last line, this would scroll. */
	if (++screen->line < screen->height)
		fputs(screen->terminal ? "\r\n" : "\n", stdout);
}
