/* GID tables. A table may have gaps, which providers report as ENODATA. */
#include <arpa/inet.h>
#include <string.h>

#include "libibverbs/core.h"
#include "libibverbs/undeclared.h"

/* A gap gives ENODATA, not yet explained, and a zeroed entry. */
static int query_entry(const char *call, struct ibv_context *context, uint32_t port, uint32_t index,
		       struct ibv_gid_entry *entry)
{
	int error = vb_require(call, context);

	memset(entry, 0, sizeof(*entry));
	error = error ?: vb_invoke(call, context, device.query_gid, context, port, index, entry);
	if (error) {
		memset(entry, 0, sizeof(*entry));
		return error;
	}
	entry->port_num = port;
	entry->gid_index = index;
	return 0;
}

/* The older calls show a gap as a GID of zeroes. */
static int query_entry_or_zeroes(const char *call, struct ibv_context *context, uint32_t port,
				 uint32_t index, struct ibv_gid_entry *entry)
{
	int error = query_entry(call, context, port, index, entry);

	return error == ENODATA ? 0 : error;
}

int ibv_query_gid(struct ibv_context *context, uint8_t port_num, int index, union ibv_gid *gid)
{
	struct ibv_gid_entry entry;
	int error = vb_require(__func__, gid) ?: vb_check_index(__func__, index);

	error = error ?: query_entry_or_zeroes(__func__, context, port_num, index, &entry);
	if (!error)
		*gid = entry.gid;
	return vb_as_minus_one(error);
}

int ibv_query_gid_type(struct ibv_context *context, uint8_t port_num, unsigned int index,
		       enum vb_sysfs_gid_type *type)
{
	struct ibv_gid_entry entry;
	int error = vb_require(__func__, type);

	error = error ?: query_entry_or_zeroes(__func__, context, port_num, index, &entry);
	if (!error)
		*type = entry.gid_type == IBV_GID_TYPE_ROCE_V2 ? VB_SYSFS_GID_ROCE_V2
							       : VB_SYSFS_GID_IB_OR_ROCE_V1;
	return vb_as_minus_one(error);
}

static int check_form(const char *call, uint32_t flags, size_t entry_size)
{
	int error = vb_check_flags(call, "flags", flags, 0);

	return error ?: vb_check_size(call, entry_size, sizeof(struct ibv_gid_entry));
}

int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port_num, uint32_t gid_index,
		      struct ibv_gid_entry *entry, uint32_t flags, size_t entry_size)
{
	const char *call = "ibv_query_gid_ex";
	struct ibv_gid_entry newest;
	int error = vb_require(call, entry) ?: check_form(call, flags, entry_size);

	error = error ?: query_entry(call, context, port_num, gid_index, &newest);
	if (error == ENODATA)
		vb_explain("%s(port %u): entry %u is empty", call, port_num, gid_index);
	if (!error)
		vb_copy_out(entry, entry_size, &newest, sizeof(newest));
	return vb_as_errno(error);
}

/* Visits the entries of one port that are in use. */
struct cursor {
	const char *call;
	struct ibv_context *context;
	uint32_t port;
	int next, length;
	/* What ended the visit early. */
	int error;
};

static struct cursor cursor_start(const char *call, struct ibv_context *context, uint32_t port)
{
	struct ibv_port_attr attr;
	int error = vb_query_port(call, context, port, &attr);

	return (struct cursor){ call, context, port, .length = attr.gid_tbl_len, .error = error };
}

static bool cursor_next(struct cursor *cursor, struct ibv_gid_entry *entry)
{
	while (!cursor->error && cursor->next < cursor->length) {
		int error = query_entry(cursor->call, cursor->context, cursor->port, cursor->next++,
					entry);

		if (!error)
			return true;
		if (error != ENODATA)
			cursor->error = error;
	}
	return false;
}

ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries,
			     size_t max_entries, uint32_t flags, size_t entry_size)
{
	const char *call = "ibv_query_gid_table";
	struct ibv_device_attr_ex device;
	size_t count = 0;
	int error = vb_require(call, entries) ?: check_form(call, flags, entry_size);

	error = error ?: vb_query_device(call, context, &device);
	for (uint32_t port = 1; !error && port <= device.phys_port_cnt_ex; port++) {
		struct cursor cursor = cursor_start(call, context, port);
		struct ibv_gid_entry entry;

		for (; cursor_next(&cursor, &entry); count++) {
			if (count < max_entries)
				vb_copy_out((char *)entries + count * entry_size, entry_size,
					    &entry, sizeof(entry));
		}
		error = cursor.error;
	}
	if (!error && count > max_entries)
		error = vb_fail(EINVAL, "%s: max_entries is %zu, and the device has %zu GIDs", call,
				max_entries, count);
	return vb_as_errno(error) ? -error : (ssize_t)count;
}

int vb_find_gid(const char *call, struct ibv_context *context, uint32_t port,
		const union ibv_gid *gid, enum ibv_gid_type type, uint32_t *index)
{
	static const char *const type_names[] = {
		[IBV_GID_TYPE_IB] = "InfiniBand",
		[IBV_GID_TYPE_ROCE_V1] = "RoCE v1",
		[IBV_GID_TYPE_ROCE_V2] = "RoCE v2",
	};
	struct cursor cursor = cursor_start(call, context, port);
	struct ibv_gid_entry entry;
	char text[INET6_ADDRSTRLEN];

	while (cursor_next(&cursor, &entry)) {
		if (entry.gid_type == type && !memcmp(entry.gid.raw, gid->raw, sizeof(gid->raw))) {
			*index = entry.gid_index;
			return 0;
		}
	}
	if (cursor.error)
		return cursor.error;
	return vb_fail(ENOENT, "%s: port %u has no %s GID %s", call, port, type_names[type],
		       inet_ntop(AF_INET6, gid->raw, text, sizeof(text)));
}
