#include "utils/verbena/fabric/attributes.h"

#define MOST_PORTS 254

#define CAPABILITY_MANAGER (1 << 1)
#define CAPABILITY_EXTENDED_SPEEDS (1 << 14)
#define CAPABILITY_MASK_2 (1 << 15)
#define CAPABILITY_2_EXTENDED_SPEEDS_2 (1 << 11)

#define PERFORMANCE_ALL_PORT_SELECT (1 << 8)

/* The first bit of each field that makes up one set of rates. */
struct rate_fields {
	unsigned int width, speed, extended, extended_2;
};

static const struct {
	const char *name;
	unsigned int start, bits;
} counter_fields[COUNTERS] = {
	{ "SymbolErrorCounter", 32, 16 },
	{ "LinkErrorRecoveryCounter", 48, 8 },
	{ "LinkDownedCounter", 56, 8 },
	{ "PortRcvErrors", 64, 16 },
	{ "PortRcvRemotePhysicalErrors", 80, 16 },
	{ "PortRcvSwitchRelayErrors", 96, 16 },
	{ "PortXmitDiscards", 112, 16 },
	{ "PortXmitConstraintErrors", 128, 8 },
	{ "PortRcvConstraintErrors", 136, 8 },
	{ "LocalLinkIntegrityErrors", 152, 4 },
	{ "ExcessiveBufferOverrunErrors", 156, 4 },
	{ "VL15Dropped", 176, 16 },
};

/* Bits are numbered as in the specification's tables, from the top of the first byte. */
static uint64_t field(const uint8_t *data, unsigned int start, unsigned int bits)
{
	unsigned int end = start + bits;
	uint64_t value = 0;

	for (unsigned int byte = start / 8; byte * 8 < end; byte++)
		value = value << 8 | data[byte];
	return value >> (-end % 8) & UINT64_MAX >> (64 - bits);
}

const char *counter_name(unsigned int counter)
{
	return counter_fields[counter].name;
}

unsigned int counter_limit(unsigned int counter)
{
	return (1U << counter_fields[counter].bits) - 1;
}

bool attribute_node_info(const uint8_t *data, struct node_info *info)
{
	const struct node_info read = {
		.type = field(data, 16, 8),
		.ports = field(data, 24, 8),
		.system_guid = field(data, 32, 64),
		.guid = field(data, 96, 64),
		.port_guid = field(data, 160, 64),
		.device = field(data, 240, 16),
		.entry = field(data, 288, 8),
		.vendor = field(data, 296, 24),
	};

	if (read.type < NODE_ADAPTER || read.type > NODE_ROUTER || !read.ports ||
	    read.ports > MOST_PORTS || read.entry > read.ports ||
	    (!read.entry && read.type != NODE_SWITCH))
		return false;
	*info = read;
	return true;
}

static struct rates read_rates(const uint8_t *data, struct rate_fields at)
{
	static const enum width widths[] = { WIDTH_1X, WIDTH_4X, WIDTH_8X, WIDTH_12X, WIDTH_2X };
	struct rates set = {
		.speeds = (field(data, at.speed, 4) & 7) << SPEED_SDR |
			  field(data, at.extended, 4) << SPEED_FDR |
			  (field(data, at.extended_2, 2) & 1) << SPEED_XDR,
	};

	for (unsigned int bit = 0; bit < 5; bit++)
		set.widths |= (field(data, at.width, 8) >> bit & 1) << widths[bit];
	return set;
}

static uint16_t read_valid_speeds(const uint8_t *data)
{
	uint64_t mask = field(data, 160, 32);
	uint64_t mask_2 = mask & CAPABILITY_MASK_2 ? field(data, 480, 16) : 0;
	enum speed last = SPEED_FDR10;

	if (mask & CAPABILITY_EXTENDED_SPEEDS)
		last = mask_2 & CAPABILITY_2_EXTENDED_SPEEDS_2 ? SPEED_XDR : SPEED_NDR;
	return (2 << last) - 1;
}

bool attribute_port_info(const uint8_t *data, struct port_info *info)
{
	uint16_t lid = field(data, 128, 16);
	uint8_t state = field(data, 260, 4);

	if (state > PORT_ACTIVE)
		return false;
	*info = (struct port_info){
		.lid = lid <= LAST_UNICAST_LID ? lid : 0,
		.state = state,
		.has_manager = field(data, 160, 32) & CAPABILITY_MANAGER,
		.valid_speeds = read_valid_speeds(data),
		.active = read_rates(data, (struct rate_fields){ 248, 280, 496, 449 }),
		.enabled = read_rates(data, (struct rate_fields){ 232, 284, 508, 454 }),
		.supported = read_rates(data, (struct rate_fields){ 240, 256, 500, 451 }),
	};
	return true;
}

void attribute_vendor_speeds(const uint8_t *data, struct port_info *info)
{
	info->supported.speeds |= (field(data, 56, 8) & 1) << SPEED_FDR10;
	info->enabled.speeds |= (field(data, 88, 8) & 1) << SPEED_FDR10;
	info->active.speeds |= (field(data, 120, 8) & 1) << SPEED_FDR10;
}

bool attribute_manager_info(const uint8_t *data, struct manager_info *info)
{
	uint8_t state = field(data, 164, 4);

	if (state > MANAGER_MASTER)
		return false;
	*info = (struct manager_info){ .state = state, .priority = field(data, 160, 4) };
	return true;
}

bool attribute_can_sum(const uint8_t *data)
{
	return field(data, 16, 16) & PERFORMANCE_ALL_PORT_SELECT;
}

bool attribute_counters(const uint8_t *data, unsigned int port, uint16_t counters[COUNTERS])
{
	if (data[ATTRIBUTE_PORT_SELECT] != port)
		return false;
	for (unsigned int i = 0; i < COUNTERS; i++)
		counters[i] = field(data, counter_fields[i].start, counter_fields[i].bits);
	return true;
}
