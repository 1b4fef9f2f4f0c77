/*
 * Files of the fabric that processes map. A store past such a file's end, or to a page for which
 * the disk has no room, is a SIGBUS. So their users reserve space first, and open them here.
 */
#ifndef VB_SOFT_LOCAL_MAPPED_FILE_H
#define VB_SOFT_LOCAL_MAPPED_FILE_H

/* For reading and writing; created if missing. -1 with errno. Needs the fabric joined. */
int local_mapped_file_open(const char *name);

#endif
