/*
 * The RC, UC and UD transports, with no I/O: a shell hands in parsed packets, and supplies memory
 * for packets, the time and timers. Everything runs under the engine's lock.
 */
#ifndef VB_SOFT_ROCE_TRANSPORT_H
#define VB_SOFT_ROCE_TRANSPORT_H

#include <errno.h>

#include "providers/soft/device.h"
#include "providers/soft/roce/core/packet.h"
#include "providers/soft/roce/core/state.h"

/* The most parts in one store or load, and the most packets in one call of room(). */
#define ROCE_MAX_RUN 64U

struct roce_port_ops {
	/*
	 * Memory for 1 to `*count` packets of `size` bytes each, ICRC included, back to back; sets
	 * `*count`. NULL if the socket is full: roce_port_work() tries again. Packets leave in
	 * order, so equal ones for one QP, and then a shorter one, can join the train before them.
	 */
	uint8_t *(*room)(struct roce_port *port, const union ibv_gid *source,
			 const struct ibv_ah_attr *address, uint32_t qp_num, uint32_t size,
			 uint32_t *count);
	/* Follows each room() that gave some: so many, maybe 0, lack only their ICRC. */
	void (*commit)(struct roce_port *port, uint32_t count);
	/* Sends what is committed, if anything. Of the core it may call only roce_port_note(). */
	void (*flush)(struct roce_port *port);

	/* As net/guard.h. */
	bool (*store)(void *registered, const struct iovec *parts, int count, bool last);
	bool (*load)(const struct iovec *parts, int count, const void *registered);

	uint64_t (*now)(struct roce_port *port);
	/* soft_timer_start() on the engine's timers. The core starts few, and lets them run out. */
	void (*start_timer)(struct roce_port *port, struct soft_timer *timer, uint64_t deadline);
	/* Outside roce_receive() and roce_port_work(), work has come up for the latter. */
	void (*wake)(struct roce_port *port);

	/*
	 * May be NULL. True if UD request `sq.sent` is not for the wire. The shell then either
	 * moves `sq.sent` past it, or calls roce_transmit() when it can.
	 */
	bool (*divert)(struct roce_transport *transport);
};

/* `window` is how many bytes of payload a peer's socket buffer can be taken to hold. */
void roce_port_init(struct roce_port *port, const struct roce_port_ops *ops, uint32_t window);

/*
 * Sends what is due: acknowledgements, and requests and responses that waited. Call it after each
 * batch of roce_receive(), and again for as long as roce_port_busy(). With `hold`, which a polling
 * program passes, an ACK may wait some microseconds to leave with the program's reply.
 */
void roce_port_work(struct roce_port *port, bool hold);

static inline bool roce_port_busy(const struct roce_port *port)
{
	return !vb_list_empty(&port->ready) || !vb_list_empty(&port->owing);
}

/* Sending to `host` failed with this errno, at once or by ICMP. It only goes into causes. */
void roce_port_note(struct roce_port *port, const union ibv_gid *host, int error);
/* Stands for ICMP's "time exceeded", which has no errno of its own. */
#define ROCE_OUT_OF_HOPS ELOOP
/* What such an errno means for a packet. */
const char *roce_obstacle(int error);

/* For a new QP, whose `transport` is zeroed. */
void roce_transport_init(struct roce_transport *transport, struct roce_port *port,
			 struct soft_qp *qp);
/* For the link's qp_connect. Returns 0, or ENOMEM, which it has not explained. */
int roce_transport_connect(struct roce_transport *transport, const struct ibv_ah_attr *address);
/* For qp_changed, in every state. After RESET the core holds nothing of the QP's. */
void roce_transport_changed(struct roce_transport *transport, int mask);
/* For the link's transmit and resume. */
void roce_transmit(struct roce_transport *transport);
void roce_resume(struct roce_transport *transport);

/*
 * Packets for this QP that came one way, and whose ICRCs are good. A longer run costs less a
 * packet. The route's length is not used, and only UD looks at more than its addresses.
 */
void roce_receive(struct roce_transport *transport, const struct soft_route *route,
		  const struct roce_packet *packets, uint32_t count);

#endif
