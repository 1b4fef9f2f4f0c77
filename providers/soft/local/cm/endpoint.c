#include "providers/soft/local/cm/endpoint.h"

#include <stdlib.h>

#include "providers/soft/local/mail.h"

/* Nothing is in flight by then, but programs expect the pause that an adapter makes. */
#define TIMEWAIT (500 * VB_MILLISECOND)

struct vb_list cm_endpoints = VB_LIST_INIT(cm_endpoints);

static void end_timewaits(struct soft_timer *timer);

/* Every wait is equally long, so the list is in order and one timer serves it. */
static struct vb_list timewaits = VB_LIST_INIT(timewaits);
static struct soft_timer timewait_timer = { .node = VB_LIST_INIT(timewait_timer.node),
					    .expire = end_timewaits };

struct cm_endpoint *cm_endpoint_new(const struct cm_exchange *exchange, struct cm_ports *ports,
				    struct ibv_context *context, uint8_t space, bool datagram)
{
	struct cm_endpoint *endpoint = calloc(1, exchange->size);

	if (!endpoint)
		return NULL;
	endpoint->base.ops = exchange->ops;
	endpoint->exchange = exchange;
	endpoint->ports = ports;
	endpoint->context = context;
	endpoint->space = space;
	endpoint->datagram = datagram;
	soft_timer_init(&endpoint->seek_timer, NULL);
	vb_list_init(&endpoint->held);
	vb_list_init(&endpoint->queue);
	vb_list_append(&cm_endpoints, &endpoint->everyone);
	return endpoint;
}

static void detach(struct cm_endpoint *endpoint)
{
	endpoint->exchange->drop(endpoint);
	cm_claim_release(&endpoint->claim);
	vb_list_remove(&endpoint->queue);
	vb_list_remove(&endpoint->everyone);
}

void cm_endpoint_free(struct cm_endpoint *endpoint)
{
	detach(endpoint);
	free(endpoint);
}

static void end_timewaits(struct soft_timer *timer)
{
	const struct vb_cm_event event = { .type = RDMA_CM_EVENT_TIMEWAIT_EXIT };
	struct cm_endpoint *endpoint, *spare;
	uint64_t now = vb_now();

	vb_list_for_each_safe(endpoint, spare, &timewaits, queue) {
		if (endpoint->timewait_end > now) {
			local_mail_timer_start(timer, endpoint->timewait_end);
			return;
		}
		vb_list_remove(&endpoint->queue);
		soft_cm_deliver(&endpoint->base, &event);
	}
}

void cm_endpoint_enter_timewait(struct cm_endpoint *endpoint)
{
	endpoint->timewait_end = vb_now() + TIMEWAIT;
	vb_list_append(&timewaits, &endpoint->queue);
	if (!soft_timer_running(&timewait_timer))
		local_mail_timer_start(&timewait_timer, endpoint->timewait_end);
}

void cm_endpoints_forget(struct cm_ports *ports)
{
	struct cm_endpoint *endpoint, *spare;

	cm_ports_close(ports);
	vb_list_for_each_safe(endpoint, spare, &cm_endpoints, everyone) {
		bool librdmacm_has_it = endpoint->state != ENDPOINT_HELD;

		if (endpoint->ports != ports)
			continue;
		detach(endpoint);
		endpoint->state = ENDPOINT_FORGOTTEN;
		if (!librdmacm_has_it)
			free(endpoint);
	}
}

void local_cm_forget(void)
{
	soft_timer_cancel(&timewait_timer);
	cm_endpoints_forget(&cm_local_ports);
	if (cm_mail_user)
		cm_mail_user->forget();
}
