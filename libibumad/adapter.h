/* What sysfs says of adapters and their ports, and the choice among them. */
#ifndef VB_LIBIBUMAD_ADAPTER_H
#define VB_LIBIBUMAD_ADAPTER_H

#include <limits.h>
#include <stdbool.h>
#include <string.h>

#include <infiniband/umad.h>

/* NodeInfo and PortInfo: IBA volume 1, 14.2.5.3 and 14.2.5.6. */
enum {
	MAD_NODE_CA = 1,
	MAD_NODE_SWITCH = 2,
	MAD_NODE_ROUTER = 3,
	MAD_STATE_DOWN = 1,
	MAD_STATE_ACTIVE = 4,
	MAD_PHYSICAL_DISABLED = 3,
	MAD_PHYSICAL_LINK_UP = 5,
	MAD_CAP_SM_DISABLED = 1 << 10,
};

static inline bool mad_port_is_infiniband(const umad_port_t *port)
{
	return !strcmp(port->link_layer, "InfiniBand") || !strcmp(port->link_layer, "IB");
}

static inline bool mad_port_has_smi(const umad_port_t *port)
{
	return !(be32toh(port->capmask) & MAD_CAP_SM_DISABLED);
}

/* In the kernel's order, and then the software devices. Leaves NULL if there is none. */
int mad_list_devices(struct umad_device_node **head);
/* Those whose names fit in UMAD_CA_NAME_LEN: the kernel's sorted, and then the software devices. */
int mad_list_short_names(struct umad_device_node **head);

/* After a failure, there is nothing to release. */
int mad_read_adapter(const char *name, umad_ca_t *ca);

struct mad_choice {
	char name[NAME_MAX + 1];
	int port;
};

/*
 * Fills in whichever of `name` and `port` the caller left open; if neither, it reads nothing. Gives
 * ENXIO if it has devices to choose from and none fits, which each call reports in its own way.
 */
int mad_choose(const char *name, int port, bool needs_smi, struct mad_choice *choice);

#endif
