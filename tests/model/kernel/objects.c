/* Every object's handle in its file, its number on the adapter, its users and its end. */
#include "tests/model/kernel/kernel.h"

/* Numbers have 24 bits and are not soon reused. Their low bits index a table. */
#define SLOTS 65536
#define FIRST_NUMBER 0x40
#define LAST_NUMBER 0xfffffe

static struct numbering {
	struct object *slots[SLOTS];
	uint32_t last, count;
} numberings[KINDS];

static struct numbering *numbering_of(enum kind kind)
{
	return &numberings[kind == WINDOW ? REGION : kind];
}

static struct object *numbered(enum kind kind, uint32_t number)
{
	struct object *object = numbering_of(kind)->slots[number % SLOTS];

	return object && object->number == number ? object : NULL;
}

struct key *key_find(uint32_t value)
{
	struct object *object = numbered(REGION, value >> 8);

	return object ? &object->key : NULL;
}

struct qp *qp_find(uint32_t number)
{
	struct object *object = numbering_of(QP)->slots[number % SLOTS];

	/* A device may add high bits to the number that it was given. */
	return object && object->qp.number == number ? &object->qp : NULL;
}

struct srq *srq_find(uint32_t number)
{
	struct object *object = numbered(SRQ, number);

	return object ? &object->srq : NULL;
}

struct cq *cq_find(uint32_t number)
{
	struct object *object = numbered(CQ, number);

	return object ? &object->cq : NULL;
}

struct object *object_find(const struct call *call, enum kind kind, uint32_t handle)
{
	struct object *object = handle < call->file->capacity ? call->file->objects[handle] : NULL;

	return object && object->kind == kind ? object : NULL;
}

static uint32_t free_handle(struct file *file)
{
	uint32_t handle = 0;

	while (handle < file->capacity && file->objects[handle])
		handle++;
	if (handle == file->capacity) {
		file->objects = reallocarray(file->objects, ++file->capacity, sizeof(void *));
		if (!file->objects)
			give_up("realloc");
	}
	return handle;
}

struct object *object_create(struct call *call, enum kind kind)
{
	struct numbering *numbers = numbering_of(kind);
	struct object *object;

	if (numbers->count == SLOTS)
		return NULL;
	do
		numbers->last = MAX(numbers->last % LAST_NUMBER + 1, FIRST_NUMBER);
	while (numbers->slots[numbers->last % SLOTS]);
	object = allocate(sizeof(*object));
	object->kind = kind;
	object->file = call->file;
	object->number = numbers->last;
	object->handle = free_handle(call->file);
	call->file->objects[object->handle] = object;
	numbers->slots[object->number % SLOTS] = object;
	numbers->count++;
	return object;
}

void object_use(struct object *object, struct object *used)
{
	struct object **place = object->used;

	if (!used)
		return;
	while (*place)
		place++;
	*place = used;
	used->users++;
}

static void leave_file(struct object *object, uint32_t reported[2])
{
	unsubscribe(object, &object->completions);
	unsubscribe(object, &object->async);
	if (reported) {
		reported[0] = object->completions.reported;
		reported[1] = object->async.reported;
	}
	for (size_t i = 0; i < VB_ARRAY_SIZE(object->used) && object->used[i]; i++)
		object->used[i]->users--;
	object->file->objects[object->handle] = NULL;
	object->file = NULL;
	object->async.queue = NULL;
}

static void forget(struct object *object, uint32_t reported[2])
{
	struct numbering *numbers = numbering_of(object->kind);

	if (object->file)
		leave_file(object, reported);
	numbers->slots[object->number % SLOTS] = NULL;
	numbers->count--;
	free(object);
}

int object_settle(struct object *object, int error)
{
	if (error)
		forget(object, NULL);
	return error;
}

static void end_qp(struct qp *qp)
{
	transport_destroy_qp(qp);
	if (device->destroy_qp)
		device->destroy_qp(qp);
	vb_list_remove(&qp->node);
}

static void close_qp(const struct object *object)
{
	struct object *target = object->target, **place = &target->opened;

	while (*place != object)
		place = &(*place)->opened;
	*place = object->opened;
	if (target->opened || target->file)
		return;
	end_qp(&target->qp);
	forget(target, NULL);
}

static void end(struct object *object, uint32_t reported[2])
{
	switch (object->kind) {
	case OPENED_QP:
		close_qp(object);
		break;
	case QP:
		if (object->opened) {
			object->qp.context = NULL;
			leave_file(object, reported);
			return;
		}
		end_qp(&object->qp);
		break;
	case SRQ:
		if (device->destroy_srq)
			device->destroy_srq(&object->srq);
		break;
	case CQ:
		if (device->destroy_cq)
			device->destroy_cq(&object->cq);
		break;
	case WINDOW:
	case REGION:
		transport_end_key(&object->key);
		break;
	case RULE:
		vb_list_remove(&object->rule.node);
		break;
	case XRCD:
		xrcd_end(object->xrcd);
		break;
	default:
		break;
	}
	forget(object, reported);
}

int object_destroy(struct call *call, enum kind kind, uint32_t handle, uint32_t reported[2])
{
	struct object *object = object_find(call, kind, handle);

	if (!object)
		return EINVAL;
	if (object->users || (kind == REGION && object->key.bound_windows))
		return EBUSY;
	end(object, reported);
	return 0;
}

void objects_end(struct file *file)
{
	for (enum kind kind = 0; kind < KINDS; kind++) {
		for (uint32_t handle = 0; handle < file->capacity; handle++) {
			struct object *object = file->objects[handle];

			if (!object || object->kind != kind)
				continue;
			file->objects[handle] = NULL;
			end(object, NULL);
		}
	}
	free(file->objects);
}
