#include "providers/soft/iwarp/linger.h"

#include <sys/eventfd.h>

#include "common/descriptor.h"
#include "providers/soft/iwarp/endpoint.h"

#define LONGEST_WAIT (5 * VB_SECOND)
/* For the pump to answer the bell, which it never will if exit() was called with the lock held. */
#define LONGEST_SILENCE VB_SECOND
#define GLANCE (200 * VB_MICROSECOND)

enum stage {
	RUNNING,
	PARTING,
	PARTED
};

static bool part(struct net_source *source, uint32_t events);
static void review(struct soft_timer *timer);

static struct net_source bell = { .fd = -1, .ready = part };
static struct soft_timer next_review = { .node = VB_LIST_INIT(next_review.node), .expire = review };
/* The process whose bell it is, or 0. */
static _Atomic pid_t owner;
static _Atomic enum stage stage;

static void review(struct soft_timer *timer)
{
	if (iwarp_streams_closing())
		net_timer_start(timer, vb_now() + 5 * GLANCE);
	else
		stage = PARTED;
}

static bool part(struct net_source *source, uint32_t events VB_UNUSED)
{
	net_source_remove(source);
	stage = PARTING;
	iwarp_endpoints_part();
	review(&next_review);
	return true;
}

int iwarp_linger_arm(void)
{
	int error;

	if (owner)
		return 0;
	bell.fd = vb_fd_keep(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
	if (bell.fd < 0)
		return errno;
	vb_fd_mark(bell.fd);
	error = net_source_watch(&bell, EPOLLIN);
	if (error)
		vb_fd_close(&bell.fd);
	else
		owner = getpid();
	return error;
}

void iwarp_linger_disarm(void)
{
	owner = 0;
	stage = RUNNING;
	soft_timer_cancel(&next_review);
	net_source_remove(&bell);
	vb_fd_close(&bell.fd);
}

void iwarp_linger(struct soft_device *device)
{
	uint64_t deadline = vb_now() + LONGEST_WAIT;
	struct soft_device *other;

	while (iwarp_streams_closing() && vb_now() < deadline)
		soft_pause(device->engine, 5 * GLANCE);
	vb_list_for_each(other, &device->engine->devices, node) {
		if (other->protocol == SOFT_IWARP)
			return;
	}
	iwarp_streams_discard(false);
	iwarp_linger_disarm();
}

/* exit() may be called from anywhere, so this takes no lock, and leaves the work to the pump. */
__attribute__((destructor)) static void at_exit(void)
{
	const struct timespec delay = { .tv_nsec = GLANCE };
	uint64_t start = vb_now();

	if (owner != getpid() || !vb_fd_is_marked(bell.fd) || eventfd_write(bell.fd, 1))
		return;
	while (stage != PARTED &&
	       vb_now() - start < (stage == RUNNING ? LONGEST_SILENCE : LONGEST_WAIT))
		nanosleep(&delay, NULL);
}
