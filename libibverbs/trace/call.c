/* The steps of one traced call. */
#include <fcntl.h>
#include <infiniband/verbena.h>
#include <poll.h>
#include <signal.h>

#include "common/escape.h"
#include "libibverbs/core.h"
#include "libibverbs/trace/parts.h"

/* Kept back from the arguments, so that a failure and its cause always fit. */
#define RESULT_ROOM (VB_SENTENCE_MAX + 128)

/* Where on its stack the thread began the program's call that it is in, or 0. */
static _Thread_local uintptr_t outer_frame;

void vb_trace_mute_thread(void)
{
	outer_frame = UINTPTR_MAX;
}

/*
 * A longjmp or a cancellation leaves `outer_frame` behind. A call that is truly inside another is
 * deeper by its own struct vb_trace at least, unless a signal handler has changed stacks.
 */
static bool is_inner(uintptr_t frame)
{
	stack_t stack;

	if (!outer_frame)
		return false;
	return frame + sizeof(struct vb_trace) <= outer_frame ||
	       (!sigaltstack(NULL, &stack) && (stack.ss_flags & SS_ONSTACK));
}

VB_NOINLINE void vb_trace_begin(struct vb_trace *call, const char *name)
{
	uintptr_t frame = (uintptr_t)__builtin_frame_address(0);

	call->saved_errno = errno;
	call->name = name;
	call->inner = is_inner(frame);
	if (!call->inner)
		outer_frame = frame;
	call->folded = false;
	call->causes = vb_causes_recorded();
	call->separator = "";
	call->length = 0;
	call->limit = sizeof(call->text) - RESULT_ROOM;
	vb_trace_put(call, "%s(", name);
}

static bool would_sleep(int fd)
{
	struct pollfd ready = { .fd = fd, .events = POLLIN };
	int flags = fcntl(fd, F_GETFL), cancel_state;
	bool sleeps;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	sleeps = flags >= 0 && !(flags & O_NONBLOCK) && !poll(&ready, 1, 0);
	pthread_setcancelstate(cancel_state, NULL);
	return sleeps;
}

void vb_trace_may_wait(struct vb_trace *call, int fd)
{
	size_t length = call->length;

	if (call->inner || !would_sleep(fd))
		return;
	vb_trace_flush_idle();
	vb_trace_put(call, ") waits");
	vb_trace_write(call->text);
	call->length = length;
}

void vb_trace_enter(struct vb_trace *call)
{
	call->length = vb_min(call->length, call->limit - 1);
	call->limit = sizeof(call->text);
	vb_trace_put(call, ")");
	errno = call->saved_errno;
}

void vb_trace_returned(struct vb_trace *call)
{
	call->saved_errno = errno;
}

void vb_trace_cause(struct vb_trace *call)
{
	char cause[VB_SENTENCE_MAX * 2];

	/* Otherwise the thread's last cause is that of an earlier call. */
	if (vb_causes_recorded() != call->causes) {
		vb_escape_line(cause, sizeof(cause), verbena_last_error(), SIZE_MAX);
		vb_trace_put(call, ": %s", cause);
	}
}

static void show_failure(struct vb_trace *call, int error)
{
	call->separator = call->text[call->length - 1] == ' ' ? "" : " ";
	vb_trace_enum(call, NULL, vb_trace_errors, (unsigned int)error);
	vb_trace_cause(call);
}

bool vb_trace_result(struct vb_trace *call, int error, const char *format, ...)
{
	va_list args;

	if (call->inner)
		return false;
	vb_trace_put(call, " = ");
	va_start(args, format);
	vb_trace_vput(call, format, args);
	va_end(args);
	if (error)
		show_failure(call, error);
	call->separator = " -> ";
	return !error;
}

void vb_trace_idle(struct vb_trace *call, enum vb_trace_kind kind, const void *object,
		   const char *result)
{
	char name[VB_TRACE_NAME_MAX];

	call->folded = true;
	if (!call->inner)
		vb_trace_count_idle(call->name, vb_trace_name(kind, object, name), result);
}

void vb_trace_end(struct vb_trace *call)
{
	if (!call->inner && !call->folded) {
		vb_trace_flush_idle();
		vb_trace_write(call->text);
	}
	if (!call->inner)
		outer_frame = 0;
	errno = call->saved_errno;
}
