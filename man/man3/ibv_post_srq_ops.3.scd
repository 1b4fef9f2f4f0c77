ibv_post_srq_ops(3)

# NAME

ibv_post_srq_ops - change the tag list of a tag-matching shared receive queue

# SYNOPSIS

```
#include <infiniband/verbs.h>

int ibv_post_srq_ops(struct ibv_srq *srq, struct ibv_ops_wr *wr,
                     struct ibv_ops_wr **bad_wr);
```

# DESCRIPTION

With tag matching, an adapter chooses each message's receive by a tag in its
header, as MPI does. _wr_ is a chain of changes to the list of tagged receives:
*IBV_WR_TAG_ADD*, *IBV_WR_TAG_DEL*, and *IBV_WR_TAG_SYNC*, which reports how many
unexpected messages software has dealt with.

No provider has tag matching. _tm_caps_ in *ibv_query_device_ex*(3) tells a
program whether to match in software.

# RETURN VALUE

An errno value. _bad_wr_ receives _wr_.

# ERRORS

*EOPNOTSUPP*
	Always.

# SEE ALSO

*ibv_create_srq_ex*(3), *ibv_post_srq_recv*(3), *ibv_query_device_ex*(3)
