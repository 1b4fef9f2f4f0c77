#include "providers/soft/roce/cm/manager.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "common/random.h"
#include "providers/soft/local/mail.h"
#include "providers/soft/net/netdev.h"

struct roce_manager *roce_managers;

static void run_timers(struct soft_timer *timer)
{
	struct roce_manager *manager = vb_container_of(timer, struct roce_manager, timer);

	ibcm_run_timers(roce_manager_begin(manager));
	roce_manager_end(manager);
}

static struct roce_manager *find(const struct soft_device *device)
{
	struct roce_manager *manager = roce_managers;

	while (manager && manager->device != device)
		manager = manager->next;
	return manager;
}

static struct roce_manager *find_started(const struct soft_device *device)
{
	struct roce_manager *manager = find(device);

	return manager && manager->started ? manager : NULL;
}

struct roce_manager *roce_manager_get(struct soft_device *device)
{
	struct roce_manager *manager = find(device);

	if (manager)
		return manager;
	manager = calloc(1, sizeof(*manager));
	if (!manager)
		return NULL;
	manager->device = device;
	manager->ports.seats = ROCE_SLOTS;
	manager->ports.fd = -1;
	soft_timer_init(&manager->timer, run_timers);
	manager->next = roce_managers;
	roce_managers = manager;
	cm_mail_user = &roce_mail_user;
	return manager;
}

int roce_manager_start(struct roce_manager *manager)
{
	struct soft_device *device = manager->device;
	uint16_t prefix;
	int error;

	if (manager->started)
		return 0;
	/* Joining comes back here, and has then done the rest. */
	error = roce_port_join(device, soft_device_name(device));
	if (error || manager->started)
		return error;
	snprintf(manager->ports.file, sizeof(manager->ports.file), "ports-%016" PRIx64,
		 roce_port_identity(device));
	/* The slot leads messages here, and the rest tells this process from the slot's last. */
	prefix = roce_port_slot(device) << (16 - ROCE_SLOT_BITS) |
		 vb_random() % (1U << (16 - ROCE_SLOT_BITS));
	ibcm_init(&manager->machine, &roce_machine_ops, prefix, be64toh(device->core.guid),
		  vb_random());
	manager->started = true;
	return 0;
}

struct ibcm *roce_manager_begin(struct roce_manager *manager)
{
	manager->machine.now = vb_now();
	return &manager->machine;
}

void roce_manager_end(struct roce_manager *manager)
{
	uint64_t deadline = ibcm_deadline(&manager->machine);

	if (manager->has_traces && !manager->machine.half_open) {
		cm_ports_wipe_traces(&manager->ports);
		manager->has_traces = false;
	}
	roce_parting_review();
	if (deadline != VB_NEVER &&
	    (!soft_timer_running(&manager->timer) || deadline < manager->timer.deadline))
		local_mail_timer_start(&manager->timer, deadline);
}

void roce_cm_unreachable(struct soft_device *device, const union ibv_gid *remote, int error)
{
	struct roce_manager *manager = find_started(device);

	if (!manager)
		return;
	ibcm_unreachable(roce_manager_begin(manager), remote, error);
	roce_manager_end(manager);
}

void roce_cm_qp_failed(struct soft_device *device, uint32_t qp_num)
{
	struct roce_manager *manager = find_started(device);

	if (!manager)
		return;
	ibcm_qp_failed(roce_manager_begin(manager), qp_num);
	roce_manager_end(manager);
}

void roce_cm_removed(struct net_device *device, const struct vb_cm_event *event)
{
	struct roce_manager *manager = find_started(&device->soft);
	struct cm_endpoint *endpoint;

	if (!manager)
		return;
	vb_list_for_each(endpoint, &cm_endpoints, everyone) {
		/* A request that waits behind the backlog is not yet librdmacm's. */
		if (endpoint->ports == &manager->ports &&
		    (cm_claim_held(&endpoint->claim) || endpoint->begun) && endpoint->base.deliver)
			soft_cm_deliver(&endpoint->base, event);
	}
}

void roce_cm_forget(struct soft_device *device)
{
	struct roce_manager *manager = find(device);
	bool last = true;

	if (!manager)
		return;
	cm_endpoints_forget(&manager->ports);
	if (manager->started)
		ibcm_clear(&manager->machine);
	soft_timer_cancel(&manager->timer);
	manager->started = manager->has_traces = false;
	for (manager = roce_managers; manager; manager = manager->next)
		last &= !manager->started;
	if (last)
		roce_parting_stop();
}
