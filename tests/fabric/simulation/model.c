#include "tests/fabric/simulation/model.h"

#include <stdio.h>
#include <string.h>

#define DATA 64
#define PATH 128
#define ACTIVE 4
#define UNSUPPORTED 0x0c

static uint64_t get(const uint8_t *at, int bytes)
{
	uint64_t value = 0;

	while (bytes--)
		value = value << 8 | *at++;
	return value;
}

static void put(uint8_t *at, int bytes, uint64_t value)
{
	for (; bytes--; value >>= 8)
		at[bytes] = value;
}

struct model_node *model_add(struct model *model, bool is_switch, int ports)
{
	int id = model->count++;
	struct model_node *node = &model->nodes[id];

	assert_true(id < MODEL_NODES && ports <= MODEL_PORTS);
	*node = (struct model_node){
		.is_switch = is_switch,
		.can_sum = is_switch && id % 2,
		.port_count = ports,
		.guid = 0xf452140300000000 + 0x100ULL * id,
		.capabilities = 1 << 14,
	};
	snprintf(node->description, sizeof(node->description), "n%d", id);
	for (int number = 0; number <= ports; number++)
		node->ports[number] = (struct model_port){
			.node = node,
			.number = number,
			.guid = node->guid + number,
			.lid = is_switch == !number ? 1 + id * (MODEL_PORTS + 1) + number : 0,
			.state = number ? 1 : ACTIVE,
			.active = { X4, QDR | HDR },
			.enabled = { X1 | X2 | X4, UP_TO_HDR },
			.supported = { X1 | X2 | X4, UP_TO_HDR },
		};
	if (!id) {
		model->origin = &node->ports[!is_switch];
		model->origin->has_manager = true;
		model->origin->manager_state = 3;
	}
	return node;
}

void model_join(struct model_node *a, int a_port, struct model_node *b, int b_port)
{
	struct model_port *near = &a->ports[a_port], *far = &b->ports[b_port];

	assert_true(!near->peer && !far->peer);
	near->peer = far;
	far->peer = near;
	near->state = far->state = ACTIVE;
}

static int free_port(const struct model_node *node, int after)
{
	for (int number = after + 1; number <= node->port_count; number++) {
		if (!node->ports[number].peer)
			return number;
	}
	return 0;
}

bool model_join_any(struct model_node *a, struct model_node *b)
{
	int near = free_port(a, 0), far = free_port(b, a == b ? near : 0);

	if (near && far)
		model_join(a, near, b, far);
	return near && far;
}

/* Discovery has no reason to ask what makes no sense, unless it has been lied to. */
#define REQUIRE(condition)                                                                         \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			if (!model->lenient)                                                       \
				fail_msg("a request without %s", #condition);                      \
			return NULL;                                                               \
		}                                                                                  \
	} while (0)

/* Returns the port by which it arrives. */
static struct model_port *follow(const struct model *model, const uint8_t *mad)
{
	struct model_port *at = model->origin;

	assert_int_equal(get(mad + 32, 4), 0xffffffff);
	assert_int_equal(mad[6], 0);
	assert_in_range(mad[7], 0, 63);
	for (int hop = 1; hop <= mad[7]; hop++) {
		int out = mad[PATH + hop];

		REQUIRE(at->node->is_switch || (hop == 1 && out == at->number));
		REQUIRE(out <= at->node->port_count && at->node->ports[out].peer);
		at = at->node->ports[out].peer;
	}
	return at;
}

static void tell_node(const struct model_port *entry, uint8_t *data)
{
	const struct model_node *node = entry->node;

	data[0] = data[1] = 1;
	data[2] = node->is_switch ? 2 : node->is_router ? 3 : 1;
	data[3] = node->port_count;
	put(data + 4, 8, node->guid);
	put(data + 12, 8, node->guid);
	put(data + 20, 8, node->is_switch ? node->ports[0].guid : entry->guid);
	data[36] = entry->number;
	put(data + 37, 3, node->vendor);
}

static void tell_port(const struct model_port *port, uint8_t *data)
{
	uint32_t active = port->active.speeds, enabled = port->enabled.speeds;
	uint32_t supported = port->supported.speeds;

	if (!port->node->is_switch || !port->number) {
		put(data + 16, 2, port->lid);
		put(data + 20, 4, port->node->capabilities | port->has_manager << 1);
		put(data + 60, 2, port->node->capabilities_2);
	}
	data[29] = port->enabled.widths;
	data[30] = port->supported.widths;
	data[31] = port->active.widths;
	data[32] = (supported & 15) << 4 | port->state;
	data[33] = port->peer ? 0x52 : 0x22;
	data[35] = (active & 15) << 4 | (enabled & 15);
	data[56] = (active >> 16 & 3) << 5 | (supported >> 16 & 3) << 3 | (enabled >> 16 & 7);
	data[62] = (active >> 8 & 15) << 4 | (supported >> 8 & 15);
	data[63] = enabled >> 8 & 31;
}

static struct model_node *answer_smp(const struct model *model, const struct model_port *entry,
				     uint8_t *mad)
{
	struct model_node *node = entry->node;
	const struct model_port *own = node->is_switch ? node->ports : entry;
	uint64_t attribute = get(mad + 16, 2), number = get(mad + 20, 4);
	uint8_t *data = mad + DATA;

	if (node->m_key && node->m_key != get(mad + 24, 8))
		return NULL;
	REQUIRE((int)number <= node->port_count);
	if (attribute == 0x10) {
		memcpy(data, node->description, sizeof(node->description));
	} else if (attribute == 0x11) {
		tell_node(entry, data);
	} else if (attribute == 0x15) {
		REQUIRE(node->is_switch || (int)number == entry->number);
		tell_port(&node->ports[number], data);
	} else if (attribute == 0x20) {
		REQUIRE(own->has_manager);
		put(data, 8, own->guid);
		data[20] = own->manager_priority << 4 | own->manager_state;
	} else {
		assert_int_equal(attribute, 0xff90);
		REQUIRE(node->vendor == 0x2c9);
		data[7] = node->ports[number].supported.speeds >> 24;
		data[11] = node->ports[number].enabled.speeds >> 24;
		data[15] = node->ports[number].active.speeds >> 24;
	}
	mad[4] = 0x80;
	return node;
}

static struct model_node *answer_counters(struct model *model, uint16_t lid, uint8_t *mad)
{
	int id = (lid - 1) / (MODEL_PORTS + 1), number = mad[DATA + 1];
	struct model_node *node = &model->nodes[id % MODEL_NODES];

	REQUIRE(lid && id < model->count && model->origin->state == ACTIVE);
	REQUIRE(node->ports[node->is_switch ? 0 : number % (MODEL_PORTS + 1)].lid == lid);
	if (get(mad + 16, 2) == 0x01) {
		put(mad + DATA, 4, 0x01010000 | node->can_sum << 8);
		return node;
	}
	assert_int_equal(get(mad + 16, 2), 0x12);
	REQUIRE(number == 0xff ? node->can_sum : number && number <= node->port_count);
	/* No true sum, but zero only where that is. */
	for (int port = 1; port <= node->port_count; port++) {
		for (int byte = 4; byte < 24 && (number == 0xff || number == port); byte++)
			mad[DATA + byte] |= node->ports[port].counters[byte];
	}
	return node;
}

struct model_node *model_answer(struct model *model, uint16_t lid, uint8_t mad[MAD_SIZE])
{
	uint16_t attribute = get(mad + 16, 2);
	struct model_node *node;

	/* Versions 1, and a Get: nothing is ever changed. */
	assert_int_equal(get(mad, 6) & ~0xff00000000ULL, 0x010001010000);
	if (mad[1] == 0x04) {
		node = answer_counters(model, lid, mad);
	} else {
		const struct model_port *entry = follow(model, mad);

		assert_int_equal(mad[1], 0x81);
		assert_int_equal(lid, 0xffff);
		node = entry ? answer_smp(model, entry, mad) : NULL;
	}
	if (!node)
		return NULL;
	mad[3] = 0x81;
	if (attribute == node->refuses)
		mad[5] = UNSUPPORTED;
	if (attribute == node->garbles)
		memset(mad + DATA, 0xff, 64);
	return node->silent || attribute == node->drops ? NULL : node;
}
