/* An open file of the kernel's connection manager, and the one way to give it a command. */
#include <stdlib.h>

#include "common/descriptor.h"
#include "libibverbs/uverbs/devices.h"
#include "librdmacm/ucma/endpoint.h"

#define CLASS_DIRECTORY "/sys/class/misc/rdma_cm"

static int open_node(void)
{
	return vb_fd_keep(open(UCMA_NODE, O_RDWR | O_NONBLOCK | O_CLOEXEC));
}

static int explain_open(int error, struct vb_cm_text *why)
{
	bool absent = error == ENOENT || error == ENODEV || error == ENXIO;

	if (absent && access(CLASS_DIRECTORY, F_OK))
		return vb_cm_fail(why, ENODEV,
				  "the kernel's connection manager is not loaded; as root, run "
				  "`modprobe rdma_ucm`");
	if (absent)
		return vb_cm_fail(why, ENODEV,
				  "rdma_ucm is loaded, but " UCMA_NODE " is missing; a container "
				  "needs that device passed in");
	if (error == EACCES || error == EPERM)
		return vb_cm_fail(why, error,
				  "user %u may not open " UCMA_NODE "; it needs mode 0666, and a "
				  "container needs the right to use it",
				  geteuid());
	return vb_cm_fail(why, error, "cannot open " UCMA_NODE ": %s", strerror(error));
}

int ucma_file_open(struct ucma_file **file, struct vb_cm_text *why)
{
	int fd = open_node();

	if (fd < 0 && (errno == ENOENT || errno == ENODEV)) {
		vb_netlink_load_client("rdma_cm");
		fd = open_node();
	}
	if (fd < 0)
		return explain_open(errno, why);
	*file = malloc(sizeof(**file));
	if (!*file) {
		close(fd);
		return vb_cm_fail(why, ENOMEM, "out of memory");
	}
	vb_fd_mark(fd);
	**file = (struct ucma_file){ .fd = fd, .holders = 1, .lock = PTHREAD_MUTEX_INITIALIZER };
	return 0;
}

struct ucma_file *ucma_file_hold(struct ucma_file *file)
{
	file->holders++;
	return file;
}

void ucma_file_release(struct ucma_file *file)
{
	if (--file->holders)
		return;
	vb_fd_close(&file->fd);
	free(file);
}

void ucma_file_disown(struct ucma_file *file)
{
	if (vb_fd_is_marked(file->fd))
		close(file->fd);
	file->fd = -1;
	pthread_mutex_init(&file->lock, NULL);
	ucma_file_release(file);
}

int ucma_file_descriptor(const struct ucma_file *file)
{
	return file->fd;
}

int ucma_file_pull(struct ucma_file *file)
{
	int cancel_state, error;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&file->lock);
	error = ucma_pull(file, NULL);
	pthread_mutex_unlock(&file->lock);
	pthread_setcancelstate(cancel_state, NULL);
	return error;
}

void ucma_file_settle(struct ucma_file *file)
{
	pthread_mutex_lock(&file->lock);
	pthread_mutex_unlock(&file->lock);
}

/* Any kernel ignores the end of a request that is longer than its own, and of a response. */
int ucma_command(struct ucma_file *file, uint32_t command, const void *request, size_t request_size,
		 size_t response_size)
{
	struct {
		struct rdma_ucm_cmd_hdr header;
		char body[UCMA_LONGEST_REQUEST];
	} message;

	message.header = (struct rdma_ucm_cmd_hdr){ command, request_size, response_size };
	memcpy(message.body, request, request_size);
	return write(file->fd, &message, sizeof(message.header) + request_size) < 0 ? errno : 0;
}
