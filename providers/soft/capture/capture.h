/*
 * VERBENA_PCAP: the devices' traffic, written to a file (docs/capture.md).
 *
 * The fast paths do not ask whether it is on. They make one call each through a pointer, which
 * costs what a direct call does, and a capture changes the pointer. All but capture_start() need
 * the engine's lock, keep errno, and do nothing where there is no file.
 */
#ifndef VB_SOFT_CAPTURE_H
#define VB_SOFT_CAPTURE_H

#include <stdbool.h>
#include <stddef.h>

#define CAPTURE_HIDDEN __attribute__((visibility("hidden")))

/* Once, before any device is used. A failure is reported, and leaves capturing off. */
void capture_start(void);

/* This process's file, or -1. */
extern int capture_fd CAPTURE_HIDDEN;

/* Takes over a descriptor that a peer sent, or -1. Returns it, or -1 if it adds nothing to ours. */
int capture_adopt(int fd);

/* syscall(), for moving data over RoCE's sockets and over iWARP's. */
extern long (*capture_udp_call)(long number, ...) CAPTURE_HIDDEN;
extern long (*capture_tcp_call)(long number, ...) CAPTURE_HIDDEN;

/* An iWARP connection is about to carry its first byte. */
void capture_tcp_begin(int fd, bool initiator);
/* This end has shut it for writing. */
void capture_tcp_shut(int fd);

#endif
