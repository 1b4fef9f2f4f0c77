ibv_alloc_dmah(3)

# NAME

ibv_alloc_dmah, ibv_dealloc_dmah - create and destroy a DMA handle (not supported)

# SYNOPSIS

```
#include <infiniband/verbs.h>

struct ibv_dmah *ibv_alloc_dmah(struct ibv_context *context,
                                struct ibv_dmah_init_attr *attr);
int ibv_dealloc_dmah(struct ibv_dmah *dmah);
```

# DESCRIPTION

In the verbs interface, a DMA handle carries PCIe steering hints for the regions
that are registered with it: the CPU that will use the data, a processing hint,
and whether the memory is persistent.

No Verbena provider has DMA handles. The calls are exported so that programs
which refer to them load. A region registered without one holds the same data.

# RETURN VALUE

*ibv_alloc_dmah*() returns NULL with _errno_ set. *ibv_dealloc_dmah*() returns
an errno value.

# ERRORS

*EOPNOTSUPP*
	Always.

# SEE ALSO

*ibv_reg_mr_ex*(3)
