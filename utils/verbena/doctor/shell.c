#include "utils/verbena/doctor/shell.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct shell_word shell_word(const char *name)
{
	size_t length = strnlen(name, PATH_MAX);
	bool plain = length, quotable = true;
	struct shell_word word;
	char *next = word.text;

	for (size_t i = 0; i < length; i++) {
		plain &= isalnum((unsigned char)name[i]) || strchr("/._-:,+@%", name[i]);
		quotable &= isprint((unsigned char)name[i]) && name[i] != '\'';
	}
	if (quotable) {
		sprintf(next, plain ? "%.*s" : "'%.*s'", (int)length, name);
		return word;
	}
	/* POSIX's $'...' keeps control characters off the terminal. */
	next = stpcpy(next, "$'");
	for (size_t i = 0; i < length; i++) {
		unsigned char byte = name[i];

		if (isprint(byte) && byte != '\'' && byte != '\\')
			*next++ = name[i];
		else
			next += sprintf(next, "\\%03o", byte);
	}
	stpcpy(next, "'");
	return word;
}

const char *shell_sudo(void)
{
	return geteuid() ? "sudo " : "";
}
