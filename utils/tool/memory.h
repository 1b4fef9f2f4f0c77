/* Memory for a tool that has no better answer to running out of it than to say so and exit. */
#ifndef VB_UTILS_TOOL_MEMORY_H
#define VB_UTILS_TOOL_MEMORY_H

#include <stddef.h>

/* For a tool whose status 1, the default, is an answer and not a failure. */
void tool_set_status_without_memory(int status);
_Noreturn void tool_exit_without_memory(void);

/* Like calloc(). */
void *tool_allocate(size_t count, size_t size);

/* Adds a zeroed element to an array that starts as NULL, counts it, and gives its address. */
#define tool_push(array, count)                                                                    \
	((array) = tool_grow(array, count, sizeof(*(array))), &(array)[(count)++])
void *tool_grow(void *array, size_t count, size_t size);

#endif
