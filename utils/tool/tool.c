#include "utils/tool/tool.h"

#include <errno.h>
#include <locale.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/escape.h"
#include "common/words.h"
#include "utils/tool/memory.h"

/* Complaints quote what was typed. The tools otherwise keep the C locale. */
static void print_complaint(const char *text)
{
	locale_t users = newlocale(LC_CTYPE_MASK, "", NULL), before = uselocale(users);
	char line[4096];

	vb_escape_line(line, sizeof(line), text, SIZE_MAX);
	fprintf(stderr, "%s: %s\n", program_invocation_short_name, line);
	uselocale(before);
	if (users)
		freelocale(users);
}

bool tool_complain(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	/* Keeps the order where both go to one file. */
	fflush(stdout);
	print_complaint(text ?: "out of memory");
	free(text);
	return false;
}

void tool_print_version(void)
{
	printf("%s (Verbena) %s\n", program_invocation_short_name, VERBENA_VERSION);
}

void tool_suggest_help(void)
{
	fprintf(stderr, "Try '%s --help'.\n", program_invocation_short_name);
}

int tool_finish(int status)
{
	if (fflush(stdout) == 0 && !ferror(stdout))
		return status;
	tool_complain("cannot write to standard output");
	return status ? status : EXIT_FAILURE;
}

bool tool_may_colour(void)
{
	return isatty(STDOUT_FILENO) && !*(getenv("NO_COLOR") ?: "") &&
	       strcmp(getenv("TERM") ?: "dumb", "dumb");
}

char *tool_vformat(const char *format, va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		tool_exit_without_memory();
	return text;
}

char *tool_format(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = tool_vformat(format, args);
	va_end(args);
	return text;
}

void tool_append(char **text, const char *format, ...)
{
	char *before = *text, *more;
	va_list args;

	va_start(args, format);
	more = tool_vformat(format, args);
	va_end(args);
	*text = tool_format("%s%s", before ?: "", more);
	free(more);
	free(before);
}

bool tool_parse_number(const char *option, const char *text, long long min, long long max,
		       long long *value)
{
	struct vb_refusal why;

	return vb_word_integer(option, vb_word(text), min, max, value, &why) ||
	       tool_complain("%s", why.text);
}

bool tool_parse_duration(const char *option, const char *text, uint64_t unit, uint64_t min,
			 uint64_t max, uint64_t *value)
{
	struct vb_refusal why;

	return vb_word_duration(option, vb_word(text), unit, min, max, value, &why) ||
	       tool_complain("%s", why.text);
}
