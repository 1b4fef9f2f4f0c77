#include "libibumad/report.h"

#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include <infiniband/umad.h>

#include "libibverbs/sentence.h"

/* Our libibverbs keeps each thread's last cause, in a program that has it. */
#pragma weak vb_explain
#pragma weak vb_explain_quietly

static _Thread_local char reason[VB_SENTENCE_MAX];
static atomic_int debug_level;

void mad_note(const char *format, ...)
{
	int saved_errno = errno;
	va_list args;

	va_start(args, format);
	vb_sentence_vformat(reason, format, args);
	va_end(args);
	errno = saved_errno;
}

void mad_report(const char *call, int error)
{
	if (vb_explain)
		vb_explain("%s: %s", call, reason);
	else
		vb_log(VB_LOG_WARN, "%s: %s", call, reason);
	mad_debug(call, "%s", reason);
	errno = error;
}

void mad_report_quietly(const char *call, int error)
{
	if (vb_explain_quietly)
		vb_explain_quietly("%s: %s", call, reason);
	errno = error;
}

int mad_debug_level(void)
{
	return atomic_load_explicit(&debug_level, memory_order_relaxed);
}

void mad_print(const char *call, const char *format, ...)
{
	char text[VB_SENTENCE_MAX];
	int saved_errno = errno;
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	fprintf(stderr, "ibwarn: [%d] %s: %s\n", getpid(), call, text);
	errno = saved_errno;
}

int umad_debug(int level)
{
	if (level >= 0)
		debug_level = level;
	return mad_debug_level();
}

int umad_init(void)
{
	return 0;
}

int umad_done(void)
{
	return 0;
}
