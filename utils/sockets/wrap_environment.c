/*
 * The RDMA libraries read their settings at the first connection. By then a server may have
 * emptied its environment, as nginx does in its workers, so those of the start stand in.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "utils/preload/wrap.h"

#define PREFIX "VERBENA_"

struct setting {
	struct setting *next;
	char text[];
};

static struct setting *settings;

__attribute__((constructor)) static void keep_settings(void)
{
	if (getauxval(AT_SECURE))
		return;
	for (char **entry = environ; entry && *entry; entry++) {
		size_t size = strlen(*entry) + 1;
		struct setting *setting;

		if (strncmp(*entry, PREFIX, strlen(PREFIX)) ||
		    !(setting = malloc(sizeof(*setting) + size)))
			continue;
		memcpy(setting->text, *entry, size);
		setting->next = settings;
		settings = setting;
	}
}

WRAP(char *, secure_getenv, const char *name)
{
	char *value = NEXT(secure_getenv)(name);
	size_t length = strlen(name);

	for (struct setting *setting = settings; setting && !value; setting = setting->next)
		if (!strncmp(setting->text, name, length) && setting->text[length] == '=')
			value = setting->text + length + 1;
	return value;
}
