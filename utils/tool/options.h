/* Command lines. One table gives both the parser and --help; -h and --version come with it. */
#ifndef VB_UTILS_TOOL_OPTIONS_H
#define VB_UTILS_TOOL_OPTIONS_H

#include <getopt.h>

#include "utils/tool/tool.h"

struct tool_option {
	/* Either may be 0. */
	char letter;
	const char *name;
	/* What --help calls its value; NULL if it takes none. */
	const char *argument;
	const char *help;
	/* If not NULL, the value may be left out, and is then this. It must follow a '='. */
	const char *implied;

	/* Where the value goes. Fill these with one of the macros below. */
	bool *flag;
	const char **text;
	const char *const *choices;
	void *number;
	size_t size;
	long long min, max;
	bool (*call)(void *data, const char *value);
	void *data;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): these are parts of an initializer */
#define TOOL_FLAG(variable) .flag = &(variable)
#define TOOL_TEXT(variable) .text = &(variable)
/* NOLINTEND(bugprone-macro-parentheses) */
/* The variable gets the name of the choice that matches: see vb_word_choice(). */
#define TOOL_CHOICE(variable, list) .text = &(variable), .choices = (list)
/* Calls the function each time that the option is given. It complains of a bad value. */
#define TOOL_CALL(function, argument) .call = (function), .data = (argument)
/* For an integer of 1, 2 or 4 bytes. */
#define TOOL_NUMBER(variable, least, most)                                                         \
	.number = &(variable), .size = sizeof(variable), .min = (least), .max = (most)

struct tool_command {
	/* What --help prints before and after the options. The second may be NULL. */
	const char *usage, *notes;
	/* Ends with an entry that has no help. May be NULL. */
	const struct tool_option *options;
	/* If not NULL, only the options with these letters exist. */
	const char *letters;
	/* Options end at the first operand. */
	bool in_order;
};

enum tool_parsed {
	TOOL_PARSED,
	TOOL_BAD_OPTION,
	TOOL_BAD_VALUE
};

/* Leaves the operands at argv[optind]. Complains of a mistake; exits after --help or --version. */
enum tool_parsed tool_parse_options(const struct tool_command *command, int argc, char **argv);

/* The same for a command with at most `operands`. Was it all valid? */
bool tool_parse_command(const struct tool_command *command, int operands, int argc, char **argv);

void tool_print_help(const struct tool_command *command);

#endif
