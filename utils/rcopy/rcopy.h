#ifndef VB_UTILS_RCOPY_RCOPY_H
#define VB_UTILS_RCOPY_RCOPY_H

#include "utils/cm/socket.h"

/* rdma-core's exit statuses. A client that the server refuses exits with the error's number. */
enum {
	EXIT_USAGE = 1,
	EXIT_FAILED = 255
};

/* Both give the exit status. The server returns only if it cannot go on. */
int server_run(const struct socket_meeting *meeting);
int client_run(const struct socket_meeting *meeting, const char *source, const char *destination);

#endif
