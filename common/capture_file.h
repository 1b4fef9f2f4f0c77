/*
 * A pcap file of Ethernet frames that any number of processes add to.
 *
 * Writers take turns under a lock. Two fields of the header, which readers ignore, say where the
 * last whole record ends and whether the capture has been stopped. So whoever comes next removes
 * what a killed writer left, and a full disk ends the capture for all at one point.
 */
#ifndef VB_COMMON_CAPTURE_FILE_H
#define VB_COMMON_CAPTURE_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Leads each frame, in host order. */
struct vb_capture_record {
	uint32_t seconds, nanoseconds;
	uint32_t stored, length;
};

/*
 * The file must be empty or one of these captures. With `afresh` it may be any tool's capture, and
 * is emptied unless some process is writing to it. Returns 0 or an errno.
 */
int vb_capture_open(const char *path, bool afresh, int *fd);

/*
 * Adds all of these records or none. EAGAIN if another writer keeps the lock for `patience`
 * nanoseconds; any other errno lasts. A process's threads must take turns by other means.
 */
int vb_capture_append(int fd, const void *records, size_t length, uint64_t patience);

/* The errno with which some writer has stopped the capture, or 0. */
int vb_capture_stopped(int fd);

/* What an errno of these means. */
const char *vb_capture_trouble(int error);

/* Writers can leave each other marks, which end with their process. */
void vb_capture_mark(int fd, uint64_t name, bool set);
bool vb_capture_is_marked(int fd, uint64_t name);

#endif
