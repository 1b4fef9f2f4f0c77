/* Devices on network interfaces: those that VERBENA_DEVICES names, or that have been used. */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/interface.h"
#include "common/soft_requests.h"
#include "utils/tool/memory.h"
#include "utils/verbena/status/survey.h"

/* An interface of another network namespace leaves the device without a port. */
static void describe(struct survey_network *network, const struct vb_interface *interface)
{
	struct survey_device *device = &network->device;
	struct survey_port *port = tool_push(device->ports, device->port_count);
	__be64 guid = vb_interface_guid(interface);
	struct vb_addresses addresses = { 0 };
	struct in6_addr gid = IN6ADDR_ANY_INIT;

	*port = (struct survey_port){ .number = 1, .link_layer = "Ethernet" };
	snprintf(port->state, sizeof(port->state), "%s",
		 vb_interface_is_up(interface) ? "ACTIVE" : "DOWN");
	if (!network->roce)
		memcpy(&gid, interface->mac, sizeof(interface->mac));
	else if (!vb_interface_addresses(interface->index, &addresses))
		gid = vb_interface_gid(interface, &addresses, 0);
	survey_format_address(port->gid, gid.s6_addr, sizeof(gid));
	survey_format_address(device->guid, (const uint8_t *)&guid, sizeof(guid));
}

static struct survey_network *add(struct survey *survey, bool roce, const char *name)
{
	struct survey_network *network;
	struct vb_interface interface;
	bool here = !vb_interface_find(name, 0, &interface);

	name = here ? interface.name : name;
	for (size_t i = 0; i < survey->network_count; i++) {
		if (survey->network[i].roce == roce && !strcmp(survey->network[i].interface, name))
			return &survey->network[i];
	}
	network = tool_push(survey->network, survey->network_count);
	network->roce = roce;
	snprintf(network->interface, sizeof(network->interface), "%s", name);
	if (here)
		describe(network, &interface);
	return network;
}

void survey_requested(struct survey *survey)
{
	struct vb_soft_request request;

	for (unsigned int index = 0; vb_soft_network_request(index, &request); index++) {
		struct survey_device *device =
			&add(survey, request.roce, request.interface)->device;

		snprintf(device->name, sizeof(device->name), "soft%s%u",
			 vb_soft_kind_name(request.roce), request.number);
	}
}

void survey_used(struct survey *survey)
{
	struct dirent **entries = NULL;
	int count = scandir(survey->fabric, &entries, NULL, versionsort);

	for (int i = 0; i < count; i++) {
		for (int roce = 0; roce < 2; roce++) {
			char start[LOCAL_NETWORK_COUNTERS_MAX];
			size_t length =
				(size_t)snprintf(start, sizeof(start), LOCAL_NETWORK_COUNTERS,
						 vb_soft_kind_name(roce), "");

			if (!strncmp(entries[i]->d_name, start, length))
				add(survey, roce, entries[i]->d_name + length);
		}
		free(entries[i]);
	}
	free(entries);
}
