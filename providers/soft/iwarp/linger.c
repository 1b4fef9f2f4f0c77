#include "providers/soft/iwarp/linger.h"

#include "providers/soft/iwarp/endpoint.h"
#include "providers/soft/net/bell.h"

#define LONGEST_WAIT (5 * VB_SECOND)
#define GLANCE VB_MILLISECOND

static void part(void);
static void review(struct soft_timer *timer);

static struct net_bell bell = { .part = part };
static struct soft_timer next_review = { .node = VB_LIST_INIT(next_review.node), .expire = review };

static void review(struct soft_timer *timer)
{
	if (iwarp_streams_closing())
		net_timer_start(timer, vb_now() + GLANCE);
	else
		bell.stage = NET_BELL_PARTED;
}

static void part(void)
{
	iwarp_endpoints_part();
	review(&next_review);
}

int iwarp_linger_arm(void)
{
	return net_bell_arm(&bell);
}

void iwarp_linger_disarm(void)
{
	soft_timer_cancel(&next_review);
	net_bell_disarm(&bell);
}

void iwarp_linger(struct soft_device *device)
{
	uint64_t deadline = vb_now() + LONGEST_WAIT;
	struct soft_device *other;

	while (iwarp_streams_closing() && vb_now() < deadline)
		soft_pause(device->engine, GLANCE);
	vb_list_for_each(other, &device->engine->devices, node) {
		if (other->protocol == SOFT_IWARP)
			return;
	}
	iwarp_streams_discard(false);
	iwarp_linger_disarm();
}

__attribute__((destructor)) static void at_exit(void)
{
	net_bell_ring(&bell, LONGEST_WAIT);
}
