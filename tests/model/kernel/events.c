/* Completion channels and asynchronous events. Each queue is a pipe that the program reads. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "tests/model/kernel/kernel.h"

#define COMPLETION_SIZE sizeof(struct ib_uverbs_comp_event_desc)
#define ASYNC_SIZE sizeof(struct ib_uverbs_async_event_desc)

struct events {
	int fd;
	ino_t inode;
	size_t event_size;
	unsigned users;
	struct vb_list node;
};

static struct vb_list queues = VB_LIST_INIT(queues);

static void drop_abandoned_queues(void)
{
	struct events *queue, *next;

	vb_list_for_each_safe(queue, next, &queues, node) {
		struct pollfd unread = { .fd = queue->fd };

		if (queue->users || poll(&unread, 1, 0) != 1)
			continue;
		vb_list_remove(&queue->node);
		close(queue->fd);
		free(queue);
	}
}

static struct events *create_queue(struct call *call, size_t event_size)
{
	struct events *queue = allocate(sizeof(*queue));
	struct stat status;
	int ends[2];

	drop_abandoned_queues();
	if (pipe2(ends, O_CLOEXEC) || fcntl(ends[1], F_SETFL, O_NONBLOCK) ||
	    fstat(ends[1], &status))
		give_up("pipe");
	*queue = (struct events){ .fd = ends[1], .inode = status.st_ino, .event_size = event_size };
	vb_list_append(&queues, &queue->node);
	call->new_fd = ends[0];
	return queue;
}

void events_release(struct events *queue)
{
	if (queue)
		queue->users--;
}

int create_channel(struct call *call)
{
	create_queue(call, COMPLETION_SIZE);
	return 0;
}

int create_async_events(struct call *call)
{
	struct events *queue = create_queue(call, ASYNC_SIZE);

	if (!call->file->async) {
		call->file->async = queue;
		queue->users++;
	}
	return 0;
}

static struct events *find_queue(struct call *call, int fd, size_t event_size)
{
	struct events *queue;
	struct stat status;

	if (descriptor_status(call, fd, &status) || !S_ISFIFO(status.st_mode))
		return NULL;
	vb_list_for_each(queue, &queues, node) {
		if (queue->inode == status.st_ino && queue->event_size == event_size)
			return queue;
	}
	return NULL;
}

static int subscribe(struct subscription *subscription, struct events *queue)
{
	if (!queue)
		return EBADF;
	subscription->queue = queue;
	queue->users++;
	return 0;
}

int subscribe_async(struct call *call, struct object *object)
{
	if (call->event_fd >= 0)
		return subscribe(&object->async, find_queue(call, call->event_fd, ASYNC_SIZE));
	return call->file->async ? subscribe(&object->async, call->file->async) : 0;
}

int subscribe_completions(struct call *call, struct object *object, int fd)
{
	return fd < 0 ? 0 : subscribe(&object->completions, find_queue(call, fd, COMPLETION_SIZE));
}

/* False if the program has closed its end. */
static bool append(struct events *queue, const void *event)
{
	while (write(queue->fd, event, queue->event_size) < 0) {
		if (errno != EAGAIN)
			return false;
		if (fcntl(queue->fd, F_SETPIPE_SZ, 2 * fcntl(queue->fd, F_GETPIPE_SZ)) < 0)
			give_up("too many unread events");
	}
	return true;
}

/* Empties the pipe in one read, and puts back the events that are about other objects. */
static uint32_t withdraw(struct events *queue, uint64_t user_handle)
{
	uint32_t withdrawn = 0;
	char path[32], *events;
	int fd, waiting;
	ssize_t size;

	if (ioctl(queue->fd, FIONREAD, &waiting) || !waiting)
		return 0;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", queue->fd);
	fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		give_up(path);
	events = allocate(waiting);
	size = read(fd, events, waiting);
	for (ssize_t at = 0; at < size; at += queue->event_size) {
		if (memcmp(&events[at], &user_handle, sizeof(user_handle)))
			append(queue, &events[at]);
		else
			withdrawn++;
	}
	free(events);
	close(fd);
	return withdrawn;
}

void unsubscribe(struct object *object, struct subscription *subscription)
{
	if (subscription->reported)
		subscription->reported -= withdraw(subscription->queue, object->user_handle);
	events_release(subscription->queue);
}

/* A completion event is the first half of an asynchronous one. */
static void report(struct object *object, struct subscription *to, enum ibv_event_type type)
{
	const struct ib_uverbs_async_event_desc event = { .element = object->user_handle,
							  .event_type = type };

	if (to->queue && append(to->queue, &event))
		to->reported++;
}

void cq_notify(struct cq *cq)
{
	report(object_of(cq, cq), &object_of(cq, cq)->completions, 0);
}

void cq_event(struct cq *cq, enum ibv_event_type type)
{
	report(object_of(cq, cq), &object_of(cq, cq)->async, type);
}

void qp_event(struct qp *qp, enum ibv_event_type type)
{
	for (struct object *object = object_of(qp, qp); object; object = object->opened)
		report(object, &object->async, type);
}

void srq_event(struct srq *srq, enum ibv_event_type type)
{
	report(object_of(srq, srq), &object_of(srq, srq)->async, type);
}
