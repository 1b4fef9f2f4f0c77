/* Requests over netlink, with the kernel's own errno, which libnl would blur. None is explained. */
#ifndef VB_LIBIBVERBS_UVERBS_NETLINK_H
#define VB_LIBIBVERBS_UVERBS_NETLINK_H

#include "libibverbs/uverbs/libnl.h"

/* Returns 0 or an errno. */
typedef int vb_netlink_reader(struct nlmsghdr *reply, void *result);

/* Also loads libnl, or gives ELIBACC. The caller ends it with nl_socket_free(). */
int vb_netlink_open(int protocol, struct nl_sock **sock);

/* Gives each reply to `reader`, and frees `request`. A NULL request gives ENOMEM. */
int vb_netlink_ask(struct nl_sock *sock, struct nl_msg *request, vb_netlink_reader *reader,
		   void *result);

#endif
