/*
 * Preloaded, it makes sockets as a less generous host would: buffers of POOR_RCVBUF and POOR_SNDBUF
 * bytes, since net.core.rmem_max is not a namespace's to set; and with POOR_CHECKSUM, no UDP
 * checksums, without which the kernel refuses to segment.
 */
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/compiler.h"

VB_EXPORT int setsockopt(int fd, int level, int option, const void *value, socklen_t length)
{
	const char *limit = getenv(option == SO_RCVBUF ? "POOR_RCVBUF" : "POOR_SNDBUF");
	int number = 1;

	if (level == SOL_IP && option == IP_MTU_DISCOVER && getenv("POOR_CHECKSUM"))
		syscall(SYS_setsockopt, fd, SOL_SOCKET, SO_NO_CHECK, &number, sizeof(number));
	if (level == SOL_SOCKET && (option == SO_RCVBUF || option == SO_SNDBUF) && limit) {
		number = (int)strtol(limit, NULL, 10);
		value = &number;
	}
	return (int)syscall(SYS_setsockopt, fd, level, option, value, length);
}
