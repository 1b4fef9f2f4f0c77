/* What the doctor knows of the machine and its devices. A string that is not known is empty. */
#ifndef VB_UTILS_VERBENA_DOCTOR_MACHINE_H
#define VB_UTILS_VERBENA_DOCTOR_MACHINE_H

#include <infiniband/verbs.h>

#include "common/interface.h"
#include "utils/verbena/trial.h"

#define MACHINE_PORTS 8
/* An address vector's sgid_index has 8 bits. */
#define MACHINE_GIDS 256

enum device_kind {
	DEVICE_KERNEL,
	DEVICE_LOCAL,
	DEVICE_ROCE,
	DEVICE_IWARP
};

struct port {
	uint8_t number;
	/* Only the states, the link layer and the LID are known if the device did not open. */
	struct ibv_port_attr attr;
	/* Those that are in use. */
	struct ibv_gid_entry gids[MACHINE_GIDS];
	unsigned int gid_count;
	/* Its index is 0 if there is none, as on InfiniBand. */
	struct vb_interface interface;
};

struct device {
	char name[IBV_SYSFS_NAME_MAX];
	enum device_kind kind;
	/* The interface that a software device was asked for on. */
	char requested[128];
	/* Programs see it. */
	bool listed;
	bool iwarp;
	struct trial opening;
	struct port ports[MACHINE_PORTS];
	unsigned int port_count;
	struct device *next;
};

struct machine {
	/* The directory of our libraries. */
	char *libraries;
	bool container;
	/* VERBENA_DEVICES is set; otherwise soft0 is examined with the kernel's devices. */
	bool asked;
	/* The library refuses the settings, so only the kernel's devices are here. */
	bool refused;
	struct trial listing, refusal;
	/* Of all that the kernel has, examined or not. */
	size_t kernel_count;
	/* If not NULL, the name of the one device to examine. */
	const char *only;
	struct device *devices;
};

/* Finds the devices and their ports. */
void machine_survey(struct machine *machine);
void machine_free(struct machine *machine);

bool machine_has(const struct machine *machine, enum device_kind kind);

/* The step of the survey that fills in a device's ports. */
void ports_survey(const struct machine *machine, struct device *device);

static inline bool device_is_open(const struct device *device)
{
	return device->listed && device->opening.end == TRIAL_PASSED;
}

static inline bool port_is_ethernet(const struct port *port)
{
	return port->attr.link_layer == IBV_LINK_LAYER_ETHERNET;
}

static inline bool port_is_active(const struct port *port)
{
	return port->attr.state == IBV_PORT_ACTIVE;
}

/* The GID that most peers can reach: RoCE v2 before v1, and IPv4 before IPv6. NULL if none. */
const struct ibv_gid_entry *port_best_gid(const struct port *port);

/* Gives an address of the port's interface, IPv4 if it has one; false if none is routable. */
bool port_address(const struct port *port, struct in6_addr *address);

#endif
