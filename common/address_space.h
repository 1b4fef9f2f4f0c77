/* Questions about the calling process's own mappings. */
#ifndef VB_COMMON_ADDRESS_SPACE_H
#define VB_COMMON_ADDRESS_SPACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum vb_range_fault {
	VB_RANGE_OK,
	VB_RANGE_UNMAPPED,
	VB_RANGE_UNREADABLE,
	VB_RANGE_UNWRITABLE,
	VB_RANGE_UNBACKED,
};

/*
 * Is every byte of the range mapped readable, and writable too if `write`? If not, `*where` gets
 * the first address that is not. The range must not wrap. Touches no page, and keeps errno.
 *
 * Without /proc or a free descriptor, only holes are found. A page past the end of a mapped file
 * counts as mapped.
 */
enum vb_range_fault vb_range_check(uintptr_t start, size_t length, bool write, uintptr_t *where);

/*
 * The same, but it brings the pages in, and so also finds those that nothing backs. The range may
 * wrap. Before Linux 5.14 it only checks.
 */
enum vb_range_fault vb_range_populate(uintptr_t start, size_t length, bool write, uintptr_t *where);

/* Only looks for holes, with one system call. Keeps errno. */
bool vb_range_is_mapped(uintptr_t start, size_t length);

/* Completes a sentence that starts with the address. */
const char *vb_range_fault_text(enum vb_range_fault fault);

#endif
