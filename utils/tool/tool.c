#include "utils/tool/tool.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/words.h"

bool tool_complain(const char *format, ...)
{
	va_list args;

	/* Keeps the order where both go to one file. */
	fflush(stdout);
	flockfile(stderr);
	fprintf(stderr, "%s: ", program_invocation_short_name);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	funlockfile(stderr);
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

char *tool_format(const char *format, ...)
{
	va_list args;
	char *text;
	int length;

	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	if (length < 0) {
		tool_complain("out of memory");
		exit(EXIT_FAILURE);
	}
	return text;
}

bool tool_parse_number(const char *option, const char *text, long long min, long long max,
		       long long *value)
{
	struct vb_refusal why;

	return vb_word_integer(option, vb_word(text), min, max, value, &why) ||
	       tool_complain("%s", why.text);
}
