umad_send(3)

# NAME

umad_send - send a management datagram

# SYNOPSIS

```
#include <infiniband/umad.h>

int umad_send(int portid, int agentid, void *umad, int length,
        int timeout_ms, int retries);
```

# DESCRIPTION

Sends the _length_ bytes that follow the header of _umad_, to the address in
that header. They may be more than 256 if the agent uses RMPP and the MAD has
UMAD_RMPP_FLAG_ACTIVE. In a request, the kernel replaces the upper half of the
transaction ID.

If _timeout_ms_ is 0, no response is expected. If it is negative, the kernel
waits for one for ever. Otherwise it waits that long, and sends again up to
_retries_ times. If none comes, *umad_recv*(3) returns the request's MAD header
with a *umad_status*(3) of ETIMEDOUT.

It sets _agent_id_, _timeout_ms_ and _retries_ in the header of _umad_.

# RETURN VALUE

0, or an error below, negated.

# ERRORS

*EINVAL*
	_umad_ is NULL, or _length_ is negative.

*EIO*
	The kernel refused. _errno_ is then EIO if the agent is not registered
	or the device is gone, and EBADF if _portid_ is not open. It is EINVAL
	if _agentid_ is not from 0 to 31, the MAD has under 36 bytes, the
	address is not valid, or the transaction is already outstanding.

# SEE ALSO

*umad_set_addr*(3), *umad_recv*(3), *umad*(7)
