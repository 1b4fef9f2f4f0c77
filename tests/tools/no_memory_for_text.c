/* Preloaded, it leaves a program no memory for formatted text. */
#include <errno.h>
#include <stdarg.h>

#include "common/compiler.h"

int refuse(char **text, const char *format, va_list args) __asm__("vasprintf");
int refuse_fortified(char **text, int flag, const char *format,
		     va_list args) __asm__("__vasprintf_chk");

int refuse(char **text VB_UNUSED, const char *format VB_UNUSED, va_list args VB_UNUSED)
{
	errno = ENOMEM;
	return -1;
}

int refuse_fortified(char **text, int flag VB_UNUSED, const char *format, va_list args)
{
	return refuse(text, format, args);
}
