/* Completion channels. */
#ifndef VB_SOFT_CHANNEL_H
#define VB_SOFT_CHANNEL_H

#include "providers/soft/context.h"

struct soft_channel {
	struct ibv_comp_channel ibv;
	struct soft_object object;
	/* CQs with events that the program has not read. */
	struct vb_list ready;
	/* The lock's holder will take the next event, which therefore needs no token. */
	bool has_taker;
};

static inline struct soft_channel *soft_channel_of(struct ibv_comp_channel *channel)
{
	return vb_container_of(channel, struct soft_channel, ibv);
}

int soft_channel_create(struct ibv_context *context, struct ibv_comp_channel **created);
int soft_channel_destroy(struct ibv_comp_channel *ibv);
int soft_channel_get_event(struct ibv_comp_channel *ibv, struct ibv_cq **found);

/* These need the lock. */
void soft_channel_notify(struct soft_cq *cq);
void soft_channel_withdraw(struct soft_cq *cq);
void soft_channel_forked(struct soft_channel *channel);

#endif
