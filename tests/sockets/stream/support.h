/* What the stream tests share. They take their address as tests/cm's do. Rank 0 is the server. */
#ifndef VB_TESTS_SOCKETS_STREAM_SUPPORT_H
#define VB_TESTS_SOCKETS_STREAM_SUPPORT_H

#include <fcntl.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <rdma/rsocket.h>
#include <signal.h>
#include <unistd.h>

#include "tests/cm/support.h"

#define ANY_SIZE sizeof(union address)

/* Those that are 0 stay as they are. */
struct sizes {
	int buffers, queues, mappings;
	bool nothing_inline;
};

int new_socket(void);
void set_option(int fd, int level, int name, int value);
int option(int fd, int level, int name);
void set_timeout(int fd, int name, unsigned milliseconds);
uint16_t own_port(int fd);

/* At this peer's address, on a port of the library's choice. */
int new_listener(int backlog);
int connect_to(const char *numeric, uint16_t port);
/* A connection between the two ranks. */
int pair_with(struct sizes sizes);
#define pair() pair_with((struct sizes){ 0 })

/* The events that hold, once one of `events`, POLLERR or POLLHUP does. */
short await_events(int fd, short events);
short events_now(int fd);

uint64_t draw(uint64_t *state);
/* The bytes of an endless stream, from `position` on. */
void fill(void *bytes, size_t size, uint64_t position);
void verify(const void *bytes, size_t size, uint64_t position);
void send_stream(int fd, size_t size, uint64_t position);
void receive_stream(int fd, size_t size, uint64_t position);
/* Sends the stream until it would wait, and returns how much. */
size_t stuff(int fd);
void assert_eof(int fd);

/* Returns once the thread is in a system call that waits. */
void await_sleep(pid_t thread);

#ifndef PEER_HELPER
#define await_events(...) PEER_HERE(await_events(__VA_ARGS__))
#define send_stream(...) PEER_HERE(send_stream(__VA_ARGS__))
#define receive_stream(...) PEER_HERE(receive_stream(__VA_ARGS__))
#define assert_eof(...) PEER_HERE(assert_eof(__VA_ARGS__))
#endif

#endif
