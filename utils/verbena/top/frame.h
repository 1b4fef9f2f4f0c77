/* A whole frame: the title, the devices, the chosen view, and on a terminal the keys. */
#ifndef VB_UTILS_VERBENA_TOP_FRAME_H
#define VB_UTILS_VERBENA_TOP_FRAME_H

#include "utils/verbena/top/sample.h"
#include "utils/verbena/top/screen.h"

struct frame {
	enum view view;
	enum order order;
	bool reversed;
	bool paused;
	/* The first row shown. Drawing brings it back into range, and sets how many fit. */
	size_t first;
	size_t page;
};

/* As choices of the options: see vb_word_choice(). */
extern const char *const frame_views[VIEWS + 1];
extern const char *const frame_orders[ORDERS + 1];

void frame_draw(struct frame *frame, struct screen *screen, struct sample *sample);

#endif
