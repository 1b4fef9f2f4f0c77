#include "boot/say.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <syslog.h>

#include "utils/tool/tool.h"

bool boot_use_syslog;

static VB_PRINTF(2, 0) void report(int priority, const char *format, va_list args)
{
	char text[BUFSIZ];

	vsnprintf(text, sizeof(text), format, args);
	for (char *each = text; *each; each++) {
		if (iscntrl((unsigned char)*each))
			*each = '?';
	}
	if (boot_use_syslog) {
		syslog(LOG_DAEMON | priority, "%s", text);
	} else if (priority == LOG_INFO) {
		puts(text);
		fflush(stdout);
	} else {
		tool_complain("%s", text);
	}
}

bool boot_say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	report(LOG_INFO, format, args);
	va_end(args);
	return true;
}

bool boot_complain(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	report(LOG_WARNING, format, args);
	va_end(args);
	return false;
}
