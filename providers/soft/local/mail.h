/*
 * What the local link offers its connection manager: an identity in the fabric, and short reliable
 * messages between processes. Mail shares the rings with data, so it needs no descriptor per
 * connection and arrives after the requests sent before it.
 *
 * One lock, the engine's, covers the link and the connection manager. Everything here but
 * local_mail_lock() needs it, and every callback runs under it, in whichever thread is making
 * progress. Code under the lock must not block or call a verb.
 */
#ifndef VB_SOFT_LOCAL_MAIL_H
#define VB_SOFT_LOCAL_MAIL_H

#include <stddef.h>
#include <stdint.h>

#include "providers/soft/timer.h"

#define LOCAL_MAIL_MAX 1024

void local_mail_lock(void);
void local_mail_unlock(void);

/*
 * Joins the fabric unless this process has already; it stays until its last soft0 context closes.
 * Needs an open context. `call` names the caller in the explanation of a failure.
 */
int local_mail_join(const char *call);

/* After joining: this process's identity, never 0 and never reused, and the fabric directory. */
uint64_t local_mail_self(void);
int local_mail_directory(void);

/*
 * Queues a message for process `node`, which may be this one. It never waits and never calls back.
 * Messages arrive once and in order, or else local_cm_peer_lost() follows. Returns 0 or an errno,
 * unexplained (ENOMEM, or EMFILE and the like for a new peer).
 */
int local_mail_send(uint64_t node, const void *message, size_t length);

/* For want of a message that `node` must not miss: drops it, so neither side waits for ever. */
void local_mail_break_off(uint64_t node);

/* Do so many messages wait here for `node` that one which may be lost is better dropped? */
bool local_mail_congested(uint64_t node);

/* Runs timer->expire under the lock once vb_now() reaches `deadline`. See soft_timer_cancel(). */
void local_mail_timer_start(struct soft_timer *timer, uint64_t deadline);

/* The connection manager's side. `message` is a private, aligned and unchecked copy. */
void local_cm_receive(uint64_t node, const void *message, size_t length);
/* `why` completes "the peer process ...". Its last messages came before this. */
void local_cm_peer_lost(uint64_t node, const char *why);
/* On leaving the fabric, or in a forked child: drop every id and descriptor, send nothing. */
void local_cm_forget(void);

extern const struct vb_cm_ops local_cm_ops;

#endif
