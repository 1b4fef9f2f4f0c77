#include "common/escape.h"

#include <langinfo.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <wchar.h>

/* Above Unicode's last code. */
#define MALFORMED 0x110000U

struct character {
	uint32_t code;
	size_t length;
};

/* RFC 3629, section 3. A malformed character is one byte long. */
static struct character decode(const char *text)
{
	static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const struct character malformed = { MALFORMED, 1 };
	const unsigned char *bytes = (const unsigned char *)text;
	size_t length = *bytes >= 0xf0 ? 4 : *bytes >= 0xe0 ? 3 : 2;
	uint32_t code = *bytes & (0x7fU >> length);

	if (*bytes < 0x80)
		return (struct character){ *bytes, 1 };
	if (*bytes < 0xc0 || *bytes >= 0xf8)
		return malformed;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return malformed;
		code = code << 6 | (bytes[i] & 0x3fU);
	}
	if (code < least[length] || code >= MALFORMED || (code >= 0xd800 && code <= 0xdfff))
		return malformed;
	return (struct character){ code, length };
}

/* Terminals act on the second range too: U+009B is ESC [. */
static bool is_control(uint32_t code)
{
	return code < ' ' || (code >= 0x7f && code <= 0x9f);
}

void vb_escape_json(FILE *stream, const char *text)
{
	fputc('"', stream);
	for (struct character next; *text; text += next.length) {
		next = decode(text);
		if (next.code == MALFORMED)
			fputs("\\ufffd", stream);
		else if (next.code == '"' || next.code == '\\')
			fprintf(stream, "\\%c", *text);
		else if (is_control(next.code))
			fprintf(stream, "\\u%04x", next.code);
		else
			fwrite(text, 1, next.length, stream);
	}
	fputc('"', stream);
}

void vb_escape_prometheus(FILE *stream, const char *text)
{
	fputc('"', stream);
	for (struct character next; *text; text += next.length) {
		next = decode(text);
		if (next.code == '\n') {
			fputs("\\n", stream);
		} else if (next.code == '"' || next.code == '\\') {
			fprintf(stream, "\\%c", *text);
		} else if (next.code == MALFORMED || is_control(next.code)) {
			for (size_t i = 0; i < next.length; i++)
				fprintf(stream, "\\\\x%02x", (unsigned char)text[i]);
		} else {
			fwrite(text, 1, next.length, stream);
		}
	}
	fputc('"', stream);
}

/* One character as a terminal gets it. */
struct glyph {
	char text[4 * sizeof("\\xNN")];
	size_t columns;
};

/* Marks that reverse the direction of text are among those without width. */
static int width_of(uint32_t code)
{
	if (code == MALFORMED || is_control(code))
		return 0;
	if (code < 0x80)
		return 1;
	return strcmp(nl_langinfo(CODESET), "UTF-8") ? 0 : wcwidth((wchar_t)code);
}

static struct glyph take_glyph(const char **text)
{
	struct character next = decode(*text);
	int width = width_of(next.code);
	struct glyph glyph = { .columns = width > 0 ? (size_t)width : 4 * next.length };

	if (width > 0)
		memcpy(glyph.text, *text, next.length);
	for (size_t i = 0; width <= 0 && i < next.length; i++)
		snprintf(glyph.text + 4 * i, sizeof("\\xNN"), "\\x%02x", (unsigned char)(*text)[i]);
	*text += next.length;
	return glyph;
}

size_t vb_escape_line(char *line, size_t size, const char *text, size_t columns)
{
	size_t used = 0, taken = 0;

	while (*text) {
		struct glyph glyph = take_glyph(&text);
		size_t length = strlen(glyph.text);

		if (used + length >= size || taken + glyph.columns > columns)
			break;
		memcpy(line + used, glyph.text, length);
		used += length;
		taken += glyph.columns;
	}
	line[used] = '\0';
	return taken;
}

void vb_escape_terminal(FILE *stream, const char *text)
{
	while (*text) {
		struct glyph glyph = take_glyph(&text);

		fputs(glyph.text, stream);
	}
}
