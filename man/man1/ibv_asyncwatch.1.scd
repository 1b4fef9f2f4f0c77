ibv_asyncwatch(1)

# NAME

ibv_asyncwatch - print a device's asynchronous events

# SYNOPSIS

*ibv_asyncwatch* [*-d* _name_]

# DESCRIPTION

It prints each event of the device and its ports, until it is killed. The events
of another process's queues go only to that process.

```
rxe0: async event FD 4
  event_type IBV_EVENT_PORT_ERR (10), port 1
```

For rxe and siw Linux sends no event when the device is removed, and the removal
waits for every user to leave. So, unlike rdma-core's tool, it checks the device
list each second.

# OPTIONS

*-d*, *--ib-dev*=_name_
	The device; by default the first.

*-h*, *--help*
	Print the options.

*--version*
	Print the version.

# EXIT STATUS

1, after a bad command line or any error.

# ERRORS

Couldn't get context
	The device cannot be opened. The next line gives the cause.

_name_ has been removed
	The device has gone.

# SEE ALSO

*ibv_get_async_event*(3), *ibv_devinfo*(1), *verbena*(7)
