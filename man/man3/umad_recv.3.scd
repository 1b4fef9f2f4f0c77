umad_recv(3)

# NAME

umad_recv, umad_poll - receive a management datagram

# SYNOPSIS

```
#include <infiniband/umad.h>

int umad_recv(int portid, void *umad, int *length, int timeout_ms);
int umad_poll(int portid, int timeout_ms);
```

# DESCRIPTION

*umad_recv*() takes the next MAD of any agent on the port. _length_ points to
the room after the header, at least 256 bytes, and gets the MAD's length. Look
at *umad_status*(3), since a request that timed out comes back the same way.

*umad_poll*() only waits for one. Both wait for ever if _timeout_ms_ is
negative, and not at all if it is 0.

# RETURN VALUE

The agent's id from *umad_recv*(), and 0 from *umad_poll*(); or an error below,
negated.

# ERRORS

*ETIMEDOUT*
	Nothing came in time.

*EAGAIN*
	Nothing is waiting for *umad_recv*(), and _timeout_ms_ is 0 or another
	thread took it.

*ENOSPC*
	The message is longer. It stays queued, and _length_ gets the room that
	it needs.

*EINVAL*
	A pointer is NULL, the room is negative or too small for one MAD, or
	_portid_ is not open.

*EBADF*
	_portid_ is not open, for *umad_recv*() with a _timeout_ms_ of 0.

*EIO*
	The wait failed. After a signal, _errno_ is EINTR. Or the device is
	gone: *umad_poll*() then gives 0 at once, and *umad_recv*() this.

# SEE ALSO

*umad_send*(3), *umad_size*(3), *umad*(7)
