/* What the libraries hold in this process, by which a leak shows. */
#ifndef VB_TESTS_SCARCITY_HOLDINGS_H
#define VB_TESTS_SCARCITY_HOLDINGS_H

#include "calls.h"
#include "imports.h"

struct holdings {
	long blocks, pages, descriptors, threads, files;
};

/* Before and after each call that reaches libc. */
void holdings_release(enum function function, const long *arguments);
void holdings_acquire(enum function function, const long *arguments, long result, site_t site);

/* Before any process is forked. */
void holdings_prepare(void);
/* From now on no process counts the blocks from the site of the newest that this one holds. */
void holdings_excuse_newest(void);

struct holdings holdings_now(void);
bool holdings_within(struct holdings holdings, struct holdings bound);
void holdings_print(const char *title, struct holdings holdings);
/* Where each block that is still held was allocated. */
void holdings_print_blocks(void);

#endif
