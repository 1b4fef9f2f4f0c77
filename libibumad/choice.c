/* The default adapter and port. They are rdma-core's, or a tool would manage another subnet. */
#include <stdio.h>

#include "libibumad/adapter.h"
#include "libibumad/report.h"
#include "libibumad/sysfs.h"

/* From worst to best. */
enum fitness {
	UNFIT,
	ENABLED,
	LINKED,
	ACTIVE
};

static enum fitness judge_port(const umad_port_t *port, bool needs_smi)
{
	if (!port || (needs_smi && !mad_port_has_smi(port)))
		return UNFIT;
	if (mad_port_is_infiniband(port) && port->state == MAD_STATE_ACTIVE)
		return ACTIVE;
	if (mad_port_is_infiniband(port) && port->phys_state == MAD_PHYSICAL_LINK_UP)
		return LINKED;
	return port->phys_state == MAD_PHYSICAL_DISABLED ? UNFIT : ENABLED;
}

static enum fitness judge_ports(const umad_ca_t *ca, bool needs_smi, int *port)
{
	enum fitness best = UNFIT;
	int wanted = *port;

	if (ca->node_type == MAD_NODE_SWITCH) {
		*port = 0;
		return ACTIVE;
	}
	for (int number = 0; number <= ca->numports; number++) {
		enum fitness fitness = judge_port(ca->ports[number], needs_smi);

		if (fitness <= best ||
		    (wanted && (number != wanted || !mad_port_is_infiniband(ca->ports[number]))))
			continue;
		best = fitness;
		*port = number;
	}
	return best;
}

/* One that cannot be read is unfit. Fails only for a shortage. */
static int judge_adapter(const char *name, bool needs_smi, int *port, enum fitness *fitness)
{
	umad_ca_t ca;
	int error = mad_read_adapter(name, &ca);

	*fitness = UNFIT;
	if (error)
		return mad_only_shortage(error);
	*fitness = judge_ports(&ca, needs_smi, port);
	umad_release_ca(&ca);
	if (*fitness == UNFIT && *port)
		mad_note("%s has no enabled InfiniBand port %d%s", name, *port,
			 needs_smi ? " for subnet management" : "");
	else if (*fitness == UNFIT)
		mad_note("%s has no enabled port%s", name,
			 needs_smi ? " for subnet management" : "");
	return 0;
}

static int choose_among(const struct umad_device_node *devices, int wanted, bool needs_smi,
			struct mad_choice *choice)
{
	bool found = false;

	for (const struct umad_device_node *node = devices; node; node = node->next) {
		enum fitness fitness;
		int port = wanted, error;

		/* These come last, and carry no MADs: any adapter's port is of more use. */
		if (found && mad_is_software(node->ca_name))
			break;
		error = judge_adapter(node->ca_name, needs_smi, &port, &fitness);
		if (error)
			return error;
		if (fitness == UNFIT || (found && fitness != ACTIVE))
			continue;
		snprintf(choice->name, sizeof(choice->name), "%s", node->ca_name);
		choice->port = port;
		found = true;
		if (fitness == ACTIVE)
			break;
	}
	return found ? 0 : ENXIO;
}

int mad_choose(const char *name, int port, bool needs_smi, struct mad_choice *choice)
{
	struct umad_device_node *devices;
	enum fitness fitness;
	int error;

	if (name) {
		if (!*name || *name == '.' || strchr(name, '/') || strlen(name) > NAME_MAX)
			return mad_because(port ? ENXIO : ENODEV, "'%s' is no device's name", name);
		snprintf(choice->name, sizeof(choice->name), "%s", name);
		choice->port = port;
		if (port)
			return 0;
		error = judge_adapter(name, needs_smi, &choice->port, &fitness);
		return error ?: fitness == UNFIT ? ENODEV : 0;
	}
	error = mad_list_devices(&devices);
	if (error)
		return error;
	if (!devices)
		return mad_because(ENODEV, SYS_INFINIBAND " has no InfiniBand or RoCE device");
	error = choose_among(devices, port, needs_smi, choice);
	umad_free_ca_device_list(devices);
	return error;
}
