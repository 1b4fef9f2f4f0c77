/* The parts of commands that the user is to paste. */
#ifndef VB_UTILS_VERBENA_DOCTOR_SHELL_H
#define VB_UTILS_VERBENA_DOCTOR_SHELL_H

#include <limits.h>

struct shell_word {
	/* Room for a path whose every byte is escaped. */
	char text[4 * PATH_MAX + 4];
};

/* Quotes a name if it needs that. Use `shell_word(...).text` within one expression. */
struct shell_word shell_word(const char *name);

/* "sudo ", or nothing for root. */
const char *shell_sudo(void);

#endif
