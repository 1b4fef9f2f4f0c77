/* The addresses that soft0 serves: those of this host, and its own GID. */
#ifndef VB_SOFT_LOCAL_CM_HOST_H
#define VB_SOFT_LOCAL_CM_HOST_H

#include "libibverbs/provider_cm.h"

/* The host part, in a form that is the same for every AF_IB address of the port. */
struct in6_addr cm_host_key(const union vb_cm_address *address);
bool cm_host_equal(const union vb_cm_address *a, const union vb_cm_address *b);

/* These return 0 for the wildcard or an address that it serves, or else what passes one on. */
int cm_host_check_source(struct ibv_context *context, const union vb_cm_address *address,
			 struct vb_cm_text *why);
int cm_host_check_destination(struct ibv_context *context, const union vb_cm_address *address,
			      struct vb_cm_text *why);

bool cm_host_is_group(const union vb_cm_address *address);

/* Makes a wildcard the loopback address of its kind. */
void cm_host_default_to_loopback(union vb_cm_address *address);

#endif
