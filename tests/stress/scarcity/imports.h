/*
 * Rewrites the slots through which Verbena's libraries call libc. So the libraries are the ones
 * that ship, every thread of theirs is covered, and no call of the test's or of libc's own is
 * touched.
 */
#ifndef VB_TESTS_SCARCITY_IMPORTS_H
#define VB_TESTS_SCARCITY_IMPORTS_H

#include <stdbool.h>
#include <stdint.h>

#include "calls.h"

/* Where a call comes from: a library, and an offset in it. It means the same in every process. */
typedef uint32_t site_t;

/* Covers the libraries that are loaded, and those that they load. `listed` prints each slot. */
void imports_redirect(bool listed);
/* The libraries' calls of it that do not fail go to `stand_in` from now on. */
void imports_replace(enum function function, void *stand_in);
/* Whether the software device's provider has been loaded and rewritten. */
bool imports_cover_provider(void);

/* As addr2line takes it. The text lasts until the next call. */
const char *site_name(site_t site);

#endif
