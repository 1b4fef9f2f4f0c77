/* The attributes that discovery reads, decoded. Sections are those of the InfiniBand volume 1. */
#ifndef VB_UTILS_VERBENA_FABRIC_ATTRIBUTES_H
#define VB_UTILS_VERBENA_FABRIC_ATTRIBUTES_H

#include "utils/verbena/fabric/rate.h"

#define ATTRIBUTE_SIZE 64
#define ATTRIBUTE_PORT_COUNTERS 0x0012
/* The byte of PortCounters that says which port is meant. */
#define ATTRIBUTE_PORT_SELECT 1
#define ATTRIBUTE_ALL_PORTS 0xff

#define LAST_UNICAST_LID 0xbfff

#define VENDOR_MELLANOX 0x0002c9

enum node_type {
	NODE_ADAPTER = 1,
	NODE_SWITCH,
	NODE_ROUTER
};

/* 14.2.5.3 */
struct node_info {
	uint64_t guid, system_guid, port_guid;
	uint32_t vendor;
	uint16_t device;
	uint8_t type, ports;
	/* Where the request came in. */
	uint8_t entry;
};

enum port_state {
	PORT_DOWN = 1,
	PORT_INIT,
	PORT_ARMED,
	PORT_ACTIVE
};

/* 14.2.5.6. On a switch, only port 0 has the LID and the capabilities. */
struct port_info {
	uint16_t lid;
	uint8_t state;
	bool has_manager;
	/* The speeds that mean something. The fields of the others are reserved. */
	uint16_t valid_speeds;
	struct rates active, enabled, supported;
};

enum manager_state {
	MANAGER_INACTIVE,
	MANAGER_DISCOVERING,
	MANAGER_STANDBY,
	MANAGER_MASTER
};

/* 14.2.5.13 */
struct manager_info {
	uint8_t state, priority;
};

/* The error counters of PortCounters, 16.1.3.5. Each stops at its limit. */
#define COUNTERS 12
const char *counter_name(unsigned int counter);
unsigned int counter_limit(unsigned int counter);

/* Each takes ATTRIBUTE_SIZE bytes. False, with nothing stored, if they make no sense. */
bool attribute_node_info(const uint8_t *data, struct node_info *info);
bool attribute_port_info(const uint8_t *data, struct port_info *info);
bool attribute_manager_info(const uint8_t *data, struct manager_info *info);
bool attribute_counters(const uint8_t *data, unsigned int port, uint16_t counters[COUNTERS]);

/* Whether a ClassPortInfo says that its agent can add up the counters of all its ports. */
bool attribute_can_sum(const uint8_t *data);

/* Adds FDR10, which PortInfo calls QDR, from Mellanox's ExtendedPortInfo. */
void attribute_vendor_speeds(const uint8_t *data, struct port_info *info);

#endif
