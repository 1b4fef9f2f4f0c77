#include "utils/cm/cm.h"

#include <errno.h>
#include <infiniband/verbena.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>

#include "utils/tool/verbs.h"

#define RESOLVE_TIMEOUT_MS 2000

bool cm_find_any_device(void)
{
	int count = 0;
	struct ibv_device **list = tool_list_devices(&count);

	if (!list)
		return false;
	if (!count) {
		fputs("No RDMA devices were detected\n", stderr);
		tool_suggest_devices(list);
	}
	ibv_free_device_list(list);
	return count > 0;
}

struct rdma_event_channel *cm_create_channel(void)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();

	if (!channel)
		tool_perror("failed to create RDMA CM event channel");
	return channel;
}

struct rdma_cm_id *cm_create_id(struct rdma_event_channel *channel, enum rdma_port_space space)
{
	struct rdma_cm_id *id;

	if (rdma_create_id(channel, &id, NULL, space) == 0)
		return id;
	tool_perror("rdma_create_id");
	return NULL;
}

bool cm_listen(const struct cm_voice *voice, struct rdma_cm_id *id, struct sockaddr *address,
	       int backlog)
{
	if (rdma_bind_addr(id, address))
		return tool_perror(voice->bind);
	return !rdma_listen(id, backlog) || tool_perror(voice->listen);
}

bool cm_next_event(const struct cm_voice *voice, struct rdma_event_channel *channel,
		   struct rdma_cm_event *event)
{
	struct rdma_cm_event *taken;

	if (rdma_get_cm_event(channel, &taken)) {
		tool_perror("rdma_get_cm_event");
		return false;
	}
	*event = *taken;
	rdma_ack_cm_event(taken);
	if (voice->trace)
		printf("cma_event type %s cma_id %p\n", rdma_event_str(event->event),
		       (void *)event->id);
	return true;
}

static void announce(const struct cm_voice *voice, const struct rdma_cm_event *event)
{
	const char *name = rdma_event_str(event->event);

	if (voice->label)
		printf("%s: event: %s, error: %d\n", voice->label, name, event->status);
	else if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL)
		fputs("cma detected device removal!!!!\n", stderr);
	else
		fprintf(stderr, "cma event %s, error %d\n", name, event->status);
}

bool cm_report_failure(const struct cm_voice *voice, const struct rdma_cm_event *event)
{
	const char *reason = verbena_last_error();

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_ERROR:
	case RDMA_CM_EVENT_ROUTE_ERROR:
	case RDMA_CM_EVENT_CONNECT_ERROR:
	case RDMA_CM_EVENT_UNREACHABLE:
	case RDMA_CM_EVENT_REJECTED:
	case RDMA_CM_EVENT_MULTICAST_ERROR:
		if (!*reason)
			reason = strerror(event->status < 0 ? -event->status : ECONNREFUSED);
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		if (!*reason)
			reason = "the device has been removed";
		break;
	default:
		return false;
	}
	announce(voice, event);
	tool_complain("%s", reason);
	return true;
}

/* Follows a call that returned `result`. */
static int finish_step(const struct cm_voice *voice, struct rdma_cm_id *id, int result,
		       const char *message, enum rdma_cm_event_type awaited)
{
	struct rdma_cm_event event;

	if (result) {
		tool_perror(message);
		return -1;
	}
	while (cm_next_event(voice, id->channel, &event)) {
		if (cm_report_failure(voice, &event))
			return event.status ?: -1;
		if (event.event == awaited)
			return 0;
	}
	return -1;
}

int cm_resolve_address(const struct cm_voice *voice, struct rdma_cm_id *id, struct sockaddr *source,
		       struct sockaddr *destination)
{
	return finish_step(voice, id,
			   rdma_resolve_addr(id, source, destination, RESOLVE_TIMEOUT_MS),
			   voice->resolve_address, RDMA_CM_EVENT_ADDR_RESOLVED);
}

int cm_resolve_route(const struct cm_voice *voice, struct rdma_cm_id *id)
{
	return finish_step(voice, id, rdma_resolve_route(id, RESOLVE_TIMEOUT_MS),
			   voice->resolve_route, RDMA_CM_EVENT_ROUTE_RESOLVED);
}

int cm_look_up(const char *host, uint16_t port, int family, const char *option,
	       struct sockaddr_storage *address)
{
	const struct addrinfo hints = { .ai_family = family, .ai_socktype = SOCK_STREAM };
	char service[sizeof("65535")];
	struct addrinfo *found;
	int error;

	snprintf(service, sizeof(service), "%u", port);
	error = getaddrinfo(host, service, &hints, &found);
	if (error) {
		fprintf(stderr, "getaddrinfo failed (%s) - invalid hostname or IP address\n",
			gai_strerror(error));
		tool_complain("%s takes a host name or address%s, not '%s'", option,
			      family == AF_UNSPEC ? "" : " of the same IP version as -a", host);
		return error;
	}
	memcpy(address, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return 0;
}
