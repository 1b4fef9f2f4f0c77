ibv_open_xrcd(3)

# NAME

ibv_open_xrcd, ibv_close_xrcd - join and leave an XRC domain

# SYNOPSIS

```
#include <fcntl.h>
#include <infiniband/verbs.h>

struct ibv_xrcd *ibv_open_xrcd(struct ibv_context *context,
                               struct ibv_xrcd_init_attr *attr);
int ibv_close_xrcd(struct ibv_xrcd *xrcd);
```

# DESCRIPTION

With RC, a process needs a connection to each process of another host. With
extended reliable connections (XRC) it needs one to the host, and each request
names the SRQ that it is for. An XRC domain is the set of SRQs that such a
connection may reach.

. The receiving processes open one domain. Each creates an SRQ in it with
  *ibv_create_srq_ex*(3), and publishes its *ibv_get_srq_num*(3).
. One of them creates an *IBV_QPT_XRC_RECV* QP in the domain with
  *ibv_create_qp_ex*(3), for each sender.
. The sender creates an *IBV_QPT_XRC_SEND* QP, and needs no domain. The two are
  connected with *ibv_modify_qp*(3), and carry requests one way.
. Each request has a _remote_srqn_. The _rkey_ of a read, write or atomic is
  looked up in the protection domain of that SRQ.

The fields of _attr_:

_comp_mask_
	*IBV_XRCD_INIT_ATTR_FD* | *IBV_XRCD_INIT_ATTR_OFLAGS*. Both are required.

_fd_
	An open file. Processes that give the same inode get the same domain on
	this device. The file's contents are not used, and it may be closed
	afterwards. -1 makes a domain that no other call can open.

_oflags_
	*O_CREAT* makes the domain if the file has none. *O_EXCL* fails if it has
	one.

*ibv_close_xrcd*() drops this reference. The domain ends with its last one.

# RETURN VALUE

*ibv_open_xrcd*() returns the domain, or NULL with _errno_ set.
*ibv_close_xrcd*() returns 0 or an errno value.

# ERRORS

*EAGAIN*
	The file has no domain, and _oflags_ lacks *O_CREAT*. It is not *ENOENT*.

*EINVAL*
	The file has a domain, and _oflags_ has *O_EXCL*. It is not *EEXIST*.

*EINVAL*
	_attr_ is NULL, _comp_mask_ lacks a bit, or _fd_ is -1 without *O_CREAT*.

*EBUSY*
	On soft0, _oflags_ has *O_EXCL*, and another process has been making a
	domain that way for 5 seconds. It may be stopped.

*EBADF*
	_fd_ is not open.

*EOPNOTSUPP*
	The device has no XRC, or _comp_mask_ has an undefined bit. soft0, mlx4
	and mlx5 have XRC.

*ENOMEM*, *EMFILE*
	Memory or descriptors are short.

*EBUSY*
	*ibv_close_xrcd*(): an SRQ or a QP that was made or opened through _xrcd_
	still exists.

# EXAMPLE

```
#include <fcntl.h>
#include <infiniband/verbs.h>

struct ibv_xrcd *join_domain(struct ibv_context *context, int fd)
{
    struct ibv_xrcd_init_attr attr = {
        .comp_mask = IBV_XRCD_INIT_ATTR_FD |
                     IBV_XRCD_INIT_ATTR_OFLAGS,
        .fd = fd,
        .oflags = O_CREAT,
    };

    return ibv_open_xrcd(context, &attr);
}
```

# SEE ALSO

*ibv_create_qp_ex*(3), *ibv_create_srq_ex*(3), *ibv_open_qp*(3),
*ibv_post_send*(3)
