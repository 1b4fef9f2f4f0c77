/* A subnet as discovery found it: nodes, their ports, and which port faces which. */
#ifndef VB_UTILS_VERBENA_FABRIC_SUBNET_H
#define VB_UTILS_VERBENA_FABRIC_SUBNET_H

#include <inttypes.h>
#include <stddef.h>

#include "utils/verbena/fabric/attributes.h"

#define GUID_FORMAT "0x%016" PRIx64

/* As many as there are unicast LIDs. */
#define SUBNET_MOST_NODES 49151
#define SUBNET_MOST_HOPS 63
#define SUBNET_BUCKETS 4096

/* What came of a question. */
enum outcome {
	UNASKED,
	ANSWERED,
	/* The rest are failures. */
	UNANSWERED,
	REFUSED,
	GARBLED,
	TOO_FAR,
	TOO_MANY
};

static inline bool outcome_failed(enum outcome outcome)
{
	return outcome > ANSWERED;
}

struct port {
	struct node *node;
	uint8_t number;
	uint64_t guid;
	/* The other end of its cable: itself, for a loopback plug. */
	struct port *peer;

	enum outcome info_outcome;
	struct port_info info;

	/* Who answered beyond it. Until that is matched with a node, there is no peer. */
	enum outcome beyond_outcome;
	struct node_info beyond;
	/* How often it was asked again, because the other end disagreed. */
	uint8_t doubts;

	/* If several have its LID, one of them, the same for all. Any might answer for counters. */
	const struct port *same_lid;

	enum outcome counters_outcome;
	uint16_t counters[COUNTERS];

	enum outcome manager_outcome;
	struct manager_info manager;
};

struct query_list {
	struct query_entry *first, *last;
};

struct node {
	struct node_info info;
	enum outcome description_outcome;
	/* Anyone's bytes. */
	char description[ATTRIBUTE_SIZE + 1];
	/* Its description, and its GUID too if that does not tell it from the others. */
	char *name;
	/* Its place in the subnet's list. */
	size_t index;

	/* The last port on the directed route to it; NULL for the node that asks. */
	struct port *via;
	unsigned int hops;

	/* For queries.c: how many about it are under way, and those that must wait for them. */
	unsigned int asked;
	struct query_list held;

	struct node *next_in_bucket;
	/* By number, from 0, which only a switch has. */
	struct port ports[];
};

struct subnet {
	struct node **nodes;
	size_t count;
	/* Where the questions came from. NULL if even that did not answer. */
	struct port *origin;
	struct node *buckets[SUBNET_BUCKETS];
};

/* Nodes that are added meanwhile are visited too. `break` leaves only the node at hand. */
#define subnet_each_port(subnet, port)                                                             \
	for (size_t at_ = 0; at_ < (subnet)->count; at_++)                                         \
		node_each_port((subnet)->nodes[at_], port)

/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration */
#define node_each_port(owner, each)                                                                \
	for (struct port *each = (owner)->ports; each <= (owner)->ports + (owner)->info.ports;     \
	     each++)
/* NOLINTEND(bugprone-macro-parentheses) */

struct node *subnet_add(struct subnet *subnet, const struct node_info *info, struct port *via);
/* The next node with that GUID after `previous`, which is NULL at first. */
struct node *subnet_find(const struct subnet *subnet, uint64_t guid, const struct node *previous);
/* Gives every node the shortest route over the links known so far. */
void subnet_shorten_routes(struct subnet *subnet);
/* Names the nodes, and puts them in an order that the order of the answers has no part in. */
void subnet_arrange(struct subnet *subnet);
void subnet_free(struct subnet *subnet);

/* Fills path[1] onwards with the route that ends by leaving `last`. Returns its hops. */
unsigned int subnet_route(const struct port *last, uint8_t path[SUBNET_MOST_HOPS + 1]);

static inline bool node_is_switch(const struct node *node)
{
	return node->info.type == NODE_SWITCH;
}

const char *node_type_name(const struct node *node);

/* The port that holds this one's LID and capabilities. */
const struct port *port_addressed(const struct port *port);
bool port_is_up(const struct port *port);
/* Its width and speed, by its own word. */
struct rate port_rate(const struct port *port);
const char *port_manager_state(const struct port *port);

/* A link is known by one of its ends: true for exactly one of them. */
bool port_leads_link(const struct port *port);
struct rate link_rate(const struct port *port);
/* The best that both ends can do. */
struct rate link_capability(const struct port *port);
/* The lesser of its ends' states; 0 if neither is known. */
enum port_state link_state(const struct port *port);
/* NULL for 0. */
const char *port_state_name(enum port_state state);

#endif
