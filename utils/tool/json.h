/* Writes one indented JSON value to stdout. `key` is NULL in an array, and at the top. */
#ifndef VB_UTILS_TOOL_JSON_H
#define VB_UTILS_TOOL_JSON_H

#include <stdbool.h>
#include <stdint.h>

struct json {
	int depth;
	/* The innermost object or array has a member already. */
	bool started;
};

/* `bracket` is { or [ to open, and } or ] to close. */
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);

/* NULL gives null. A byte that is not part of valid UTF-8 becomes U+FFFD. */
void json_string(struct json *json, const char *key, const char *text);
void json_number(struct json *json, const char *key, uint64_t number);
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);

#endif
