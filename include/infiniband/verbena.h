/* What Verbena adds to the verbs interface: the reason for each failure. */
#ifndef INFINIBAND_VERBENA_H
#define INFINIBAND_VERBENA_H

#ifdef __cplusplus
extern "C" {
#endif

struct ibv_wc;

/*
 * One sentence on why this thread's most recent libibverbs, librdmacm or libibumad call failed, or
 * "" if none has. Like errno, it is meaningful only right after a failure. The thread's next
 * failure overwrites it.
 */
const char *verbena_last_error(void);

/*
 * One sentence on why a completion has an error status, or "" for a successful one. The process
 * remembers its 256 most recent causes; an older completion gets the general meaning of its status.
 * The thread's next call to this function overwrites the text.
 */
const char *verbena_wc_error(const struct ibv_wc *wc);

#ifdef __cplusplus
}
#endif

#endif
