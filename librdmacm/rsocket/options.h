/* A socket's options. An accepted socket starts with its listener's. */
#ifndef VB_LIBRDMACM_RSOCKET_OPTIONS_H
#define VB_LIBRDMACM_RSOCKET_OPTIONS_H

#include <infiniband/sa.h>
#include <stdint.h>
#include <sys/socket.h>

/* Each direction of the management, primary and alternate paths. */
#define RS_MAX_PATHS 6
#define RS_LEAST_QUEUE 16
#define RS_MOST_QUEUE 16384
#define RS_MOST_INLINE 512

struct rs_options {
	/* Bytes, then entries. A type lowers them to what the device gave. */
	int send_buffer, receive_buffer, inline_size;
	int send_queue, receive_queue, iomap_size;
	/* Nanoseconds, or 0 for no limit. */
	uint64_t send_timeout, receive_timeout;
	int reuse_address, ipv6_only, type_of_service;
	/* Seconds, but for the switch and the count. */
	int keep_alive, keep_idle, keep_interval, keep_count;
	struct linger linger;
	/* Remembered for the program, since they change nothing here. */
	int no_delay, max_segment, oob_inline, broadcast;
	/* RDMA_ROUTE. */
	unsigned path_count;
	struct ibv_path_data paths[RS_MAX_PATHS];
};

void rs_options_init(struct rs_options *options);

#endif
