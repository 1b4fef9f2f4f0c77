/* What the rigs share that run the real engine on a link with no socket. */
#pragma once

#include "providers/soft/qp.h"

/* The program supplies it. */
_Noreturn void rig_fail(const char *file, int line, const char *condition);

#define CHECK(condition) ((condition) ? (void)0 : rig_fail(__FILE__, __LINE__, #condition))

/* The engine of every device that is opened here. */
extern struct soft_engine bare_engine;

/* The ops of a link on which nothing happens unless the test makes it. */
#define BARE_OPS                                                                                   \
	.poll = bare_poll, .catch_up = bare_catch_up, .qp_quiesce = bare_ignore,                   \
	.receives_posted = bare_ignore

void bare_poll(struct soft_engine *engine, struct soft_cq *cq, uint32_t wanted);
void bare_catch_up(struct soft_device *device, bool wholly);
void bare_ignore(struct soft_qp *qp);

void bare_device_init(struct soft_device *device, const struct soft_link_ops *link,
		      enum soft_protocol protocol);
struct ibv_context *bare_open(struct soft_device *device);

/* The type of the next asynchronous event, or -1. */
int bare_event(struct ibv_context *context);
