/* Why the calling thread's last call failed. */
#include <infiniband/verbena.h>

#include "libibverbs/core.h"
#include "libibverbs/sentence.h"

static _Thread_local char last_error[VB_SENTENCE_MAX];
static _Thread_local unsigned int recorded;

VB_PRINTF(1, 0) static void record(const char *format, va_list args)
{
	int saved_errno = errno;

	vb_sentence_vformat(last_error, format, args);
	recorded++;
	errno = saved_errno;
}

void vb_explain(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	record(format, args);
	va_end(args);
	vb_log(VB_LOG_WARN, "%s", last_error);
}

void vb_explain_quietly(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	record(format, args);
	va_end(args);
}

unsigned int vb_causes_recorded(void)
{
	return recorded;
}

const char *verbena_last_error(void)
{
	return last_error;
}
