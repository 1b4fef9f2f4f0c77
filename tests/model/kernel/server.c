/* The one loop: open files, their system calls, and the adapter's turns between them. */
#include <poll.h>
#include <sys/un.h>

#include "tests/model/kernel/kernel.h"
#include "tests/model/kernel/wire.h"

#define MAX_FILES 1024
/* Nothing announces a doorbell. Spinning for one would take a core from the programs. */
#define SHORT_NAP_NS 15000
#define LONG_NAP_NS 250000
#define SHORT_NAPS 200

static struct file *files[MAX_FILES];
static size_t file_count;
static int listener;

void server_listen(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if (strlen(path) >= sizeof(address.sun_path)) {
		errno = ENAMETOOLONG;
		give_up(path);
	}
	memcpy(address.sun_path, path, strlen(path));
	listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof(address)) ||
	    chmod(path, 0666) || listen(listener, SOMAXCONN))
		give_up(path);
}

static void open_file(void)
{
	int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

	if (fd < 0)
		give_up("accept");
	if (file_count == MAX_FILES) {
		close(fd);
		return;
	}
	files[file_count] = allocate(sizeof(struct file));
	files[file_count++]->socket = fd;
}

static void close_file(struct file *file)
{
	objects_end(file);
	if (file->has_context) {
		if (device->close)
			device->close(&file->context);
		close(file->memory);
	}
	events_release(file->async);
	close(file->socket);
	free(file);
}

static void hear_doorbells(void)
{
	if (device->listen)
		device->listen();
}

static int map(struct file *file, const struct question *question, int *fd, uint64_t *offset)
{
	if (!file->has_context || !device->map || question->address % getpagesize())
		return EINVAL;
	return device->map(&file->context, question->address, question->size, question->protection,
			   fd, offset);
}

static uint32_t count_objects(const struct file *file)
{
	uint32_t count = 0;

	for (uint32_t handle = 0; handle < file->capacity; handle++)
		count += !!file->objects[handle];
	return count;
}

static void answer_call(struct file *file)
{
	struct call call = { .file = file, .event_fd = -1, .new_fd = -1 };
	struct answer answer = { 0 };
	struct question question;
	int reply, mapped = -1;

	if (!wire_receive(file->socket, &question, sizeof(question), &reply))
		return;
	call.pid = question.pid;
	call.thread = question.thread;
	hear_doorbells();
	if (question.call == CALL_WRITE)
		answer.error = run_write(&call, (struct span){ question.address, question.size });
	else if (question.call == CALL_IOCTL)
		answer.error = run_ioctl(&call, question.address);
	else if (question.call == CALL_MMAP)
		answer.error = map(file, &question, &mapped, &answer.map_offset);
	else if (question.call == CALL_COUNT)
		answer.objects = count_objects(file);
	answer.number_address = call.number_address;
	answer.number_size = call.number_size;
	wire_send(reply, &answer, sizeof(answer), answer.error ? -1 : MAX(mapped, call.new_fd));
	close(reply);
	if (call.new_fd >= 0)
		close(call.new_fd);
}

/* Closed files come first: a call must not find what was closed before it was made. */
static void serve_files(const struct pollfd *polled)
{
	size_t kept = 0;

	for (size_t i = 0; i < file_count; i++) {
		if (polled[i].revents & POLLHUP) {
			close_file(files[i]);
			files[i] = NULL;
		}
	}
	for (size_t i = 0; i < file_count; i++) {
		if (!files[i])
			continue;
		if (polled[i].revents)
			answer_call(files[i]);
		files[kept++] = files[i];
	}
	file_count = kept;
}

void server_run(int fd)
{
	struct pollfd polled[2 + MAX_FILES] = { { fd, POLLIN, 0 }, { listener, POLLIN, 0 } };

	for (uint64_t idle = 0; !polled[0].revents;) {
		struct timespec nap = { 0 };
		int ready;

		hear_doorbells();
		if (transport_turn())
			idle = 0;
		else
			nap.tv_nsec = idle++ < SHORT_NAPS ? SHORT_NAP_NS : LONG_NAP_NS;
		for (size_t i = 0; i < file_count; i++)
			polled[2 + i] = (struct pollfd){ files[i]->socket, POLLIN, 0 };
		ready = ppoll(polled, 2 + file_count, file_count ? &nap : NULL, NULL);
		if (ready <= 0)
			continue;
		idle = 0;
		serve_files(&polled[2]);
		if (polled[1].revents)
			open_file();
	}
}
