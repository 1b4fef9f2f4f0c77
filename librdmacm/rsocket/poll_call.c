#include "librdmacm/rsocket/poll_call.h"

#include <errno.h>

#include "common/thread.h"

void rs_poll_call_init(struct rs_poll_call *call, const char *name, uint64_t time)
{
	call->name = name;
	call->deadline = !time || time == VB_NEVER ? time : vb_now() + time;
	call->holds_signals = false;
}

void rs_poll_call_begin(struct rs_poll_call *call)
{
	pthread_testcancel();
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &call->cancel_state);
}

void rs_poll_call_end(struct rs_poll_call *call)
{
	if (call->holds_signals)
		pthread_sigmask(SIG_SETMASK, &call->program_mask, NULL);
	call->holds_signals = false;
	pthread_setcancelstate(call->cancel_state, NULL);
}

const sigset_t *rs_poll_call_hold_signals(struct rs_poll_call *call)
{
	if (!call->holds_signals) {
		const sigset_t held = vb_blockable_signals();

		pthread_sigmask(SIG_BLOCK, &held, &call->program_mask);
	}
	call->holds_signals = true;
	return &call->program_mask;
}

uint64_t rs_poll_call_left(const struct rs_poll_call *call)
{
	uint64_t now;

	if (!call->deadline || call->deadline == VB_NEVER)
		return call->deadline;
	now = vb_now();
	return now < call->deadline ? call->deadline - now : 0;
}

int rs_poll_call_result(const struct rs_poll_call *call, int result)
{
	if (result >= 0)
		return result;
	errno = -result;
	if (errno == EINTR)
		vb_explain_no_event(call->name, EINTR);
	else
		vb_explain("%s: %m", call->name);
	return -1;
}
