/*
 * Packets on their way out. Equal ones for one process, and then a shorter one, form a train, which
 * the kernel takes as one datagram and cuts up as late as it can.
 *
 * They leave by sockets of this process's own, so that ICMP errors come back to it. There is one
 * for each slot that it sends to: a receiving adapter may join the packets of one source port into
 * a train, which is then steered by its first.
 */
#ifndef VB_SOFT_ROCE_OUTBOX_H
#define VB_SOFT_ROCE_OUTBOX_H

#include "providers/soft/net/pump.h"
#include "providers/soft/roce/mad.h"

#define ROCE_OUTBOX_TRAINS 32U
/* Two full trains and a little, which stay in the cache between being written and being sent. */
#define ROCE_OUTBOX_BYTES (136U * 1024)

struct roce_device;

struct roce_sender {
	struct net_source source;
	struct roce_device *device;
	int family;
	uint16_t port;
};

struct roce_train {
	struct roce_path path;
	/* NULL if there is no socket; then `error` says why. */
	struct roce_sender *sender;
	int error;
	uint8_t *bytes;
	uint32_t length;
	/* Of each packet but the last. */
	uint32_t size;
	uint32_t count;
	uint8_t slot;
};

struct roce_outbox {
	/* Trains from `first` up to `count` have yet to go. */
	uint32_t first;
	uint32_t count;
	uint32_t used;
	/* What the latest room was for. */
	uint32_t offered_size;
	/* The kernel or the interface has refused a train, so each packet goes alone. */
	bool unsegmented;
	/* The socket that is full, or NULL. */
	struct roce_sender *blocked;
	/* Meanwhile this checks that it is getting emptier than `backlog`. */
	struct soft_timer patience;
	uint32_t backlog;
	struct roce_train trains[ROCE_OUTBOX_TRAINS];
	/* By whether it is IPv4, and by slot. */
	struct roce_sender *senders[2][ROCE_SLOTS];
	uint8_t bytes[ROCE_OUTBOX_BYTES] VB_ALIGNED(VB_CACHE_LINE);
};

static inline uint8_t roce_slot_of_qp(uint32_t qp_num)
{
	return (uint8_t)(qp_num >> 8);
}

/* NULL for want of memory. */
struct roce_outbox *roce_outbox_create(void);

/* These three are as struct roce_port_ops says. */
uint8_t *roce_outbox_room(struct roce_device *device, const struct roce_path *path, uint32_t qp_num,
			  uint32_t size, uint32_t *count);
void roce_outbox_commit(struct roce_outbox *outbox, uint32_t count);
void roce_outbox_flush(struct roce_device *device);

/* Sends one packet, which lacks only its ICRC, past any that wait. Returns 0 or an errno. */
int roce_outbox_send_now(struct roce_device *device, const struct roce_path *path, uint32_t qp_num,
			 uint8_t *packet, uint32_t size);

/* Opens the socket that QP's packets will take, if it is not open. Returns 0 or an errno. */
int roce_outbox_prepare(struct roce_device *device, const union ibv_gid *host, uint32_t qp_num);

/* Before closing: gives what waits for a full socket a short time to leave. */
void roce_outbox_drain(struct roce_device *device);
/* Closes the sockets, and sends nothing. */
void roce_outbox_destroy(struct roce_outbox *outbox);

#endif
