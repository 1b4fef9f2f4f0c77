/* What the files of the kernel's back end share. */
#ifndef VB_LIBRDMACM_UCMA_ENDPOINT_H
#define VB_LIBRDMACM_UCMA_ENDPOINT_H

#include <errno.h>
#include <pthread.h>

#include "common/list.h"
#include "librdmacm/device.h"
#include "librdmacm/ucma/abi.h"
#include "librdmacm/ucma/ucma.h"

struct ucma_file {
	int fd;
	_Atomic unsigned holders;
	/*
	 * Held from reading an event until it is delivered, which keeps events in order. The kernel
	 * names our objects by address, so whoever frees one first has the kernel forget it, and
	 * then passes through this lock.
	 */
	pthread_mutex_t lock;
};

struct ucma_endpoint {
	struct vb_cm_endpoint base;
	enum rdma_port_space space;
	enum ibv_qp_type qp_type;
	/* NULL until it is attached; `handle` is the kernel's name for it there. */
	struct ucma_file *file;
	uint32_t handle;
	/* As the kernel has them. */
	struct vb_cm_options options;
	struct vb_list memberships;
	/* For such a destination the kernel picks a device, but no network interface. */
	bool to_loopback;
	/* Held, from the first query that finds one. Events read it for their causes. */
	struct cm_device *_Atomic device;

	/* Under the file's lock: a CONNECT_RESPONSE is unanswered; the program has disconnected. */
	bool owes_answer, closing;
};

struct ucma_membership {
	struct vb_list in_endpoint;
	struct ucma_endpoint *endpoint;
	uint64_t tag;
	uint32_t handle;
};

static inline struct ucma_endpoint *ucma_endpoint_of(struct vb_cm_endpoint *endpoint)
{
	return vb_container_of(endpoint, struct ucma_endpoint, base);
}

static inline bool ucma_is_iwarp(const struct ucma_endpoint *endpoint)
{
	const struct cm_device *device = endpoint->device;

	return device && cm_device_is_iwarp(device);
}

/* file.c */

#define UCMA_LONGEST_REQUEST sizeof(struct rdma_ucm_accept)

/* Returns 0 or the kernel's errno. The request holds the address of any response. */
int ucma_command(struct ucma_file *file, uint32_t command, const void *request, size_t request_size,
		 size_t response_size);
#define ucma_send(file, command, request, response_size)                                           \
	({                                                                                         \
		_Static_assert(sizeof(request) <= UCMA_LONGEST_REQUEST, "it fits the message");    \
		ucma_command(file, RDMA_USER_CM_CMD_##command, &(request), sizeof(request),        \
			     response_size);                                                       \
	})

/* Waits until no event that has been read is still being delivered. */
void ucma_file_settle(struct ucma_file *file);

/* endpoint.c */

struct ucma_endpoint *ucma_endpoint_new(enum rdma_port_space space, enum ibv_qp_type qp_type);
/* Of an endpoint that no event can name. */
void ucma_endpoint_free(struct ucma_endpoint *endpoint);
void ucma_destroy_id(struct ucma_file *file, uint32_t handle);
int ucma_migrate_id(struct ucma_file *from, struct ucma_file *to, uint32_t handle);

/* event.c */

/* Needs the file's lock. A request that `left_in` holds is fetched from there; it may be NULL. */
int ucma_pull(struct ucma_file *file, struct ucma_file *left_in);

/* cause.c */

/* For an errno that means the same from any command. `action` completes "refused to". */
int ucma_fail(struct vb_cm_text *why, int error, const char *action);
/* Why an address does not resolve, or NULL for an unusual errno. */
const char *ucma_address_cause(int error);
/* NULL if nothing went wrong. May use `text`. */
const char *ucma_cause(const struct ucma_endpoint *endpoint, enum rdma_cm_event_type type,
		       int status, struct vb_cm_text *text);

/* The ops, from address.c, route.c, connect.c and multicast.c. */

int ucma_bind(struct vb_cm_endpoint *base, const union vb_cm_address *address,
	      struct vb_cm_text *why);
int ucma_listen(struct vb_cm_endpoint *base, unsigned backlog, struct vb_cm_text *why);
int ucma_resolve_address(struct vb_cm_endpoint *base, const union vb_cm_address *source,
			 const union vb_cm_address *destination, int timeout_ms,
			 struct vb_cm_text *why);

int ucma_resolve_route(struct vb_cm_endpoint *base, int timeout_ms, struct vb_cm_text *why);
int ucma_set_paths(struct vb_cm_endpoint *base, const struct ibv_path_data *paths, size_t count,
		   struct vb_cm_text *why);
int ucma_query(struct vb_cm_endpoint *base, struct vb_cm_route *route, struct vb_cm_text *why);
int ucma_qp_attr(struct vb_cm_endpoint *base, struct ibv_qp_attr *attr, int *mask,
		 struct vb_cm_text *why);

int ucma_connect(struct vb_cm_endpoint *base, const struct vb_cm_offer *offer,
		 struct vb_cm_text *why);
int ucma_accept(struct vb_cm_endpoint *base, const struct vb_cm_offer *offer,
		struct vb_cm_text *why);
int ucma_reject(struct vb_cm_endpoint *base, enum vb_cm_reject_reason reason, const void *data,
		uint8_t length, struct vb_cm_text *why);
int ucma_establish(struct vb_cm_endpoint *base, struct vb_cm_text *why);
int ucma_notify(struct vb_cm_endpoint *base, struct vb_cm_text *why);
int ucma_disconnect(struct vb_cm_endpoint *base, struct vb_cm_text *why);
/* Needs the file's lock. Returns the type of event that the program is to get for the kernel's. */
enum rdma_cm_event_type ucma_follow(struct ucma_endpoint *endpoint, enum rdma_cm_event_type type);

int ucma_join(struct vb_cm_endpoint *base, const union vb_cm_address *group, bool send_only,
	      uint64_t tag, struct vb_cm_text *why);
int ucma_leave(struct vb_cm_endpoint *base, uint64_t tag, struct vb_cm_text *why);

#endif
