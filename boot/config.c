#include "boot/config.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "boot/say.h"
#include "common/words.h"
#include "utils/tool/tool.h"

#define SPACES " \t\r\n\v\f"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define DEFAULT_DESCRIPTION "%h %d"
#define DEFAULT_LAYERS (1U << BOOT_IPOIB | 1U << BOOT_ISER | 1U << BOOT_NFS | 1U << BOOT_NFS_SERVER)

enum {
	NAMES_AUTO = BOOT_SCHEMES
};

enum {
	LAYERS_AUTO = BOOT_LAYERS,
	LAYERS_NONE
};

enum setting {
	NAMES,
	LAYERS,
	DESCRIPTION
};

static const char *const settings[] = {
	[NAMES] = "names|name|naming",
	[LAYERS] = "layers|layer",
	[DESCRIPTION] = "description|node description|node_desc",
	NULL,
};

static const char *const schemes[] = {
	[BOOT_BY_ONBOARD] = "onboard|name_onboard",
	[BOOT_BY_SLOT] = "slot|hotplug",
	[BOOT_BY_PCI] = "pci|name_pci|path|pci path",
	[BOOT_BY_GUID] = "guid|name_guid",
	[BOOT_BY_KERNEL] = "kernel|name_kernel|none|off",
	[NAMES_AUTO] = "auto|default",
	NULL,
};

static const char *const layers[] = {
	[BOOT_IPOIB] = "ipoib|ib_ipoib",
	[BOOT_SRP] = "srp|ib_srp|srp initiator",
	[BOOT_SRP_TARGET] = "srp-target|ib_srpt|srpt",
	[BOOT_ISER] = "iser|ib_iser|iser initiator",
	[BOOT_ISER_TARGET] = "iser-target|ib_isert|isert",
	[BOOT_RDS] = "rds|rds_rdma",
	[BOOT_NFS] = "nfs|xprtrdma|rpcrdma|nfs over rdma|nfs-rdma|nfs client",
	[BOOT_NFS_SERVER] = "nfs-server|svcrdma|nfsd",
	[BOOT_NVME] = "nvme|nvme_rdma|nvme-of|nvme initiator|nvme host",
	[BOOT_NVME_TARGET] = "nvme-target|nvmet_rdma|nvmet|nvme-of target",
	[LAYERS_AUTO] = "auto|default",
	[LAYERS_NONE] = "none|off",
	NULL,
};

struct reader {
	struct boot_config *config;
	const char *path;
	unsigned int line;
	/* The layers that lines have named, and whether one said "auto". */
	unsigned int layers;
	bool default_layers;
	bool good;
};

#define refuse(reader, format, ...)                                                                \
	((reader)->good =                                                                          \
		 boot_complain("%s:%u: " format, (reader)->path, (reader)->line, ##__VA_ARGS__))

/* For "%.*s". */
#define NAME(choice) vb_word_name(choice).length, (choice)

/* In place. */
static char *trim(char *text)
{
	struct vb_span word = vb_span_trimmed(text, strlen(text));

	text += word.start - text;
	text[word.length] = '\0';
	return text;
}

/* Its place in `words`, or -1. */
static int find(const char *const *words, const char *text)
{
	int index = -1;

	vb_word_choice("", vb_word(text), words, &index, NULL);
	return index;
}

static void refuse_word(struct reader *reader, const char *kind, const char *text,
			const char *const *words)
{
	refuse(reader, "unknown %s '%.80s'; choose from %s", kind, text,
	       vb_words_listed(words).text);
}

/*
 * Commas divide a list, and so do spaces unless the whole item is one name, like "srp target".
 * `take` gets a negative number for an unknown word.
 */
static void read_list(struct reader *reader, char *list, const char *kind, const char *const *words,
		      void (*take)(struct reader *, int))
{
	for (char *item; (item = strsep(&list, ",;"));) {
		int found = find(words, item);

		if (found >= 0) {
			take(reader, found);
			continue;
		}
		for (char *word; (word = strsep(&item, SPACES));) {
			if (!word[strspn(word, "\"'")])
				continue;
			found = find(words, word);
			if (found < 0)
				refuse_word(reader, kind, word, words);
			take(reader, found);
		}
	}
}

static void add_scheme(struct boot_config *config, enum boot_scheme scheme)
{
	for (int i = 0; i < config->scheme_count; i++) {
		if (config->schemes[i] == scheme)
			return;
	}
	config->schemes[config->scheme_count++] = scheme;
}

static void add_default_schemes(struct boot_config *config)
{
	add_scheme(config, BOOT_BY_ONBOARD);
	add_scheme(config, BOOT_BY_PCI);
}

static void take_scheme(struct reader *reader, int word)
{
	if (word == NAMES_AUTO) {
		add_default_schemes(reader->config);
	} else {
		/* A misspelt scheme must not pass its devices on to the next. */
		add_scheme(reader->config, word < 0 ? BOOT_BY_KERNEL : word);
		reader->config->names_chosen = true;
	}
}

static void read_names(struct reader *reader, char *value)
{
	reader->config->scheme_count = 0;
	read_list(reader, value, "naming scheme", schemes, take_scheme);
	if (!reader->config->scheme_count)
		take_scheme(reader, BOOT_BY_KERNEL);
}

static void take_layer(struct reader *reader, int word)
{
	if (word < 0)
		return;
	if (word == LAYERS_AUTO)
		reader->default_layers = true;
	else
		reader->config->layers_chosen = true;
	if (word < BOOT_LAYERS)
		reader->layers |= 1U << word;
}

static void read_layers(struct reader *reader, char *value)
{
	if (!*value)
		take_layer(reader, LAYERS_NONE);
	read_list(reader, value, "layer", layers, take_layer);
	if (reader->config->layers_chosen)
		reader->config->layers =
			reader->layers | (reader->default_layers ? DEFAULT_LAYERS : 0);
}

static bool is_quote(char letter)
{
	return letter == '"' || letter == '\'';
}

static bool check_description(struct reader *reader, const char *text)
{
	if (strlen(text) > BOOT_DESCRIPTION_MAX)
		return refuse(reader, "the description has %zu bytes; at most %d fit", strlen(text),
			      BOOT_DESCRIPTION_MAX);
	for (; *text; text++) {
		if (iscntrl((unsigned char)*text))
			return refuse(reader, "the description has a control character");
		if (*text == '%' && (!*++text || !strchr("hHdD%", *text)))
			return refuse(reader,
				      "unknown field '%%%.1s'; choose from %%h, %%d or %%%%", text);
	}
	return true;
}

static void read_description(struct reader *reader, char *value)
{
	size_t length = strlen(value);

	if (vb_word_matches(vb_word(value), "auto|default"))
		return;
	if (vb_word_matches(vb_word(value), "none|off")) {
		*value = '\0';
	} else if (is_quote(*value)) {
		if (length < 2 || value[length - 1] != *value) {
			refuse(reader, "the description %.80s does not end with its quote", value);
			return;
		}
		value[length - 1] = '\0';
		value++;
	}
	if (!check_description(reader, value))
		return;
	reader->config->description_chosen = true;
	snprintf(reader->config->description, sizeof(reader->config->description), "%s", value);
}

/* A comment starts at any # outside quotes; in a description, only after a space. */
static char *without_comment(char *value, bool is_text)
{
	char *from = value + strspn(value, SPACES);

	if (is_quote(*from))
		from = strchr(from + 1, *from) ?: from;
	for (; (from = strchr(from, '#')); from++) {
		if (!is_text || from == value || strchr(SPACES "\"'", from[-1])) {
			*from = '\0';
			break;
		}
	}
	return trim(value);
}

static void read_line(struct reader *reader, char *line)
{
	const struct boot_config *config = reader->config;
	char *value, *key;
	int setting;

	/* What is pasted from a web page has these. */
	for (char *gap = line; (gap = strstr(gap, NO_BREAK_SPACE));) {
		*gap++ = ' ';
		memmove(gap, gap + 1, strlen(gap));
	}
	value = trim(line);
	if (!*value || *value == '#' || *value == ';')
		return;
	if (!strpbrk(value, "=:")) {
		refuse(reader,
		       "'%.80s' is not SETTING = VALUE; the settings are names, layers and "
		       "description",
		       value);
		return;
	}
	key = trim(strsep(&value, "=:"));
	setting = find(settings, key);
	if (setting < 0) {
		refuse_word(reader, "setting", key, settings);
		return;
	}
	value = without_comment(value, setting == DESCRIPTION);
	if (setting == LAYERS)
		read_layers(reader, value);
	else if (setting == NAMES ? config->names_chosen : config->description_chosen)
		refuse(reader, "'%.*s' is set twice; the first stays", NAME(settings[setting]));
	else if (setting == NAMES)
		read_names(reader, value);
	else
		read_description(reader, value);
}

static void read_lines(struct reader *reader, FILE *file)
{
	char *line = NULL;
	size_t size = 0;
	ssize_t length;

	while ((length = getline(&line, &size, file)) > 0) {
		char *rest = line;

		if (memchr(line, '\0', length)) {
			reader->line++;
			refuse(reader, "this is not UTF-8 text; the rest of the file is ignored");
			break;
		}
		if (!strncmp(rest, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
			rest += strlen(BYTE_ORDER_MARK);
		/* A carriage return ends a line too, alone or before a line feed. */
		do {
			reader->line++;
			read_line(reader, strsep(&rest, "\r"));
		} while (rest && rest[strspn(rest, "\r\n")]);
	}
	if (ferror(file))
		reader->good = boot_complain("cannot read %s: %m", reader->path);
	free(line);
}

/* A relative VB_BOOT_CONFIG starts at this program's directory, so that a prefix can move. */
static char *installed_path(void)
{
	char *program = VB_BOOT_CONFIG[0] == '/' ? NULL : realpath("/proc/self/exe", NULL);
	const char *rest = VB_BOOT_CONFIG;
	char *path, *slash;

	if (!program)
		return tool_format("%s", rest);
	*strrchr(program, '/') = '\0';
	for (; !strncmp(rest, "../", 3) && (slash = strrchr(program, '/')); rest += 3)
		*slash = '\0';
	/* The prefix /usr has no etc of its own. */
	if (!strcmp(program, "/usr") && !strncmp(rest, "etc/", 4))
		*program = '\0';
	path = tool_format("%s/%s", program, rest);
	free(program);
	return path;
}

bool boot_config_read(const char *path, struct boot_config *config)
{
	char *installed = path ? NULL : installed_path();
	struct reader reader = { .config = config, .path = path ?: installed, .good = true };
	FILE *file = fopen(reader.path, "re");

	*config = (struct boot_config){ .layers = DEFAULT_LAYERS,
					.description = DEFAULT_DESCRIPTION };
	add_default_schemes(config);
	if (file) {
		read_lines(&reader, file);
		fclose(file);
	} else if (path || errno != ENOENT) {
		reader.good = boot_complain("cannot open %s: %m", reader.path);
	}
	free(installed);
	return reader.good;
}

void boot_config_print(const struct boot_config *config)
{
	const char *joint = "";

	printf("names = %s", config->names_chosen ? "" : "auto # ");
	for (int i = 0; i < config->scheme_count; i++)
		printf("%s%.*s", i ? ", " : "", NAME(schemes[config->schemes[i]]));
	printf("\nlayers = %s", !config->layers_chosen ? "auto # " : config->layers ? "" : "none");
	for (int i = 0; i < BOOT_LAYERS; i++) {
		if (config->layers & 1U << i) {
			printf("%s%.*s", joint, NAME(layers[i]));
			joint = ", ";
		}
	}
	printf("\ndescription = %s", config->description_chosen ? "" : "auto # ");
	if (!*config->description)
		puts("none");
	else
		printf(strchr(config->description, '"') ? "'%s'\n" : "\"%s\"\n",
		       config->description);
}
