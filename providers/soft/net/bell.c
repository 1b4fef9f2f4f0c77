#include "providers/soft/net/bell.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/descriptor.h"

/* For the pump to answer, which it never will if exit() was called with the lock held. */
#define LONGEST_SILENCE VB_SECOND
#define GLANCE (100 * VB_MICROSECOND)

static bool answer(struct net_source *source, uint32_t events VB_UNUSED)
{
	struct net_bell *bell = vb_container_of(source, struct net_bell, source);

	net_source_remove(source);
	bell->stage = NET_BELL_PARTING;
	bell->part();
	return true;
}

int net_bell_arm(struct net_bell *bell)
{
	int fd, error;

	if (bell->owner)
		return 0;
	fd = vb_fd_keep(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
	if (fd < 0)
		return errno;
	vb_fd_mark(fd);
	bell->source = (struct net_source){ .fd = fd, .ready = answer };
	error = net_source_watch(&bell->source, EPOLLIN);
	if (error)
		vb_fd_close(&bell->source.fd);
	else
		bell->owner = getpid();
	return error;
}

void net_bell_disarm(struct net_bell *bell)
{
	if (!bell->owner)
		return;
	/* A forked child may still share its parent's epoll instance. */
	if (bell->owner == getpid())
		net_source_remove(&bell->source);
	bell->owner = 0;
	bell->stage = NET_BELL_SILENT;
	vb_fd_close(&bell->source.fd);
}

void net_bell_ring(struct net_bell *bell, uint64_t longest)
{
	const struct timespec delay = { .tv_nsec = GLANCE };
	uint64_t start = vb_now();

	/* The program may have closed the descriptor, and opened a file of its own there. */
	if (bell->owner != getpid() || !vb_fd_is_marked(bell->source.fd) ||
	    eventfd_write(bell->source.fd, 1))
		return;
	while (bell->stage != NET_BELL_PARTED && vb_now() - start < longest &&
	       (bell->stage == NET_BELL_PARTING || vb_now() - start < LONGEST_SILENCE))
		nanosleep(&delay, NULL);
}
