/* Frames on their way to the file, and the headers that a socket does not show. */
#ifndef VB_SOFT_CAPTURE_FRAMES_H
#define VB_SOFT_CAPTURE_FRAMES_H

#include "providers/soft/capture/capture.h"
#include "providers/soft/device.h"

/* Frames are added between these two. They go to our file, and to `peer_fd` unless that is -1. */
void capture_open(int peer_fd);
void capture_close(void);

/* Returns where the frame's `length` bytes go. Each MAC address is made of 32 bits. */
uint8_t *capture_frame(uint32_t from, uint32_t to, uint16_t ether_type, uint32_t length);

/* The same for an IP packet, whose payload has route->length bytes. */
uint8_t *capture_ip_packet(const struct soft_route *route, uint8_t protocol, uint16_t id);

/* The checksum for that payload, if it is TCP or UDP and has 0 in its place. */
__be16 capture_checksum(const struct soft_route *route, uint8_t protocol, const void *payload);

long capture_udp_syscall(long number, ...);
long capture_tcp_syscall(long number, ...);

#endif
