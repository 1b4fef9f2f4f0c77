#include "utils/verbena/status/json.h"

#include <inttypes.h>
#include <stdio.h>

/* The length of the character at `text`, or 0 if it is not well formed (RFC 3629, section 3). */
static int character_length(const unsigned char *text)
{
	static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	int length = *text >= 0xf0 ? 4 : *text >= 0xe0 ? 3 : 2;
	uint32_t code = *text & (0x7fU >> length);

	if (*text < 0x80)
		return 1;
	if (*text < 0xc0 || *text >= 0xf8)
		return 0;
	for (int i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3fU);
	}
	if (code < least[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	return length;
}

static void quote(const char *text)
{
	const unsigned char *next = (const unsigned char *)text;

	putchar('"');
	while (*next) {
		int length = character_length(next);

		if (!length)
			fputs("\\ufffd", stdout);
		else if (*next == '"' || *next == '\\')
			printf("\\%c", *next);
		else if (*next < ' ' || *next == 0x7f)
			printf("\\u%04x", *next);
		else
			fwrite(next, 1, (size_t)length, stdout);
		next += length ?: 1;
	}
	putchar('"');
}

static void begin_value(struct json *json, const char *key)
{
	if (json->depth)
		printf("%s\n%*s", json->started ? "," : "", 2 * json->depth, "");
	json->started = true;
	if (key) {
		quote(key);
		fputs(": ", stdout);
	}
}

void json_open(struct json *json, const char *key, char bracket)
{
	begin_value(json, key);
	putchar(bracket);
	json->depth++;
	json->started = false;
}

void json_close(struct json *json, char bracket)
{
	json->depth--;
	if (json->started)
		printf("\n%*s", 2 * json->depth, "");
	json->started = true;
	printf("%c%s", bracket, json->depth ? "" : "\n");
}

void json_string(struct json *json, const char *key, const char *text)
{
	begin_value(json, key);
	if (text)
		quote(text);
	else
		fputs("null", stdout);
}

void json_number(struct json *json, const char *key, uint64_t number)
{
	begin_value(json, key);
	printf("%" PRIu64, number);
}

void json_bool(struct json *json, const char *key, bool value)
{
	begin_value(json, key);
	fputs(value ? "true" : "false", stdout);
}

void json_null(struct json *json, const char *key)
{
	json_string(json, key, NULL);
}
