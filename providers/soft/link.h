/*
 * What the engine asks of a link. The engine owns what verbs mean; a link carries requests to the
 * responder functions (responder.h) of the engine at the other end, and their outcomes back to the
 * send queue (send_queue.h).
 *
 * Ops run under the engine's lock unless they say otherwise. Those that return an errno have
 * explained it.
 */
#ifndef VB_SOFT_LINK_H
#define VB_SOFT_LINK_H

#include <infiniband/verbs.h>
#include <stdbool.h>

struct soft_channel;
struct soft_cq;
struct soft_device;
struct soft_engine;
struct soft_key;
struct soft_qp;
struct soft_srq;
struct soft_target_state;

/* A multicast group. The LID is 0 on a port that has none. */
struct soft_group_name {
	union ibv_gid gid;
	uint16_t lid;
};

/* Where the device's processes keep what XRC has them share: see target.h. */
struct soft_xrc_ops {
	/*
	 * This process joins a domain, which exists while any is in it. EEXIST and EAGAIN, which
	 * are not explained, say that O_EXCL or the lack of O_CREAT forbids it.
	 */
	int (*join)(uint64_t domain, int oflags, const char *call);
	void (*leave)(uint64_t domain);

	/* Gives an XRC SRQ its number, and takes that back. */
	int (*add_srq)(struct soft_srq *srq, const char *call);
	void (*remove_srq)(const struct soft_srq *srq);

	/* A new target, which this process holds. */
	int (*create)(uint64_t domain, uint32_t *number, const char *call);
	/* Keeps other processes from its state. NULL if no process holds such a target. */
	struct soft_target_state *(*lock)(uint32_t number);
	/* With `news`, the domain's other processes will call soft_target_refresh(). */
	void (*unlock)(uint32_t number, bool news);
	/* While it is locked. Letting go returns true if that has ended it. */
	int (*hold)(uint32_t number, const char *call);
	bool (*let_go)(uint32_t number);
};

/* What all of a process's devices stand on: the fabric, which numbers their QPs. */
struct soft_base_ops {
	/* Before the first device opens, and after the last has closed. Neither holds the lock. */
	int (*open)(const char *call);
	void (*close)(void);
	/* In the parent, around a fork. */
	void (*before_fork)(void);
	void (*after_fork)(void);
	/* In the child, before any device's. */
	void (*forked)(void);
};

/* An op is called only for its own device's objects, so one device costs another nothing. */
struct soft_link_ops {
	/*
	 * The device's first context opens, and its last has closed. These hold the lifecycle
	 * mutex and not the lock. They and `forked` may be NULL.
	 */
	int (*open)(struct soft_device *device);
	void (*close)(struct soft_device *device);
	/*
	 * In a forked child, for an open device: let go of all that is the parent's, and tell no
	 * peer. Its QPs then become `inherited` and fail. The child may make new ones, and `close`
	 * still follows.
	 */
	void (*forked)(struct soft_device *device);

	/* A program polls `cq` for `wanted` completions. May drop the lock to yield the core. */
	void (*poll)(struct soft_engine *engine, struct soft_cq *cq, uint32_t wanted);
	/* A program may be about to sleep until a completion event. */
	void (*expect_sleep)(struct soft_device *device);
	/*
	 * Optional: waits, without the lock, until the channel may have an event, and sets the
	 * engine's `sleeping_on` meanwhile. It may also return at once. `*woken_for_it` says that
	 * it has queued an event with no token. Gives 0, EINTR, or an error if the channel has
	 * gone.
	 */
	int (*sleep)(struct soft_channel *channel, bool *woken_for_it);
	/* Ends that wait. */
	void (*wake)(void);
	/* Handles all that has arrived. Unless `wholly`, a datagram may wait for its receive. */
	void (*catch_up)(struct soft_device *device, bool wholly);

	/* A region can now be reached from outside. This and `revoke` may be NULL. */
	void (*publish)(struct soft_engine *engine, struct soft_key *key);
	/* A region is going. Returns once no peer uses it, and may drop the lock meanwhile. */
	void (*revoke)(struct soft_engine *engine, const struct soft_key *key);

	/*
	 * Optional: zeroed pages that peers can map, or NULL; and the end of that, before they are
	 * unmapped. The latter may drop the lock meanwhile.
	 */
	void *(*share)(size_t size);
	void (*unshare)(struct soft_engine *engine, void *start);

	/* Its QP starts with struct local_qp, and so can take the local link. */
	bool has_local_qps;
	/* The size of the link's QP, which starts with struct soft_qp. */
	size_t qp_size;
	/* Gives the QP its number: local_qp_create() or local_numbers_take() does. */
	int (*qp_create)(struct soft_qp *qp);
	/* The QP is in RESET. */
	void (*qp_destroy)(struct soft_qp *qp);
	/*
	 * Optional: stands in for the whole of ibv_modify_qp(), where InfiniBand's rules for
	 * transitions and masks do not hold. soft_qp_change() carries out what it allows.
	 */
	int (*qp_modify)(struct soft_qp *qp, const struct ibv_qp_attr *attr, int mask);
	/*
	 * Before a connected QP takes an address vector, in INIT or a drained SQD: finds the way to
	 * the peer. In SQD it may make progress, and so the QP may fail meanwhile.
	 */
	int (*qp_connect)(struct soft_qp *qp, const struct ibv_qp_attr *attr);
	/*
	 * The state, or the attributes in `mask`, have changed. This may be called from inside any
	 * engine function that the link calls, so it must not make progress.
	 */
	void (*qp_changed)(struct soft_qp *qp, int mask);
	/* Returns once no peer still acts on the QP's old rights. May drop the lock meanwhile. */
	void (*qp_quiesce)(struct soft_qp *qp);

	/*
	 * A group gets its first QP here. Whatever is sent to it from now on must arrive. NULL on a
	 * device without multicast.
	 */
	int (*join)(struct soft_engine *engine, const struct soft_group_name *name,
		    const char *call);
	/* It has lost its last. */
	void (*leave)(struct soft_engine *engine, const struct soft_group_name *name);

	/* The send queue may have requests to start. */
	void (*transmit)(struct soft_qp *qp);
	/* An RC QP's own receive queue has grown, by enough if the link keeps `offered`. */
	void (*receives_posted)(struct soft_qp *qp);
	/* A receive is there for a QP that had to refuse a message for want of one. */
	void (*resume)(struct soft_qp *qp);

	/* NULL on a device without XRC. */
	const struct soft_xrc_ops *xrc;
};

#endif
