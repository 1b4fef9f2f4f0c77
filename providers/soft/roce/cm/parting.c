/*
 * Ends the connections of a process that exits. It waits for the peers' answers, but only long
 * enough to repeat a lost DREQ once.
 */
#include "providers/soft/net/bell.h"
#include "providers/soft/roce/cm/manager.h"

#define LONGEST_WAIT (250 * VB_MILLISECOND)

static void part(void);

static struct net_bell bell = { .part = part };

void roce_parting_review(void)
{
	if (bell.stage != NET_BELL_PARTING)
		return;
	for (struct roce_manager *manager = roce_managers; manager; manager = manager->next) {
		if (manager->started && !vb_list_empty(&manager->machine.open))
			return;
	}
	bell.stage = NET_BELL_PARTED;
}

static void part(void)
{
	struct cm_endpoint *endpoint;

	vb_list_for_each(endpoint, &cm_endpoints, everyone) {
		if (endpoint->exchange == &roce_exchange)
			roce_exchange.abandon(endpoint);
	}
	roce_parting_review();
}

int roce_parting_start(void)
{
	return net_bell_arm(&bell);
}

void roce_parting_stop(void)
{
	net_bell_disarm(&bell);
}

__attribute__((destructor)) static void at_exit(void)
{
	net_bell_ring(&bell, LONGEST_WAIT);
}
