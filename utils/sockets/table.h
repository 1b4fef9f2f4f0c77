/*
 * What is known of each descriptor. Looking takes no lock, so every other descriptor, including
 * those of the RDMA libraries, passes through from any thread or signal handler.
 */
#ifndef VB_UTILS_SOCKETS_TABLE_H
#define VB_UTILS_SOCKETS_TABLE_H

#include "utils/sockets/connection.h"
#include "utils/sockets/guard.h"

#define TABLE_DESCRIPTORS 65536
#define TABLE_CONNECTIONS 1024

enum slot_kind {
	SLOT_OTHER,
	/* A TCP socket that has neither connected nor listened. */
	SLOT_NEW,
	/* An epoll instance that is used only through our wrappers. */
	SLOT_EPOLL
};

struct slot {
	struct connection *_Atomic connection;
	_Atomic enum slot_kind kind;
	/* Counts the connections that were closed at this number. */
	atomic_uint closes;
	/* Threads in our read or write, which go on there if the connection returns to TCP. */
	atomic_int callers;
	/* Of an epoll instance: connections in it, and threads that wait in the kernel's call. */
	atomic_int members, kernel_waiters;
	/* Those that wait on the instance, or are blocked on the socket. */
	sleepers_t sleepers;
};

extern struct slot table_slots[TABLE_DESCRIPTORS];

static inline struct slot *table_slot(int fd)
{
	return (unsigned)fd < TABLE_DESCRIPTORS ? &table_slots[fd] : NULL;
}

static inline bool table_has(int fd)
{
	return table_slot(fd) && table_slots[fd].connection;
}

static inline enum slot_kind table_kind(int fd)
{
	return table_slot(fd) ? table_slots[fd].kind : SLOT_OTHER;
}

/* Connections are never freed, so any of these may be locked and then looked at. */
extern struct connection table_connections[TABLE_CONNECTIONS];
extern atomic_int table_used;

#define table_for_each(item)                                                                       \
	for (struct connection * (item) = table_connections;                                       \
	     (item) < table_connections + table_used; (item)++)

/* Both return the connection locked, or NULL. */
struct connection *table_lock(int fd);
struct connection *table_add(int fd);

/* False in a child that we did not see made. That of vfork() shares our memory. */
bool table_is_ours(void);
void table_forget_parent(void);

#endif
