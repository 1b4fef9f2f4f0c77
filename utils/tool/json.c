#include "utils/tool/json.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/escape.h"

static void begin_value(struct json *json, const char *key)
{
	if (json->depth)
		printf("%s\n%*s", json->started ? "," : "", 2 * json->depth, "");
	json->started = true;
	if (key) {
		vb_escape_json(stdout, key);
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
		vb_escape_json(stdout, text);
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
