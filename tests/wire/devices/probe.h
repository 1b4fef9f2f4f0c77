/* The scenarios of test_devices.py. Each ends the program at the first check that fails. */
#ifndef VB_TESTS_WIRE_DEVICES_PROBE_H
#define VB_TESTS_WIRE_DEVICES_PROBE_H

#include <errno.h>
#include <infiniband/verbena.h>
#include <infiniband/verbs.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                                           \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			printf("%s:%d: not %s (%m; %s)\n", __FILE__, __LINE__, #condition,         \
			       verbena_last_error());                                              \
			exit(1);                                                                   \
		}                                                                                  \
	} while (0)

/* Runs the statement with a cancellation pending, which it must not act on. */
#define UNCANCELLED(statement)                                                                     \
	do {                                                                                       \
		pthread_cleanup_push(fail_as_cancelled, NULL);                                     \
		CHECK(!pthread_cancel(pthread_self()));                                            \
		statement;                                                                         \
		CHECK(!pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL));                      \
		pthread_cleanup_pop(false);                                                        \
	} while (0)

#define SAID(text) strstr(verbena_last_error(), text)

struct side {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	char buffer[4096];
};

void fail_as_cancelled(void *unused);
void side_open(struct side *side, const char *device);
struct ibv_qp *side_qp(const struct side *side, enum ibv_qp_type type);
/* The address of the port's own GID. */
struct ibv_ah_attr side_address(const struct side *side, uint8_t gid_index);
/* From RESET to INIT, and then to RTR with itself as the peer. Returns the last step's errno. */
int loop_to_rtr(struct ibv_qp *qp, struct ibv_ah_attr address, enum ibv_mtu mtu);

/* The arguments are those after the scenario's name. */
void roce_rules(char **arguments);
void iwarp_rules(char **arguments);
void port_down(char **arguments);
void keys(char **arguments);
void mix(char **arguments);
void count_and_wait(char **arguments);
void echo(char **arguments);
void ask(char **arguments);
void part(char **arguments);
void rest(char **arguments);
void unplug(char **arguments);

#endif
