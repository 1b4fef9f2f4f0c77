/*
 * Carries the libraries across a fork by another thread. They share one set of fork handlers, which
 * first lets set-up end that no lock of theirs could cover: a dlopen, a pthread_once, a descriptor
 * that is not yet recorded.
 */
#ifndef VB_LIBIBVERBS_FORKING_H
#define VB_LIBIBVERBS_FORKING_H

#include <stdbool.h>

/*
 * Between these, the thread is not cancelled, and a fork waits. They nest, and any number of
 * threads may be between them. The outermost must come before any lock that a watcher takes.
 */
void vb_setup_begin(void);
void vb_setup_end(void);

/* As for pthread_atfork(), which could join a fork halfway, or be repeated by the child. */
struct vb_fork_watcher {
	void (*before)(void);
	void (*in_parent)(void);
	void (*in_child)(void);

	_Atomic bool watching;
	struct vb_fork_watcher *older, *newer;
};

/* Not under a lock that a watcher takes. Later calls for the same watcher do nothing. */
void vb_watch_forks(struct vb_fork_watcher *watcher);

#endif
