/*
 * Failures and debugging. Choosing a port tries many that do not fit, so finding a fault only notes
 * its reason, and an exported call reports the last one if it fails.
 */
#ifndef VB_LIBIBUMAD_REPORT_H
#define VB_LIBIBUMAD_REPORT_H

#include <errno.h>

#include "common/compiler.h"
#include "common/shortage.h"

/* Keeps errno. */
void mad_note(const char *format, ...) VB_PRINTF(1, 2) VB_COLD;

/* Inside, a function returns 0 or an errno: `return mad_because(EIO, "%s is empty", path)`. */
#define mad_because(error, ...)                                                                    \
	({                                                                                         \
		int because_ = (error);                                                            \
		mad_note(__VA_ARGS__);                                                             \
		because_;                                                                          \
	})

#define mad_require(pointer) ((pointer) ? 0 : mad_because(EINVAL, #pointer " is NULL"))

/* For what may be missing or unfit. To overlook a shortage too would give a wrong answer. */
static inline int mad_only_shortage(int error)
{
	return vb_is_shortage(error) ? error : 0;
}

/* Records the reason for verbena_last_error(), logs it, and sets errno to `error`. */
void mad_report(const char *call, int error) VB_COLD;
/* The same without logging, for what is routine in an event loop. */
void mad_report_quietly(const char *call, int error);

/* What most calls return: 0, or the error negated and reported. */
static inline int mad_result(const char *call, int error)
{
	if (error)
		mad_report(call, error);
	return -error;
}

/* As umad_debug() has set it. */
int mad_debug_level(void);

/* One line on stderr, in the form that the InfiniBand tools use. Keeps errno. */
void mad_print(const char *call, const char *format, ...) VB_PRINTF(2, 3) VB_COLD;

#define mad_debug(call, ...) (mad_debug_level() ? mad_print(call, __VA_ARGS__) : (void)0)

#endif
