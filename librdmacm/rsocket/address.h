/* Socket addresses, as programs give and take them. */
#ifndef VB_LIBRDMACM_RSOCKET_ADDRESS_H
#define VB_LIBRDMACM_RSOCKET_ADDRESS_H

#include "librdmacm/rsocket/socket.h"

/* Takes AF_UNSPEC too. */
int rs_read_address(struct rs_socket *sock, const struct sockaddr *given, socklen_t length,
		    union vb_cm_address *address);

/* Comes before whatever cannot be undone. A NULL `room` is fine. */
int rs_check_address_room(struct rs_socket *sock, const void *room, const socklen_t *length);
/* Cuts the address to the room, and stores its whole length. */
void rs_write_address(const union vb_cm_address *address, void *room, socklen_t *length);

/* An AF_INET6 socket shows IPv4 as ::ffff:a.b.c.d; rdma_cm does not. Others stay as they are. */
union vb_cm_address rs_mapped_address(const union vb_cm_address *address);
union vb_cm_address rs_unmapped_address(const union vb_cm_address *address);

#endif
