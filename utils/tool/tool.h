/* What every command-line tool shares. Nothing here needs libibverbs. */
#ifndef VB_UTILS_TOOL_H
#define VB_UTILS_TOOL_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/compiler.h"

/* Prints "TOOL: message" on stderr. Returns false, so that a check can end with it. */
bool tool_complain(const char *format, ...) VB_PRINTF(1, 2);

void tool_print_version(void);
void tool_suggest_help(void);

/* Flushes stdout. Returns `status`, or 1 in place of 0 if the output could not be written. */
int tool_finish(int status);

/* Whether stdout is a terminal, and its user takes colours. */
bool tool_may_colour(void);

/* Like asprintf(), but these exit when memory runs out. */
char *tool_format(const char *format, ...) VB_PRINTF(1, 2);
char *tool_vformat(const char *format, va_list args) VB_PRINTF(1, 0);
/* Adds to a text that came from one of these, or is NULL. */
void tool_append(char **text, const char *format, ...) VB_PRINTF(2, 3);

/* Reads the value of `option`, decimal or 0x hexadecimal, or complains with what is allowed. */
bool tool_parse_number(const char *option, const char *text, long long min, long long max,
		       long long *value);

/* The same, into a variable of any integer type that holds the range. */
#define tool_parse(option, text, min, max, variable)                                               \
	({                                                                                         \
		long long parsed_;                                                                 \
		bool valid_ = tool_parse_number(option, text, min, max, &parsed_);                 \
		if (valid_)                                                                        \
			*(variable) = parsed_;                                                     \
		valid_;                                                                            \
	})

/* The same for a time, in nanoseconds. A bare number counts `unit`s. */
bool tool_parse_duration(const char *option, const char *text, uint64_t unit, uint64_t min,
			 uint64_t max, uint64_t *value);

#endif
