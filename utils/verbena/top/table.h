/* Lays out a view's rows in the width that there is. */
#ifndef VB_UTILS_VERBENA_TOP_TABLE_H
#define VB_UTILS_VERBENA_TOP_TABLE_H

#include "utils/verbena/top/sample.h"
#include "utils/verbena/top/screen.h"

/* A heading, and `count` rows from `first`. */
void table_draw(struct screen *screen, const struct sample *sample, enum view view, size_t first,
		size_t count);

#endif
