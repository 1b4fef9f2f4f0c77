/* Where the program called a verb. Noting a site is cheap; naming one is slow. */
#ifndef VB_LIBIBVERBS_LAYER_SITE_H
#define VB_LIBIBVERBS_LAYER_SITE_H

#include <stdbool.h>
#include <stdint.h>

#include "common/compiler.h"

#define VB_SITE_MAX 256

/* Return addresses. Without optimisation `inner` lies in an inline function of the header. */
struct vb_site {
	const void *inner, *outer;
};

/* Such an inline function has a small frame, and a frame pointer. Anything else gives junk. */
__attribute__((no_sanitize("address", "thread"))) static inline const void *
vb_site_outer(void *const *frame)
{
#if defined(__x86_64__) || defined(__aarch64__)
	void *const *above = frame[0];

	if ((uintptr_t)above - (uintptr_t)frame <= 128 && !((uintptr_t)above % sizeof(void *)))
		return above[1];
#else
	(void)frame;
#endif
	return NULL;
}

/* In a function that the program calls through a table. A few instructions. */
#define vb_site_of_caller()                                                                        \
	((struct vb_site){ __builtin_return_address(0), vb_site_outer(__builtin_frame_address(0)) })

/* Anywhere: unwinds to the first caller outside Verbena's libraries. About a microsecond. */
struct vb_site vb_site_by_unwinding(void);

/*
 * "function (file:line)" if addr2line is installed and finds them, and otherwise
 * "function (module+0xoffset)" or "module+0xoffset". Returns whether `outer` mattered. Keeps errno.
 */
bool vb_site_name(struct vb_site site, char name[VB_SITE_MAX]);

#endif
