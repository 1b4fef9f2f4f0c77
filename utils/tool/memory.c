#include "utils/tool/memory.h"

#include <stdlib.h>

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

void *tool_resize(void *array, size_t count, size_t size)
{
	return require(reallocarray(array, count ?: 1, size));
}
