/*
 * A file that a client is sending. It can lie only under the current directory, and gets its name
 * only when it is whole. Functions that give an int give 0, or an error number and `why`.
 */
#ifndef VB_UTILS_RCOPY_DESTINATION_H
#define VB_UTILS_RCOPY_DESTINATION_H

#include <limits.h>
#include <stddef.h>
#include <sys/types.h>

struct destination {
	int directory, file;
	char name[NAME_MAX + 1];
	/* The file's name until then; empty while it has none. */
	char draft[32];
	const char *why;
};

/* Call destination_close() whether or not this succeeds. */
int destination_open(struct destination *destination, const char *path, mode_t mode);
int destination_append(struct destination *destination, const char *data, size_t size);

/* Puts the file on the disk, and in the place of any that had its name. */
int destination_publish(struct destination *destination);

/* Discards the file, unless it was published. */
void destination_close(struct destination *destination);

#endif
