/* The UDP sockets of a RoCE device, and their options. On failure, errno says why. */
#ifndef VB_SOFT_ROCE_SOCKETS_H
#define VB_SOFT_ROCE_SOCKETS_H

#include <infiniband/verbs.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

/* The C library's headers lack it, and the kernel's clash with them. */
#ifndef IPV6_FLOWINFO
#define IPV6_FLOWINFO 11
#endif

union roce_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* The RoCE port of that host. */
void roce_address_of_gid(union roce_address *address, const union ibv_gid *gid, uint32_t ifindex);
void roce_gid_of_address(union ibv_gid *gid, const union roce_address *address);
void roce_gid_of_ipv4(union ibv_gid *gid, struct in_addr address);

/* A socket that will receive on the interface, for both families if the kernel has both. */
int roce_socket_for_receiving(uint32_t ifindex);
/* Binds it to the port unless it is bound. The `first` of a group fails if any other has it. */
bool roce_socket_bind(int fd, bool first);
/* Has the group, which needs two sockets by now, steer each packet to the slot of its QP. */
bool roce_socket_steer(int fd);
/* How many bytes of payload it can be taken to hold. */
uint32_t roce_socket_capacity(int fd);

/* A socket that only sends, from a port of its own. */
int roce_socket_for_sending(uint32_t ifindex, int family, uint16_t *port);
/*
 * Takes the oldest report on a packet that it sent; false if there is none. `*error` is 0 unless
 * the report is ICMP's.
 */
bool roce_socket_take_report(int fd, union ibv_gid *host, int *error);
/* Does the kernel know UDP_SEGMENT? */
bool roce_socket_segments(int fd);

#endif
