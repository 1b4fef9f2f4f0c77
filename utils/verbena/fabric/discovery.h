/*
 * Walks a subnet with directed routes, then asks its managers and reads its counters. It only ever
 * reads. No I/O: the caller sends what discovery_next() gives, hands what arrives to `queries`, and
 * sleeps no later than their deadline.
 */
#ifndef VB_UTILS_VERBENA_FABRIC_DISCOVERY_H
#define VB_UTILS_VERBENA_FABRIC_DISCOVERY_H

#include "utils/verbena/fabric/queries.h"

/* Switches that may be told apart from another with their GUID. */
#define DISCOVERY_MOST_TWINS 256

struct discovery {
	struct subnet subnet;
	struct queries queries;
	bool with_counters;
	unsigned int twins;
	enum {
		DISCOVERY_WALKING,
		DISCOVERY_INSPECTING,
		DISCOVERY_COUNTING,
		DISCOVERY_DONE
	} stage;
};

struct discovery *discovery_start(const struct query_settings *settings, bool with_counters);
/* Gives a MAD to send, or false if there is none for now; `stage` says if there will be more. */
bool discovery_next(struct discovery *discovery, uint64_t now, struct mad *mad);
void discovery_free(struct discovery *discovery);

/* walk.c: finds the nodes and links. */
void walk_start(struct discovery *discovery);
/* For when no query is left. Adds more, unless the walk is complete. */
void walk_continue(struct discovery *discovery);

/* inspect.c: asks for the rest, in two rounds. */
void inspect_start(struct discovery *discovery);
void inspect_count(struct discovery *discovery);

/* The `via` of a query about that port. */
const struct port *discovery_route_to(const struct discovery *discovery, const struct port *port);

#endif
