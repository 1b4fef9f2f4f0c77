/* A context, and the record of the objects made in it, which closing it destroys. */
#ifndef VB_SOFT_CONTEXT_H
#define VB_SOFT_CONTEXT_H

#include "providers/soft/device.h"

struct soft_context {
	struct soft_engine *engine;
	struct soft_device *device;
	struct vb_list node;
	struct vb_list objects[SOFT_KINDS];
	/* Asynchronous events that the program has not yet read. */
	struct vb_list events;
	struct vb_context core;
};

/* Part of every object. */
struct soft_object {
	struct soft_context *context;
	struct vb_list node;
	/* Frees the object, which nothing uses any more. Called after soft_enter(). */
	void (*discard)(struct soft_object *object);
	enum soft_kind kind;
	uint32_t handle;
	/* Other objects that refer to this one. */
	uint32_t users;
	uint32_t events_queued;
	uint32_t events_read;
	struct soft_loan *loans;
};

static inline struct soft_context *soft_context_of(struct ibv_context *context)
{
	return vb_container_of(vb_context_of(context), struct soft_context, core);
}

int soft_context_open(struct vb_device *device, struct vb_context **opened);
void soft_context_close(struct vb_context *core);
void soft_context_forked(struct soft_context *context);

/* These need the lock. Adding fails, in the name of `call`, at the device's limit. */
int soft_object_add(struct soft_object *object, struct soft_context *context, enum soft_kind kind,
		    void (*discard)(struct soft_object *), const char *call);
void soft_object_remove(struct soft_object *object);

/* The whole of a destroy op for an object that has no events: takes the lock, may give EBUSY. */
int soft_object_destroy(struct soft_object *object, const char *call);

/* EBUSY, explained, if other objects refer to this one. */
int soft_object_check_unused(const struct soft_object *object, const char *call);

/* ENOMEM, explained. */
int soft_no_memory(const char *call, size_t bytes) VB_COLD;

#endif
