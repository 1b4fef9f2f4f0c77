/* What the checker tells the user: each finding once for each call site, and a summary. */
#ifndef VB_LIBIBVERBS_CHECK_FINDINGS_H
#define VB_LIBIBVERBS_CHECK_FINDINGS_H

#include "libibverbs/layer/site.h"

enum check_kind {
	CHECK_BUFFER_CHANGED,
	CHECK_UNKNOWN_LKEY,
	CHECK_OUTSIDE_MR,
	CHECK_WRONG_PD,
	CHECK_NOT_WRITABLE,
	CHECK_MR_IN_USE,
	CHECK_UNSIGNALLED,
	CHECK_SMALL_CQ,
	CHECK_UNARMED,
	CHECK_UNACKNOWLEDGED,
	CHECK_LEAK,
	CHECK_KINDS
};

/* Reads VERBENA_CHECK. Once it has been on, the process ends with a summary. */
bool check_is_wanted(void);
bool check_was_wanted(void);

/* `posted` is where the request concerned was posted, if that is elsewhere. Keeps errno. */
void check_report(enum check_kind kind, struct vb_site site, const struct vb_site *posted,
		  const char *format, ...) VB_PRINTF(4, 5) VB_COLD;

/* Prints the summary, and fails the process if that was asked for. */
void check_summarise(uint64_t requests, uint64_t objects);

/* Around a fork. The child starts with no findings. */
void check_findings_lock(void);
void check_findings_unlock(void);
void check_findings_forked(void);

static inline const char *check_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

#endif
