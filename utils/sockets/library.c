#include "utils/sockets/library.h"

#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>

#include "common/words.h"
#include "utils/preload/wrap.h"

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

long kernel_call(long number, const long arguments[static 6])
{
	static void *_Atomic next;
	long (*call)(long, ...) = atomic_load_explicit(&next, memory_order_relaxed)
					  ?: wrap_find(&next, "syscall", NULL);

	return call(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
		    arguments[5]);
}

short kernel_events(int fd, short events)
{
	struct pollfd asked = { fd, events, 0 };
	struct timespec now = { 0, 0 };

	KERNEL(ppoll, (long)&asked, 1, (long)&now);
	return asked.revents;
}

int kernel_option(int fd, int name)
{
	int value = -1;
	socklen_t size = sizeof(value);

	getsockopt(fd, SOL_SOCKET, name, &value, &size);
	return value;
}

void kernel_set_option(int fd, int name, int value)
{
	KERNEL(setsockopt, fd, SOL_SOCKET, name, (long)&value, sizeof(value));
}
