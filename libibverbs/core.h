/*
 * What the core's own files share. None of it is exported.
 *
 * Inside, a step gives 0 or an explained errno, so steps chain as `first() ?: second()`. An
 * exported function converts the result to its own convention with one of the vb_as_*() below.
 */
#ifndef VB_LIBIBVERBS_CORE_H
#define VB_LIBIBVERBS_CORE_H

#include <errno.h>
#include <inttypes.h>

#include "libibverbs/provider.h"
#include "libibverbs/ranges.h"
#include "libibverbs/table.h"

static inline int vb_as_errno(int error)
{
	if (error)
		errno = error;
	return error;
}

static inline int vb_as_minus_one(int error)
{
	return vb_as_errno(error) ? -1 : 0;
}

static inline void *vb_as_pointer(int error, void *object)
{
	return vb_as_errno(error) ? NULL : object;
}

#define vb_require(call, pointer)                                                                  \
	((pointer) ? 0 : vb_fail(EINVAL, "%s: %s is NULL", call, #pointer))

static inline int vb_check_flags(const char *call, const char *field, uint64_t flags,
				 uint64_t defined)
{
	if (flags & ~defined)
		return vb_fail(EINVAL, "%s: %s has the undefined bits 0x%" PRIx64, call, field,
			       flags & ~defined);
	return 0;
}

/* For flags that ask for features: a program newer than the library can do without them. */
static inline int vb_check_features(const char *call, const char *field, uint64_t flags,
				    uint64_t defined)
{
	return vb_check_flags(call, field, flags, defined) ? EOPNOTSUPP : 0;
}

static inline int vb_check_range(const char *call, const char *field, int64_t value, int64_t least,
				 int64_t most)
{
	if (value < least || value > most)
		return vb_fail(EINVAL, "%s: %s is %" PRId64 "; it must be %" PRId64 " to %" PRId64,
			       call, field, value, least, most);
	return 0;
}

static inline int vb_check_index(const char *call, int index)
{
	if (index < 0)
		return vb_fail(EINVAL, "%s: index is %d; it must not be negative", call, index);
	return 0;
}

/* `size` is that of a structure in the header that the caller was compiled with. */
static inline int vb_check_size(const char *call, size_t size, size_t oldest)
{
	if (size < oldest)
		return vb_fail(EINVAL, "%s: the structure has %zu bytes; the oldest form has %zu",
			       call, size, oldest);
	return 0;
}

/* An object that is given must belong to the context `owner`. */
#define vb_check_owner_as(call, owner, object, name)                                               \
	(!(object) || (object)->context == (owner)                                                 \
		 ? 0                                                                               \
		 : vb_fail(EINVAL, "%s: %s belongs to another context", call, name))
#define vb_check_owner(call, owner, attr, field)                                                   \
	vb_check_owner_as(call, owner, (attr)->field, #field)

/* `context` may be NULL. */
static inline int vb_unsupported(const char *call, const struct ibv_context *context)
{
	return vb_fail(EOPNOTSUPP, "%s: not supported by %s", call,
		       context ? context->device->name : "any device");
}

/* Calls the provider: vb_invoke("ibv_dealloc_pd", pd->context, pd.dealloc, pd). */
#define vb_invoke(call, context, op, ...)                                                          \
	(vb_context_of(context)->ops->op ? vb_context_of(context)->ops->op(__VA_ARGS__)            \
					 : vb_unsupported(call, context))

/* Comes before the checks of a verb that programs try in order to learn whether a device has it. */
#define vb_needs(call, context, op)                                                                \
	(vb_context_of(context)->ops->op ? 0 : vb_unsupported(call, context))

/* The optional range is for hints, which whoever does not know them ignores. */
#define VB_ACCESS_KNOWN (((IBV_ACCESS_FLUSH_PERSISTENT << 1) - 1) | IBV_ACCESS_RELAXED_ORDERING)
#define VB_ACCESS_ALLOWED (VB_ACCESS_KNOWN | IBV_ACCESS_OPTIONAL_RANGE)

/* ah.c: the ranges that no device exceeds. Sentences put `prefix` before a field's name. */
int vb_check_port(const char *call, const char *prefix, const char *field, uint8_t port);
int vb_check_address(const char *call, const char *prefix, const struct ibv_ah_attr *address);

/* buffer.c: the range must lie in a buffer that was allocated for `pd`. */
int vb_check_buffer(const char *call, const struct ibv_buf *buf, const struct ibv_pd *pd,
		    const void *addr, size_t length);

/* events.c: which member of an event's `element` is set. */
enum vb_event_subject {
	VB_ABOUT_PORT,
	VB_ABOUT_CQ,
	VB_ABOUT_QP,
	VB_ABOUT_SRQ,
	VB_ABOUT_WQ
};
enum vb_event_subject vb_event_subject(enum ibv_event_type type);

/* explain.c: changes whenever the calling thread records a cause. */
unsigned int vb_causes_recorded(void);

/* explain_wc.c: verbena_wc_error() for a failed completion, into VB_SENTENCE_MAX bytes. */
void vb_wc_error(const struct ibv_wc *wc, char *sentence);

/* gid.c: finds the index of `gid` among the port's entries of that type. */
int vb_find_gid(const char *call, struct ibv_context *context, uint32_t port,
		const union ibv_gid *gid, enum ibv_gid_type type, uint32_t *index);

/* log.c: reads VERBENA_LOG again. */
void vb_log_configure(void);

/* mr.c */
int vb_check_access(const char *call, unsigned int access);

/* query.c */
int vb_query_device(const char *call, struct ibv_context *context, struct ibv_device_attr_ex *attr);
int vb_query_port(const char *call, struct ibv_context *context, uint32_t port,
		  struct ibv_port_attr *attr);

/* query.c: fills a caller's structure that may be older, and smaller, or newer than ours. */
void vb_copy_out(void *to, size_t to_size, const void *from, size_t from_size);

#endif
