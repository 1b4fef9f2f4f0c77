#include "utils/tool/memory.h"

#include <stdlib.h>

#include "utils/tool/tool.h"

void tool_exit_without_memory(void)
{
	tool_complain("out of memory");
	exit(EXIT_FAILURE);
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
