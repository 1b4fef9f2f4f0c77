/* What the parts of the model's kernel share. A function that returns an int gives an errno. */
#ifndef VB_TESTS_MODEL_KERNEL_H
#define VB_TESTS_MODEL_KERNEL_H

#include <errno.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/model/model.h"

#define MODEL_GUID UINT64_C(0x0200c0fffe000007)
#define MODEL_PORT 1
#define MODEL_INTERFACE "port1"
#define COMPLETION_VECTORS 4
#define NO_HANDLE UINT32_MAX
/* The exit status when the model itself ends the run. */
#define MODEL_FAILURE 99

/* In the order in which a closed file's objects end: each before those that it uses. */
enum kind {
	RULE,
	AH,
	WINDOW,
	/* A further handle of an XRC target. */
	OPENED_QP,
	QP,
	SRQ,
	REGION,
	CQ,
	XRCD,
	PD,
	KINDS
};

/* An open device node. */
struct file {
	struct context context;
	bool has_context;
	int socket, memory;
	/* For objects that name no other. */
	struct events *async;
	/* By handle. */
	struct object **objects;
	uint32_t capacity;
};

/* An object's share in a queue of events. */
struct subscription {
	struct events *queue;
	uint32_t reported;
};

struct rule {
	struct vb_list node;
	struct qp *qp;
	uint16_t priority;
	struct ib_uverbs_flow_eth_filter value, mask;
};

struct object {
	enum kind kind;
	struct file *file;
	uint32_t handle, number, users;
	struct object *used[4];
	uint64_t user_handle;
	struct subscription async, completions;
	/* Of a QP: its OPENED_QPs, for which it outlasts its file. Of one of those: the next. */
	struct object *opened;
	union {
		struct pd pd;
		struct xrcd *xrcd;
		struct key key;
		struct ah ah;
		struct cq cq;
		struct srq srq;
		struct qp qp;
		struct rule rule;
		struct object *target;
	};
};

#define object_of(pointer, member) vb_container_of(pointer, struct object, member)

/* A command, however it came. Both buffers have room for the newest structure, and are zeroed. */
struct call {
	struct file *file;
	pid_t pid, thread;
	void *request, *response;
	size_t request_size, response_size;
	struct udata udata;
	/* The program's descriptor for a new object's asynchronous events, or -1. */
	int event_fd;
	/* A descriptor for the program, and where its number goes. */
	int new_fd;
	uint32_t number_size;
	uint64_t number_address;
};

typedef int handler(struct call *call);

/* A range of the caller's memory. */
struct span {
	uint64_t address;
	size_t size;
};

/* support.c */
_Noreturn void give_up(const char *what);

/* sysfs.c: the tree is removed at exit. */
const char *sysfs_create(void);

/* server.c */
void server_listen(const char *path);
/* Serves until `fd` is readable. */
void server_run(int fd);

/* memory.c */
int memory_open(pid_t pid);
int copy_in(const struct call *call, struct span from, void *to);
int copy_out(const struct call *call, struct span to, const void *from);
int memory_pin(const struct call *call, uint64_t address, uint64_t length, bool writable);
int descriptor_status(const struct call *call, int fd, struct stat *status);

/* commands.c */
struct buffers {
	struct span in, out, driver_in, driver_out;
};
int run_write(struct call *call, struct span message);
int run_command(struct call *call, uint32_t number, const struct buffers *buffers);
int run_with_udata(struct call *call, handler *run, const struct buffers *buffers);

/* methods.c */
int run_ioctl(struct call *call, uint64_t address);

/* objects.c */
struct object *object_find(const struct call *call, enum kind kind, uint32_t handle);
/* NULL if there are too many. */
struct object *object_create(struct call *call, enum kind kind);
/* `used` may be NULL. */
void object_use(struct object *object, struct object *used);
/* Passes `error` on, and forgets an object whose creation it ends. */
int object_settle(struct object *object, int error);
/* `reported` is optional: the counts of completion events and of asynchronous ones. */
int object_destroy(struct call *call, enum kind kind, uint32_t handle, uint32_t reported[2]);
void objects_end(struct file *file);

/* events.c */
void events_release(struct events *queue);
int subscribe_async(struct call *call, struct object *object);
int subscribe_completions(struct call *call, struct object *object, int fd);
/* Withdraws the events that the program has not read. */
void unsubscribe(struct object *object, struct subscription *subscription);
handler create_channel, create_async_events;

/* context.c */
const struct ib_uverbs_query_device_resp *device_limits(void);
handler get_context, get_context_and_events, query_device, query_port;

/* port.c */
void port_set_up(void);
unsigned port_table_size(void);
/* False for an empty entry. */
bool port_gid(unsigned index, struct gid *gid);
int path_check(const struct ibv_ah_attr *path);
/* For a RoCE path that has passed the check. */
int path_resolve(const struct ibv_ah_attr *path, uint8_t mac[MAC_BYTES]);
handler query_gid;

/* rules.c */
handler create_rule, destroy_rule;

/* domains.c */
void xrcd_end(struct xrcd *xrcd);
handler create_pd, destroy_pd, open_xrcd, close_xrcd, create_ah, destroy_ah;

/* keys.c */
handler create_region, change_region, destroy_region, create_window, destroy_window;

/* cq.c, srq.c, qp.c, qp_state.c and post.c */
handler create_cq, resize_cq, arm_cq, destroy_cq;
handler create_basic_srq, create_srq, modify_srq, query_srq, destroy_srq;
/* The QP behind either kind of handle. */
struct object *qp_of_handle(const struct call *call, uint32_t handle);
handler create_qp, open_qp, destroy_qp, modify_qp, query_qp, post_send, post_recv;

#endif
