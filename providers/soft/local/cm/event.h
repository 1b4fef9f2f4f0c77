/* How each of the software devices' connection managers hands librdmacm an event. */
#ifndef VB_SOFT_LOCAL_CM_EVENT_H
#define VB_SOFT_LOCAL_CM_EVENT_H

#include "libibverbs/provider_cm.h"

/* Returns an errno if librdmacm does not take it. */
int soft_cm_deliver(struct vb_cm_endpoint *endpoint, const struct vb_cm_event *event);
/* The same, for an op that then fails. */
int soft_cm_announce(struct vb_cm_endpoint *endpoint, const struct vb_cm_event *event,
		     struct vb_cm_text *why);

#endif
