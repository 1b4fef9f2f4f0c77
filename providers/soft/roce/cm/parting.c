/*
 * Ends the connections of a process that exits. exit() may be called from anywhere, even with the
 * lock held, so it leaves the work to the pump's thread. It waits for the peers' answers, but only
 * long enough to repeat a lost DREQ once.
 */
#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/descriptor.h"
#include "providers/soft/net/pump.h"
#include "providers/soft/roce/cm/manager.h"

#define LONGEST_WAIT (250 * VB_MILLISECOND)

static bool part(struct net_source *source, uint32_t events);

static struct net_source bell = { .fd = -1, .ready = part };
/* The process whose bell it is, or 0. */
static _Atomic pid_t owner;
static bool parting;
static _Atomic bool parted;

void roce_parting_review(void)
{
	if (!parting)
		return;
	for (struct roce_manager *manager = roce_managers; manager; manager = manager->next) {
		if (manager->started && !vb_list_empty(&manager->machine.open))
			return;
	}
	parted = true;
}

static bool part(struct net_source *source, uint32_t events VB_UNUSED)
{
	struct cm_endpoint *endpoint;

	net_source_remove(source);
	vb_list_for_each(endpoint, &cm_endpoints, everyone) {
		if (endpoint->exchange == &roce_exchange)
			roce_exchange.abandon(endpoint);
	}
	parting = true;
	roce_parting_review();
	return true;
}

int roce_parting_start(void)
{
	int error;

	if (owner)
		return 0;
	bell.fd = vb_fd_keep(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
	if (bell.fd < 0)
		return errno;
	error = net_source_watch(&bell, EPOLLIN);
	if (error)
		vb_fd_close(&bell.fd);
	else
		owner = getpid();
	return error;
}

void roce_parting_stop(void)
{
	/* A forked child may still share its parent's epoll instance. */
	if (owner == getpid())
		net_source_remove(&bell);
	owner = 0;
	vb_fd_close(&bell.fd);
	bell.added = false;
}

__attribute__((destructor)) static void at_exit(void)
{
	uint64_t deadline = vb_now() + LONGEST_WAIT;

	if (owner != getpid() || eventfd_write(bell.fd, 1))
		return;
	while (!parted && vb_now() < deadline)
		usleep(100);
}
