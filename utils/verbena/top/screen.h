/* Writes a frame to stdout, line by line: over the terminal's last, or as plain text. */
#ifndef VB_UTILS_VERBENA_TOP_SCREEN_H
#define VB_UTILS_VERBENA_TOP_SCREEN_H

#include <stdbool.h>
#include <stddef.h>

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_HEADING,
	STYLE_ALARM,
};

struct screen {
	/* If not, the size has no limit, and there are no control sequences. */
	bool terminal;
	bool colour;
	size_t width, height;
	size_t line, column;
};

void screen_begin(struct screen *screen);

/* Everything that reaches the screen goes through here, and is escaped and cut at the edge. */
void screen_put(struct screen *screen, enum style style, const char *text);
void screen_pad(struct screen *screen, enum style style, size_t columns);
void screen_end_line(struct screen *screen);

#endif
