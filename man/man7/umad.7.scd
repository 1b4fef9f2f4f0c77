umad(7)

# NAME

umad - send and receive InfiniBand management datagrams

# SYNOPSIS

```
#include <infiniband/umad_sm.h>
```

# DESCRIPTION

libibumad carries management datagrams (MADs) through the kernel's module
ib_umad, or through ibsim. Link with the pkg-config package libibumad. A program
opens a port, registers an agent for a class, and then sends and receives.

<infiniband/umad.h> has the calls, and <infiniband/umad_str.h> names for
numbers. The MADs' layouts are in umad_types.h, umad_sm.h, umad_sa.h,
umad_sa_mcm.h and umad_cm.h beside them.

A failure sets _errno_, and records its cause for VERBENA_LOG. A program that is
also linked to libibverbs can read that with *verbena_last_error*(3).

## The default port

Of an adapter's ports, the library takes the first InfiniBand port that is
active, or else the first whose link is up, or else the first of any kind that
is not disabled. A switch always gives port 0.

Given no name, it takes the first adapter, in the kernel's order, that has an
active InfiniBand port, or else the first that has any such choice. A port
number without a name limits that to InfiniBand ports of the number.

## Software devices

soft0 and the software RoCE devices are listed and described like adapters. They
are the default only if no adapter has a port to choose. They carry no MADs, so
opening one fails with EOPNOTSUPP.

# EXAMPLE

Prints the description of the node at the other end of the cable.

```
static int print_neighbour(const char *adapter, int number)
{
    int port = umad_open_port(adapter, number);
    int agent = umad_register(port, UMAD_CLASS_SUBN_DIRECTED_ROUTE,
                              1, 0, NULL);
    int length = sizeof(struct umad_smp), result = -1;
    uint64_t buffer[(64 + 256) / 8] = { 0 };
    struct umad_smp *smp = umad_get_mad(buffer);

    *smp = (struct umad_smp){
        UMAD_BASE_VERSION, UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1,
        UMAD_METHOD_GET, .attr_id = htobe16(UMAD_SM_ATTR_NODE_DESC),
        .dr_slid = 0xffff, .dr_dlid = 0xffff,
        .hop_cnt = 1, .initial_path = { 0, number },
    };
    umad_set_addr(buffer, 0xffff, 0, 0, 0);
    if (agent >= 0 && !umad_send(port, agent, buffer, length, 200, 2) &&
        umad_recv(port, buffer, &length, -1) >= 0 && !umad_status(buffer))
        result = printf("%.64s\\n", (char *)smp->data);
    umad_close_port(port);
    return result;
}
```

# SEE ALSO

*umad_get_ca_device_list*(3), *umad_get_port*(3), *umad_open_port*(3),
*umad_register*(3), *umad_size*(3), *umad_set_addr*(3), *umad_send*(3),
*umad_recv*(3), *umad_debug*(3), *verbena*(7)
