/* The terminal on stdin and stdout. It is as it was found whenever this process ends or stops. */
#ifndef VB_UTILS_VERBENA_TOP_TERMINAL_H
#define VB_UTILS_VERBENA_TOP_TERMINAL_H

#include <stdint.h>

#include "utils/verbena/top/screen.h"

/* What terminal_wait() gives besides characters. */
enum {
	/* The time has come, or the screen needs drawing again. */
	KEY_NONE = 256,
	KEY_HANG_UP,
	KEY_UP,
	KEY_DOWN,
	KEY_PAGE_UP,
	KEY_PAGE_DOWN,
	KEY_HOME,
	KEY_END,
};

bool terminal_is_usable(void);

/* False, with errno, if it cannot be had. */
bool terminal_open(void);
void terminal_close(void);

void terminal_measure(struct screen *screen);

/* `deadline` is by vb_now(). */
int terminal_wait(uint64_t deadline);

#endif
