#ifndef VB_UTILS_RSTREAM_OPTIONS_H
#define VB_UTILS_RSTREAM_OPTIONS_H

#include "utils/cm/socket.h"

#define UNSET (-1)

struct options {
	struct socket_meeting meeting;
	/* Any of these three asks for one trial in place of the series. 0 if not given. */
	uint32_t size, count, iterations;
	bool all_sizes;
	int buffer_size, inline_size, keepalive;
	bool blocking, polled, forking, verify;
};

bool options_parse(struct options *options, int argc, char **argv);

#endif
