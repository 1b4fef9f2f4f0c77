/* Opening a kernel device, and the ops that its provider leaves to the kernel. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "common/descriptor.h"
#include "libibverbs/uverbs/devices.h"
#include "libibverbs/uverbs/diagnose.h"

#define OPEN "ibv_open_device"
#define IMPORT "ibv_import_device"

static int fail_to_open(const struct vb_uverbs_device *device, const char *path, int error)
{
	const char *name = device->base.ibv.name;
	struct stat node;

	if (error == ENOENT)
		return vb_fail(error,
			       OPEN "(%s): %s does not exist: the device has been removed, or this "
				    "container lacks the node (character %u:%u)",
			       name, path, major(device->node), minor(device->node));
	if (error == EACCES && !stat(path, &node))
		return vb_fail(error,
			       OPEN "(%s): user %u may not read and write %s, which has mode %04o, "
				    "owner %u and group %u; udev rules usually make it 0666",
			       name, geteuid(), path, node.st_mode & 07777, node.st_uid,
			       node.st_gid);
	if (error == EPERM)
		return vb_fail(error,
			       OPEN "(%s): %s is forbidden by the device cgroup, or belongs to "
				    "another network namespace",
			       name, path);
	errno = error;
	return vb_fail(error, OPEN "(%s): cannot open %s: %m", name, path);
}

struct vb_node_paths vb_uverbs_node_paths(const char *name, dev_t node)
{
	struct vb_node_paths paths;

	snprintf(paths.by_name, sizeof(paths.by_name), "/dev/infiniband/%s", name);
	snprintf(paths.by_number, sizeof(paths.by_number), "/dev/char/%u:%u", major(node),
		 minor(node));
	return paths;
}

static int open_node(const struct vb_uverbs_device *device, int *fd)
{
	struct vb_node_paths paths = vb_uverbs_node_paths(device->base.ibv.dev_name, device->node);
	const char *path = paths.by_name;
	struct stat node;
	int error = 0;

	*fd = vb_fd_keep(open(path, O_RDWR | O_CLOEXEC));
	if (*fd < 0 || fstat(*fd, &node))
		error = errno;
	else if (S_ISCHR(node.st_mode) && node.st_rdev == device->node)
		return 0;
	vb_fd_close(fd);

	*fd = vb_fd_keep(open(paths.by_number, O_RDWR | O_CLOEXEC));
	if (*fd >= 0)
		return 0;
	if (error)
		return fail_to_open(device, path, error);
	return vb_fail(ENODEV, OPEN "(%s): %s is not its node, the character device %u:%u",
		       device->base.ibv.name, path, major(device->node), minor(device->node));
}

static int create_context(struct ibv_context *context, struct ib_uverbs_get_context_resp *response,
			  uint64_t *support, const struct vb_udata *udata)
{
	const struct ib_uverbs_get_context request = { 0 };
	const struct vb_field fields[] = {
		VB_OUT(GET_CONTEXT_NUM_COMP_VECTORS, response->num_comp_vectors),
		VB_OUT_IF_KNOWN(GET_CONTEXT_CORE_SUPPORT, *support),
	};

	return vb_run(context, VB_ASK(GET_CONTEXT, request, *response),
		      VB_METHOD(DEVICE, GET_CONTEXT, fields), .udata = udata);
}

static int query_context(struct ibv_context *context, struct ib_uverbs_get_context_resp *response,
			 uint64_t *support)
{
	const struct vb_field fields[] = {
		VB_OUT(QUERY_CONTEXT_NUM_COMP_VECTORS, response->num_comp_vectors),
		VB_OUT_IF_KNOWN(QUERY_CONTEXT_CORE_SUPPORT, *support),
	};
	int error = vb_run(context, VB_METHOD(DEVICE, QUERY_CONTEXT, fields));

	/* A driver that keeps nothing in a context has no such query, and needs none. */
	return error == EOPNOTSUPP ? 0 : error;
}

static int open_events(struct ibv_context *context, struct ib_uverbs_get_context_resp *response)
{
	const struct vb_field fields[] = { VB_NEW(ASYNC_EVENT_ALLOC_FD_HANDLE,
						  response->async_fd) };
	int error = 0;

	/* Only the write format brings the descriptor with the context. */
	if ((int)response->async_fd < 0)
		error = vb_run(context, VB_METHOD(ASYNC_EVENT, ASYNC_EVENT_ALLOC, fields));
	if (error)
		return error;
	context->async_fd = vb_fd_keep(response->async_fd);
	return context->async_fd < 0 ? errno : 0;
}

int vb_uverbs_get_context(struct vb_uverbs_context *context, const struct vb_udata *udata)
{
	struct ib_uverbs_get_context_resp response = { .async_fd = -1, .num_comp_vectors = 1 };
	struct ibv_context *ibv = &context->base.verbs.context;
	uint64_t support = 0;
	int error = context->imported ? query_context(ibv, &response, &support)
				      : create_context(ibv, &response, &support, udata);

	/* The driver's answer went to the context's creator, and each driver has its own query. */
	if (context->imported && udata && udata->out_size)
		error = EOPNOTSUPP;
	if (error == EINVAL && context->imported)
		return vb_fail(error, IMPORT ": nobody has opened a context on descriptor %d",
			       ibv->cmd_fd);
	error = error ?: open_events(ibv, &response);
	ibv->num_comp_vectors = response.num_comp_vectors;
	context->takes_access_hints = support & IB_UVERBS_CORE_SUPPORT_OPTIONAL_MR_ACCESS;
	return vb_explained(context->imported ? IMPORT : OPEN, ibv, error, NULL);
}

static int start(struct vb_uverbs_device *device, int fd, bool imported,
		 struct vb_context **started)
{
	const struct vb_driver *driver = device->driver;
	struct vb_uverbs_context *context = calloc(1, driver->context_size ?: sizeof(*context));
	struct ibv_context *ibv;
	int error;

	if (!context)
		return vb_fail(ENOMEM, "%s: out of memory", imported ? IMPORT : OPEN);
	ibv = &context->base.verbs.context;
	ibv->device = &device->base.ibv;
	ibv->cmd_fd = fd;
	ibv->async_fd = -1;
	context->driver_id = driver->id;
	context->imported = imported;
	error = vb_command_probe(context);
	if (error)
		vb_explain("%s: the kernel is out of memory", imported ? IMPORT : OPEN);
	else if (driver->start)
		error = driver->start(context);
	else
		error = vb_uverbs_get_context(context, NULL);
	if (error) {
		vb_fd_close(&ibv->async_fd);
		free(context);
		return error;
	}
	vb_log(VB_LOG_DEBUG, "%s takes commands by %s", ibv->device->name,
	       context->has_invoke ? "ioctl" : "write");
	*started = &context->base;
	return 0;
}

static int open_device(struct vb_device *base, struct vb_context **context)
{
	struct vb_uverbs_device *device = vb_uverbs_device_of(&base->ibv);
	int fd, error = open_node(device, &fd);

	error = error ?: start(device, fd, false, context);
	if (error)
		vb_fd_close(&fd);
	return error;
}

int vb_uverbs_import(int cmd_fd, struct vb_device **base, struct vb_context **context)
{
	struct vb_uverbs_device *device;
	struct stat node;
	int error;

	if (fstat(cmd_fd, &node))
		return vb_fail(errno, IMPORT ": descriptor %d: %m", cmd_fd);
	if (!S_ISCHR(node.st_mode) && vb_fd_is_marked(cmd_fd))
		return vb_fail(EOPNOTSUPP,
			       IMPORT ": a software device's objects live in their process, and "
				      "cannot be imported");
	if (!S_ISCHR(node.st_mode))
		return vb_fail(EINVAL, IMPORT ": descriptor %d is not the cmd_fd of a context",
			       cmd_fd);
	error = vb_uverbs_find_device(IMPORT, node.st_rdev, &device);
	if (error)
		return error;
	*base = &device->base;
	return start(device, cmd_fd, true, context);
}

static void close_device(struct vb_context *base)
{
	struct ibv_context *ibv = &base->verbs.context;
	struct vb_uverbs_context *context = vb_uverbs_context_of(ibv);
	const struct vb_driver *driver = vb_uverbs_device_of(ibv->device)->driver;

	if (driver->stop)
		driver->stop(context);
	vb_fd_close(&ibv->cmd_fd);
	vb_fd_close(&ibv->async_fd);
	free(context);
}

int vb_uverbs_map(const char *call, struct ibv_context *context, uint64_t offset, size_t size,
		  int protection, void **address)
{
	void *mapped = mmap64(NULL, size, protection, MAP_SHARED, context->cmd_fd, offset);

	if (mapped == MAP_FAILED)
		return vb_fail(errno, "%s: cannot map %zu bytes of %s: %m", call, size,
			       context->device->name);
	*address = mapped;
	return 0;
}

/* A table of ops is nothing but pointers to functions. */
static void fill_gaps(struct vb_ops *ops, const struct vb_ops *from)
{
	void (*slot)(void);

	for (size_t at = 0; at < sizeof(*ops); at += sizeof(slot)) {
		memcpy(&slot, (char *)ops + at, sizeof(slot));
		if (!slot)
			memcpy((char *)ops + at, (const char *)from + at, sizeof(slot));
	}
}

void vb_uverbs_device_bind(struct vb_uverbs_device *device, const struct vb_driver *driver)
{
	const struct vb_ops *const sources[] = {
		driver->ops,	     &vb_plain_ah_ops,	 &vb_plain_cq_ops,    &vb_plain_domain_ops,
		&vb_plain_event_ops, &vb_plain_flow_ops, &vb_plain_mr_ops,    &vb_plain_mw_ops,
		&vb_plain_dm_ops,    &vb_plain_qp_ops,	 &vb_plain_query_ops, &vb_plain_srq_ops,
		&vb_plain_wq_ops,
	};

	device->driver = driver;
	device->ops = (struct vb_ops){ .device = { .open = open_device, .close = close_device } };
	for (size_t i = 0; i < VB_ARRAY_SIZE(sources); i++)
		fill_gaps(&device->ops, sources[i]);
	device->base.ops = &device->ops;
}
