#include "utils/tool/options.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/words.h"

#define MAX_OPTIONS 32
/* getopt_long() gives this, plus its place in the table, for an option that has no letter. */
#define UNLETTERED 256

static const struct tool_option help = { 'h', "help", .help = "print this text" };
static const struct tool_option version = { 0, "version", .help = "print the version" };

struct table {
	const struct tool_option *options[MAX_OPTIONS];
	int count;
};

static struct table gather(const struct tool_command *command)
{
	struct table table = { 0 };

	for (const struct tool_option *each = command->options; each && each->help; each++) {
		assert(table.count < MAX_OPTIONS - 2);
		if (!command->letters || strchr(command->letters, each->letter))
			table.options[table.count++] = each;
	}
	table.options[table.count++] = &help;
	table.options[table.count++] = &version;
	return table;
}

/* As in "-p, --port=N". The caller frees it. */
static char *spell(const struct tool_option *option)
{
	const char *argument = option->argument ?: "";
	const char *joint = !option->argument ? "" : option->name ? "=" : " ";

	if (option->implied)
		return tool_format("    --%s[=%s]", option->name, argument);
	if (!option->name)
		return tool_format("-%c%s%s", option->letter, joint, argument);
	if (!option->letter)
		return tool_format("    --%s%s%s", option->name, joint, argument);
	return tool_format("-%c, --%s%s%s", option->letter, option->name, joint, argument);
}

void tool_print_help(const struct tool_command *command)
{
	struct table table = gather(command);
	char *spellings[MAX_OPTIONS];
	int width = 0;

	for (int i = 0; i < table.count; i++) {
		spellings[i] = spell(table.options[i]);
		width = vb_max(width, (int)strlen(spellings[i]));
	}
	printf("%s\nOptions:\n", command->usage);
	for (int i = 0; i < table.count; i++) {
		printf("  %-*s  %s\n", width, spellings[i], table.options[i]->help);
		free(spellings[i]);
	}
	if (command->notes)
		printf("\n%s", command->notes);
}

static bool take_number(const struct tool_option *option, const char *label, const char *text)
{
	long long value;

	if (!tool_parse_number(label, text, option->min, option->max, &value))
		return false;
	if (option->size == sizeof(uint8_t))
		*(uint8_t *)option->number = value;
	else if (option->size == sizeof(uint16_t))
		*(uint16_t *)option->number = value;
	else
		*(uint32_t *)option->number = value;
	return true;
}

static bool take_choice(const struct tool_option *option, const char *label, const char *text)
{
	struct vb_refusal why;
	struct vb_span name;
	int index;

	if (!vb_word_choice(label, vb_word(text), option->choices, &index, &why))
		return tool_complain("%s", why.text);
	name = vb_word_name(option->choices[index]);
	*option->text = option->choices[index];
	if (name.start[name.length])
		*option->text = tool_format("%.*s", name.length, name.start);
	return true;
}

static bool take(const struct tool_command *command, const struct tool_option *option)
{
	const char *value = optarg ?: option->implied;
	char label[64];

	if (option == &help || option == &version) {
		if (option == &help)
			tool_print_help(command);
		else
			tool_print_version();
		exit(tool_finish(0));
	}
	if (option->letter)
		snprintf(label, sizeof(label), "-%c", option->letter);
	else
		snprintf(label, sizeof(label), "--%s", option->name);
	if (option->call)
		return option->call(option->data, value);
	if (option->number)
		return take_number(option, label, value);
	if (option->choices)
		return take_choice(option, label, value);
	if (option->text)
		*option->text = value;
	else
		*option->flag = true;
	return true;
}

static int key(const struct table *table, int index)
{
	return (unsigned char)table->options[index]->letter ?: UNLETTERED + index;
}

/* Writes the table in getopt_long()'s two forms, into zeroed memory. */
static void translate(const struct table *table, char *letters, struct option *names)
{
	for (int i = 0; i < table->count; i++) {
		const struct tool_option *option = table->options[i];
		int argument = option->argument ? required_argument : no_argument;

		if (option->implied)
			argument = optional_argument;
		if (option->name)
			*names++ = (struct option){ option->name, argument, NULL, key(table, i) };
		if (option->letter)
			*letters++ = option->letter;
		if (option->letter && option->argument)
			*letters++ = ':';
	}
}

/* getopt takes the next word whatever it is, so `--fabric -- COMMAND` would create "--". */
static bool lacks_path(const struct tool_option *option, char **argv)
{
	bool file = !strcmp(option->argument ?: "", "FILE");

	if ((!file && strcmp(option->argument ?: "", "DIR") != 0) || !option->name || !optarg ||
	    optarg != argv[optind - 1] || strncmp(optarg, "--", 2) != 0)
		return false;
	tool_complain("--%s takes a %s, not '%s'", option->name, file ? "file" : "directory",
		      vb_word_shown(vb_word(optarg)).text);
	return true;
}

/* getopt_long(), but a long option's name may be in any case. */
static int next_option(int argc, char **argv, const char *letters, const struct option *names)
{
	int at = optind ?: 1;

	while (letters[0] != '+' && at < argc && (argv[at][0] != '-' || !argv[at][1]))
		at++;
	if (at < argc && !strncmp(argv[at], "--", 2)) {
		for (char *letter = argv[at]; *letter && *letter != '='; letter++)
			*letter = (char)tolower((unsigned char)*letter);
	}
	return getopt_long(argc, argv, letters, names, NULL);
}

enum tool_parsed tool_parse_options(const struct tool_command *command, int argc, char **argv)
{
	struct table table = gather(command);
	struct option names[MAX_OPTIONS + 1] = { 0 };
	char letters[2 * MAX_OPTIONS + 2] = "+";
	int found;

	translate(&table, letters + 1, names);
	while ((found = next_option(argc, argv, letters + !command->in_order, names)) != -1) {
		int index = 0;

		while (index < table.count && key(&table, index) != found)
			index++;
		if (index == table.count)
			return TOOL_BAD_OPTION;
		if (lacks_path(table.options[index], argv) || !take(command, table.options[index]))
			return TOOL_BAD_VALUE;
	}
	return TOOL_PARSED;
}

bool tool_parse_command(const struct tool_command *command, int operands, int argc, char **argv)
{
	return tool_parse_options(command, argc, argv) == TOOL_PARSED &&
	       (argc - optind <= operands ||
		tool_complain("unexpected argument '%s'", argv[optind + operands]));
}
