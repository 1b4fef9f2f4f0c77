umad_register(3)

# NAME

umad_register, umad_register_oui, umad_unregister - add an agent to an open port

# SYNOPSIS

```
#include <infiniband/umad.h>

int umad_register(int portid, int mgmt_class, int mgmt_version,
        uint8_t rmpp_version, long method_mask[16 / sizeof(long)]);
int umad_register_oui(int portid, int mgmt_class, uint8_t rmpp_version,
        uint8_t oui[3], long method_mask[16 / sizeof(long)]);
int umad_unregister(int portid, int agentid);
```

# DESCRIPTION

An agent sends MADs of one class, and receives the responses to them. It also
receives the requests whose methods have their bits set in _method_mask_, which
may be NULL. Only one agent on a port can have a method. With an _rmpp_version_
of 1 the kernel splits and joins long messages; otherwise give 0.

*umad_register_oui*() is for the vendors' classes 0x30 to 0x4f, at version 1.
*umad_register*() gives those the OUI 00:14:05.

*umad_unregister*() removes an agent, and cancels its requests.

# RETURN VALUE

The agent's id, or 0 from *umad_unregister*(). *umad_register_oui*() gives
\-EINVAL for a class out of range or a NULL _oui_. If the kernel refuses, they
give -1, which is -EPERM, with _errno_ set.

# ERRORS

*EINVAL*
	Another agent has one of the methods; the class does not allow the
	version, RMPP version or OUI; or there is no agent _agentid_.

*EPROTONOSUPPORT*
	The class is subnet management, and the port has none.

*ENOMEM*
	The open port has 32 agents, or the kernel is out of memory.

*EPIPE*
	The device is gone, so no agent can be added.

*EBADF*
	_portid_ is not open.

# SEE ALSO

*umad_register2*(3), *umad_send*(3), *umad_recv*(3), *umad*(7)
