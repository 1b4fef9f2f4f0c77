/* A subnet that answers MADs. It shares no code with discovery, and asserts what it is sent. */
#ifndef TESTS_FABRIC_SIMULATION_MODEL_H
#define TESTS_FABRIC_SIMULATION_MODEL_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define MAD_SIZE 256
#define MODEL_NODES 1024
#define MODEL_PORTS 40

/* PortInfo's codes. */
enum {
	X1 = 1,
	X4 = 2,
	X8 = 4,
	X12 = 8,
	X2 = 16
};

/* A byte for each field: the plain speeds, the extended, the second extended, and Mellanox's. */
enum {
	SDR = 0x1,
	DDR = 0x2,
	QDR = 0x4,
	FDR = 0x100,
	EDR = 0x200,
	HDR = 0x400,
	NDR = 0x800,
	XDR = 0x10000,
	FDR10 = 0x1000000,
	UP_TO_HDR = SDR | DDR | QDR | FDR | EDR | HDR,
};

struct model_rates {
	uint32_t widths, speeds;
};

struct model_port {
	struct model_node *node;
	int number;
	struct model_port *peer;
	uint64_t guid;
	uint16_t lid;
	uint8_t state;
	struct model_rates active, enabled, supported;
	/* PortCounters, from its first byte. */
	uint8_t counters[24];
	bool has_manager;
	uint8_t manager_state, manager_priority;
};

struct model_node {
	bool is_switch, is_router;
	/* It has AllPortSelect, as every other switch does at first. */
	bool can_sum;
	int port_count;
	uint64_t guid, m_key;
	uint32_t vendor, capabilities;
	uint16_t capabilities_2;
	char description[64];
	/* It answers nothing; or it drops, refuses or garbles one attribute. */
	bool silent;
	uint16_t drops, refuses, garbles;
	struct model_port ports[MODEL_PORTS + 1];
};

struct model {
	int count;
	/* A request that makes no sense is dropped, and does not fail the test. */
	bool lenient;
	/* The first node's port 1, or its port 0 if it is a switch. */
	struct model_port *origin;
	struct model_node nodes[MODEL_NODES];
};

/* Node N is described as "nN". The first has the master. */
struct model_node *model_add(struct model *model, bool is_switch, int ports);
/* Active, at 4x HDR. */
void model_join(struct model_node *a, int a_port, struct model_node *b, int b_port);
/* By the first free port of each. False if one has none. */
bool model_join_any(struct model_node *a, struct model_node *b);

/* Turns a request into its answer. Returns who gave it, or NULL if nobody does. */
struct model_node *model_answer(struct model *model, uint16_t lid, uint8_t mad[MAD_SIZE]);

#endif
