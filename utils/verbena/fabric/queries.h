/*
 * Get requests, many in flight, each asked again until it is answered or out of tries. No I/O:
 * MADs and the time come in, and MADs and a deadline go out.
 */
#ifndef VB_UTILS_VERBENA_FABRIC_QUERIES_H
#define VB_UTILS_VERBENA_FABRIC_QUERIES_H

#include <infiniband/umad_sm.h>

#include "utils/verbena/fabric/subnet.h"

/* A transaction's number has 8 bits for its slot, and 4 for its try. */
#define QUERIES_MOST_WINDOW 256
#define QUERIES_MOST_RETRIES 15
/* An agent drops what it has no room for, and counts that as an error of its port. */
#define QUERIES_MOST_PER_NODE 4

struct query_settings {
	unsigned int window, retries;
	uint64_t timeout;
	uint64_t m_key;
};

struct query {
	const struct query_kind *kind;
	/* What it is about. For counters, a switch's port 0 stands for all its ports. */
	struct port *port;
	/* The last port of its directed route, or NULL for the local node. */
	const struct port *via;
	uint32_t modifier;
	/* Where to leave how it ended. May be NULL. */
	enum outcome *outcome;
};

struct query_kind {
	/* Performance management goes to the port's LID; the rest, along `via`. */
	uint8_t class;
	uint16_t attribute;
	/* Takes ATTRIBUTE_SIZE bytes. False if they make no sense. It may add queries. */
	bool (*answered)(void *owner, const struct query *query, const uint8_t *data);
};

struct mad {
	uint16_t lid;
	/* A performance MAD has its header and its attribute in the same places. */
	struct umad_smp body;
};

struct query_slot {
	struct query query;
	enum {
		SLOT_FREE,
		SLOT_SENT,
		SLOT_TO_RESEND
	} state;
	uint32_t transaction;
	uint64_t deadline;
	/* What it ends with if the tries run out. */
	enum outcome outcome;
};

struct queries {
	struct query_settings settings;
	void *owner;
	struct query_list waiting;
	struct query_slot slots[QUERIES_MOST_WINDOW];
	unsigned int busy;
	uint32_t serial;
	uint64_t next_resend;
	/* MADs in all, and those of them that were repeats. */
	uint64_t sent, resent;
};

void queries_add(struct queries *queries, struct query query);
bool queries_idle(const struct queries *queries);
/* Before the nodes are freed. */
void queries_free(struct queries *queries);

/* Gives a MAD to send, or false if there is none for now. */
bool queries_next(struct queries *queries, uint64_t now, struct mad *mad);
/* When to call that again, if nothing arrives before. */
uint64_t queries_deadline(const struct queries *queries);

/* Takes whatever arrived. */
void queries_receive(struct queries *queries, const void *mad, size_t length);
/* Takes a request, or its header, that the kernel has given up on. */
void queries_returned(struct queries *queries, const void *mad, size_t length);

#endif
