/* What the files of the state machine share. */
#ifndef VB_SOFT_ROCE_CM_INTERNAL_H
#define VB_SOFT_ROCE_CM_INTERNAL_H

#include "providers/soft/roce/cm/machine.h"

/* machine.c */
int ibcm_open(struct ibcm *machine, const struct roce_path *path, enum ibcm_state state,
	      struct ibcm_connection **connection);
/* Stops the timer, and starts what the new state needs but for a message. */
void ibcm_enter(struct ibcm_connection *connection, enum ibcm_state state);
/* Gives news that ends the connection, and takes it from its owner. */
void ibcm_report_end(struct ibcm_connection *connection, struct ibcm_news news);
/* The same, and enters TIME_WAIT. */
void ibcm_end(struct ibcm_connection *connection, struct ibcm_news news);
void ibcm_confirm(struct ibcm_connection *connection);

struct cm_key ibcm_key(const struct ibcm *machine, const struct roce_path *path, uint64_t number);
static inline struct cm_key ibcm_own_key(uint32_t number)
{
	return (struct cm_key){ 0, number };
}

#define ibcm_find(machine, index, key)                                                             \
	({                                                                                         \
		struct cm_entry *entry_ = cm_index_find(&(machine)->index, key);                   \
		entry_ ? vb_container_of(entry_, struct ibcm_connection, index) : NULL;            \
	})

/* A message with the connection's ids, transaction and so on. */
struct ibcm_message ibcm_compose(const struct ibcm_connection *connection, enum ibcm_type type);
void ibcm_send(struct ibcm_connection *connection, const struct ibcm_message *message);
/* Sends `last` now, and again until the state changes or `patience` runs out. */
void ibcm_repeat(struct ibcm_connection *connection, uint64_t patience);
/* Sends `last` again after `wait`, and from then on less and less often. */
void ibcm_repeat_after(struct ibcm_connection *connection, uint64_t wait);
/* The client of a request that is not yet answered has shown that it still waits. */
void ibcm_keep_request(struct ibcm_connection *connection);

/* probe.c */
void ibcm_probe_add(struct ibcm_connection *connection);
void ibcm_probe_remove(struct ibcm_connection *connection);
/* The connection was found dead, so the next of its process is probed at once. */
void ibcm_probe_next(struct ibcm_connection *connection);

#endif
