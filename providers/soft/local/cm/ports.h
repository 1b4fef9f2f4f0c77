/* Who owns which port of a device, and who listens there. All under the mail lock. */
#ifndef VB_SOFT_LOCAL_CM_PORTS_H
#define VB_SOFT_LOCAL_CM_PORTS_H

#include "libibverbs/provider_cm.h"
#include "providers/soft/local/cm/index.h"

#define CM_PORT_SPACES 4
#define CM_SEATS (1U << 16)

/* Bytes of the ports file, from `start` up to but not including `end`. */
struct cm_span {
	uint64_t start, end;
};

/* One device's ports. Its owner sets the first three fields, with -1 in `fd`. */
struct cm_ports {
	/* In the fabric directory. */
	char file[32];
	/* How many processes may listen, at most CM_SEATS. */
	uint32_t seats;
	int fd;
	bool seated;
	uint64_t seat;
	unsigned next_ephemeral;
	struct cm_index claims;
};

struct cm_claim_terms {
	/* Other shared claims may overlap this one. */
	bool shared;
	/* The IPv6 wildcard leaves IPv4 alone. */
	bool ipv6_only;
	/* Takes the port on every address. */
	bool whole_port;
};

/* A port that this process holds. A zeroed claim holds none. */
struct cm_claim {
	struct cm_entry entry;
	struct cm_ports *ports;
	/* Below CM_PORT_SPACES. */
	uint8_t space;
	bool listening;
	struct cm_claim_terms terms;
	union vb_cm_address address;
	struct cm_span span;
};

static inline bool cm_claim_held(const struct cm_claim *claim)
{
	return claim->entry.link;
}

/* Port 0 takes a free one, which claim->address then shows. */
int cm_claim_take(struct cm_ports *ports, struct cm_claim *claim, uint8_t space,
		  const union vb_cm_address *address, struct cm_claim_terms terms,
		  struct vb_cm_text *why);

/* A failure leaves the claim as it was. */
int cm_claim_change(struct cm_claim *claim, struct cm_claim_terms terms, struct vb_cm_text *why);

/* Makes the claim exclusive, and lets other processes find it. */
int cm_claim_listen(struct cm_claim *claim, struct vb_cm_text *why);

void cm_claim_release(struct cm_claim *claim);

/* This process's listener for the address, or NULL. */
struct cm_claim *cm_ports_own_listener(struct cm_ports *ports, uint8_t space,
				       const union vb_cm_address *address);

/* Sets `node` to the process that listens at the address, or to 0. */
int cm_ports_find_listener(struct cm_ports *ports, uint8_t space,
			   const union vb_cm_address *address, uint64_t *node,
			   struct vb_cm_text *why);

/* Does any id in the fabric hold the address? Only after cm_ports_find_listener(). */
bool cm_ports_claimed(struct cm_ports *ports, uint8_t space, const union vb_cm_address *address);

/*
 * A listener that is about to go leaves a trace, by which duplicates of the requests that it took
 * still find this process. Traces claim nothing, and are all wiped together.
 */
void cm_claim_leave_trace(const struct cm_claim *claim);
void cm_ports_wipe_traces(struct cm_ports *ports);
/* Another process with a trace at the port, or 0. Only after cm_ports_find_listener(). */
uint64_t cm_ports_find_trace(struct cm_ports *ports, uint8_t space, uint16_t port);

/* Gives up every port at once. The claims are then released with no further effect. */
void cm_ports_close(struct cm_ports *ports);

#endif
