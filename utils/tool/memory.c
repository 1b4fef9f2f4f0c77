#include "utils/tool/memory.h"

#include <stdlib.h>
#include <string.h>

#include "utils/tool/tool.h"

static int status_without_memory = EXIT_FAILURE;

void tool_set_status_without_memory(int status)
{
	status_without_memory = status;
}

void tool_exit_without_memory(void)
{
	tool_complain("out of memory");
	exit(status_without_memory);
}

static void *require(void *memory)
{
	if (!memory)
		tool_exit_without_memory();
	return memory;
}

void *tool_allocate(size_t count, size_t size)
{
	return require(calloc(count ?: 1, size));
}

void *tool_grow(void *array, size_t count, size_t size)
{
	/* The room is the count rounded up to a power of two. */
	char *grown =
		count & (count - 1) ? array : require(reallocarray(array, 2 * count ?: 1, size));

	memset(grown + count * size, 0, size);
	return grown;
}
