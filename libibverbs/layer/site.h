/* Where the program called a verb. Noting a site is cheap; naming one is slow. */
#ifndef VB_LIBIBVERBS_LAYER_SITE_H
#define VB_LIBIBVERBS_LAYER_SITE_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "common/compiler.h"

#define VB_SITE_MAX 256

/* Without optimisation, rdma_post_send() is this deep in the header's inline functions. */
#define VB_SITE_FRAMES 5

/* Return addresses, from the innermost. Those past the program's own may be junk or NULL. */
struct vb_site {
	const void *frames[VB_SITE_FRAMES];
};

/* Such an inline function has a small frame, and a frame pointer. */
__attribute__((no_sanitize("address", "thread"))) static inline struct vb_site
vb_site_from(const void *inner, void *const *frame)
{
	struct vb_site site = { { inner } };

#if defined(__x86_64__) || defined(__aarch64__)
	for (int i = 1; i < VB_SITE_FRAMES; i++) {
		void *const *above = frame[0];

		if ((uintptr_t)above - (uintptr_t)frame > 512 || (uintptr_t)above % sizeof(void *))
			break;
		site.frames[i] = above[1];
		frame = above;
	}
#else
	(void)frame;
#endif
	return site;
}

static inline bool vb_site_starts_alike(const struct vb_site *a, const struct vb_site *b,
					int frames)
{
	return !memcmp(a->frames, b->frames, (size_t)frames * sizeof(a->frames[0]));
}

/* In a function that the program calls through a table. A few instructions. */
#define vb_site_of_caller() vb_site_from(__builtin_return_address(0), __builtin_frame_address(0))

/* Anywhere: unwinds to the first caller outside Verbena's libraries. About a microsecond. */
struct vb_site vb_site_by_unwinding(void);

/*
 * "function (file:line)" if addr2line is installed and finds them, and otherwise
 * "function (module+0xoffset)" or "module+0xoffset". Returns how many frames mattered. Keeps errno.
 */
int vb_site_name(struct vb_site site, char name[VB_SITE_MAX]);

#endif
