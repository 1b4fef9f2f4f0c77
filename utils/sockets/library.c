#include "utils/sockets/library.h"

#include <dlfcn.h>
#include <pthread.h>

#include "common/words.h"

struct library library;

static bool wanted, loaded;

/* Read at load, since servers overwrite their environment to show a title. */
__attribute__((constructor)) static void read_variable(void)
{
	wanted = true;
	vb_word_boolean("", vb_word_of_variable("VERBENA_SOCKETS"), &wanted, NULL);
}

bool library_wanted(void)
{
	return wanted;
}

#define FIND(name) &&(library.name = dlsym(handle, #name))

static void load(void)
{
	void *handle = dlopen("librdmacm.so.1", RTLD_NOW | RTLD_LOCAL);

	loaded = handle LIBRARY_FUNCTIONS(FIND);
	/* The program must not find our message there. */
	if (!loaded)
		dlerror();
}

bool library_load(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load);
	return loaded;
}
