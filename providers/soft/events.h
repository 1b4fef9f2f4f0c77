/* A context's asynchronous events. All but soft_events_get() need the lock. */
#ifndef VB_SOFT_EVENTS_H
#define VB_SOFT_EVENTS_H

#include "providers/soft/context.h"

/* `element` is the object's public structure. */
void soft_events_raise(struct soft_object *object, void *element, enum ibv_event_type type) VB_COLD;
void soft_events_raise_for_port(struct soft_context *context, enum ibv_event_type type);

/* Takes back an object's events that the program has not read. */
void soft_events_withdraw(struct soft_object *object);

/* Drops all that are queued, and leaves the descriptor as it is. */
void soft_events_discard(struct soft_context *context);
void soft_events_forked(struct soft_context *context);

int soft_events_get(struct ibv_context *ibv, struct ibv_async_event *event);

#endif
