/* Errors that tell of a lack which may pass, and so must not be taken for an answer, or kept. */
#ifndef VB_COMMON_SHORTAGE_H
#define VB_COMMON_SHORTAGE_H

#include <errno.h>
#include <stdbool.h>

static inline bool vb_is_shortage(int error)
{
	return error == ENOMEM || error == ENOBUFS || error == EMFILE || error == ENFILE ||
	       error == ENOSPC || error == EDQUOT || error == ENOLCK || error == EAGAIN;
}

#endif
