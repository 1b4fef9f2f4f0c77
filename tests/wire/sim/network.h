/* Two hosts, each with one processor, and a network between them that follows from a seed. */
#pragma once

#include "rig.h"

/* Chances are in thousandths, for each packet. */
struct weather {
	uint32_t loss, duplication, reordering;
	/* A host is not scheduled, or its socket is full, for up to 2 ms. For each of its turns. */
	uint32_t stall, jam;
	/* A bit of the payload changes, as the ICRC would never let it. */
	uint32_t damage;
	/* In nanoseconds: the way from host to host, and a receiver's work for each packet. */
	uint64_t latency, receive_cost;
	/* Nanoseconds that each byte takes of a link whose queue has no end. */
	uint64_t byte_time;
	/* Packets that a socket holds, or 0 for any number. */
	uint32_t capacity;
	/*
	 * Responders say no more than rxe does: one NAK for a gap, no ACK unasked, and no read
	 * again from before where it was last resumed.
	 */
	bool terse;
	/* Nothing from that host arrives. */
	bool cut[2];
	/* May be NULL. True loses the packet. */
	bool (*loses)(int from, const struct roce_packet *packet);
};

struct network_counts {
	uint64_t packets[2], flushes[2];
	uint64_t lost, duplicated, reordered, overflowed;
};

extern struct rig_host hosts[2];
extern struct weather weather;
extern struct network_counts network_counts;

void seed_random(uint64_t seed);
uint64_t draw(uint64_t bound);
bool chance(uint32_t thousandths);

/* Empties the network, clears its counts, and makes the weather fair. */
void network_start(uint32_t window);
/* A pair of QPs, one on each host. The second has the PSNs of `attr` the other way round. */
void network_connect(struct ibv_qp *qps[2], enum ibv_qp_type type, struct ibv_qp_attr attr);

/*
 * The host that is next to have something to do does it. Returns which, so that its program can
 * have a turn; or -1 if neither ever will.
 */
int network_step(void);
/* The host will have a turn by then. */
void network_alarm(int side, uint64_t delay);
/* Runs until the QP has a completion. */
struct ibv_wc network_await(struct ibv_qp *qp);
