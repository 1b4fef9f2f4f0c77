#include "providers/soft/xrcd.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "common/descriptor.h"
#include "common/random.h"
#include "providers/soft/target_qp.h"

static const char open_call[] = "ibv_open_xrcd";

/* Has this process joined the domain through another object? */
static bool has_twin(struct soft_engine *engine, const struct soft_xrcd *xrcd)
{
	struct soft_context *context;
	struct soft_xrcd *other;

	vb_list_for_each(context, &engine->contexts, node) {
		vb_list_for_each(other, &context->objects[SOFT_XRCD], object.node) {
			if (other != xrcd && other->joined && other->id == xrcd->id)
				return true;
		}
	}
	return false;
}

/* The errors are Linux's, which takes O_EXCL with or without O_CREAT. */
static int join(struct soft_xrcd *xrcd, int oflags, const char *call)
{
	struct soft_engine *engine = xrcd->object.context->engine;
	int error = (oflags & O_EXCL) ? EEXIST : 0;

	if (!has_twin(engine, xrcd))
		error = engine->xrc_device->link->xrc->join(xrcd->id, oflags, call);
	if (error == EEXIST)
		return vb_fail(EINVAL, "%s: oflags has O_EXCL, but the file already has a domain",
			       call);
	if (error == EAGAIN)
		return vb_fail(EAGAIN, "%s: the file has no domain, and oflags lacks O_CREAT",
			       call);
	xrcd->joined = !error;
	return error;
}

int soft_xrcd_prepare(struct soft_xrcd *xrcd, const char *call)
{
	return xrcd->joined ? 0 : join(xrcd, O_CREAT, call);
}

static int name_after_file(struct soft_xrcd *xrcd, int fd)
{
	struct stat status;
	char path[32];

	if (fstat(fd, &status))
		return vb_fail(errno, "%s: cannot use fd %d: %m", open_call, fd);
	xrcd->id = vb_mix(vb_mix(status.st_dev) ^ status.st_ino) ?: 1;

	/* A duplicate would prolong the program's flock, and closing it would end its lockf. */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	xrcd->pin = vb_fd_keep(open(path, O_PATH | O_CLOEXEC));
	if (xrcd->pin < 0)
		xrcd->pin = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (xrcd->pin < 0)
		return vb_fail(errno, "%s: no descriptor with which to hold the file: %m",
			       open_call);
	return 0;
}

static void release(struct soft_xrcd *xrcd)
{
	vb_fd_close(&xrcd->pin);
	free(xrcd);
}

static void discard(struct soft_object *object)
{
	struct soft_xrcd *xrcd = vb_container_of(object, struct soft_xrcd, object);
	struct soft_engine *engine = object->context->engine;

	if (xrcd->joined && !has_twin(engine, xrcd))
		engine->xrc_device->link->xrc->leave(xrcd->id);
	soft_object_remove(object);
	release(xrcd);
}

static int attach(struct soft_xrcd *xrcd, struct soft_context *context, int oflags)
{
	int error = soft_object_add(&xrcd->object, context, SOFT_XRCD, discard, open_call);

	if (error)
		return error;
	error = join(xrcd, oflags, open_call);
	if (error)
		soft_object_remove(&xrcd->object);
	return error;
}

int soft_xrcd_open(struct ibv_context *ibv, int fd, int oflags, struct ibv_xrcd **opened)
{
	struct soft_context *context = soft_context_of(ibv);
	struct soft_xrcd *xrcd;
	int error = 0;

	if (!context->device->link->xrc)
		return vb_fail(EOPNOTSUPP, "%s: %s has no XRC", open_call, ibv->device->name);
	xrcd = calloc(1, sizeof(*xrcd));
	if (!xrcd)
		return soft_no_memory(open_call, sizeof(*xrcd));
	xrcd->pin = -1;

	soft_enter(context->engine);
	if (fd == -1)
		xrcd->id = vb_random() ?: 1;
	else
		error = name_after_file(xrcd, fd);
	error = error ?: attach(xrcd, context, oflags);
	if (error)
		release(xrcd);
	else
		*opened = &xrcd->ibv;
	soft_leave(context->engine);
	return error;
}

int soft_xrcd_close(struct ibv_xrcd *ibv)
{
	return soft_object_destroy(&soft_xrcd_of(ibv)->object, "ibv_close_xrcd");
}

void soft_xrcds_forked(struct soft_context *context)
{
	struct soft_target_qp *qp;
	struct soft_xrcd *xrcd;
	struct soft_srq *srq;

	vb_list_for_each(qp, &context->objects[SOFT_TARGET_QP], soft.object.node)
		soft_target_qp_forked(qp);
	vb_list_for_each(srq, &context->objects[SOFT_SRQ], object.node)
		srq->reachable = false;
	vb_list_for_each(xrcd, &context->objects[SOFT_XRCD], object.node)
		xrcd->joined = false;
}
