#include "common/soft_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/compiler.h"
#include "common/network_files.h"
#include "common/shortage.h"
#include "common/soft_identity.h"
#include "common/soft_requests.h"
#include "common/words.h"

#define DEVICE "/sys/class/infiniband/soft0"
#define PORT DEVICE "/ports/1"
#define NODE "/sys/class/infiniband_verbs/soft0"

#define ENTRY(parent, name, kind)                                                                  \
	{                                                                                          \
		parent "/" name, parent, name, VB_FILE_##kind, .text = NULL                        \
	}
#define TEXT(parent, name, line)                                                                   \
	{                                                                                          \
		parent "/" name, parent, name, VB_FILE_TEXT, .text = (line)                        \
	}

/* In the kernel's formats. tests/tools/test_device_files.py holds each against the verbs. */
static const struct vb_file files[] = {
	{ "", "", "", VB_FILE_ANCESTOR, .text = NULL },
	ENTRY("", "dev", ANCESTOR),
	ENTRY("", "sys", ANCESTOR),
	ENTRY("/sys", "class", ANCESTOR),

	ENTRY("/dev", "infiniband", DIRECTORY),
	ENTRY("/dev/infiniband", "soft0", DEVICE),

	ENTRY("/sys/class", "infiniband_verbs", DIRECTORY),
	ENTRY("/sys/class/infiniband_verbs", "soft0", DIRECTORY),
	/* The node is /dev/null by another name. */
	TEXT(NODE, "dev", "1:3"),
	TEXT(NODE, "ibdev", "soft0"),

	ENTRY("/sys/class", "infiniband", DIRECTORY),
	ENTRY("/sys/class/infiniband", "soft0", DIRECTORY),
	TEXT(DEVICE, "fw_ver", VERBENA_VERSION),
	TEXT(DEVICE, "node_desc", "Verbena soft0"),
	ENTRY(DEVICE, "node_guid", GUID),
	TEXT(DEVICE, "node_type", "1: CA"),
	ENTRY(DEVICE, "sys_image_guid", GUID),

	ENTRY(DEVICE, "device", DIRECTORY),
	TEXT(DEVICE "/device", "numa_node", "-1"),
	/* Programs look here for an interface whose address rdma_cm will take. */
	ENTRY(DEVICE "/device", "net", DIRECTORY),
	ENTRY(DEVICE "/device/net", "lo", DIRECTORY),

	ENTRY(DEVICE, "ports", DIRECTORY),
	ENTRY(DEVICE "/ports", "1", DIRECTORY),
	TEXT(PORT, "cap_mask", "0x00010000"),
	ENTRY(PORT, "lid", LID),
	TEXT(PORT, "lid_mask_count", "0"),
	TEXT(PORT, "link_layer", "InfiniBand"),
	TEXT(PORT, "phys_state", "5: LinkUp"),
	TEXT(PORT, "rate", "100 Gb/sec (4X EDR)"),
	ENTRY(PORT, "sm_lid", LID),
	TEXT(PORT, "sm_sl", "0"),
	TEXT(PORT, "state", "4: ACTIVE"),
	ENTRY(PORT, "gids", DIRECTORY),
	ENTRY(PORT "/gids", "0", GID),
	ENTRY(PORT, "pkeys", DIRECTORY),
	TEXT(PORT "/pkeys", "0", "0xffff"),
};

size_t vb_file_count(void)
{
	const struct vb_file *network;

	return VB_ARRAY_SIZE(files) + vb_network_files(&network);
}

const struct vb_file *vb_file_at(size_t index)
{
	const struct vb_file *network;

	if (index < VB_ARRAY_SIZE(files))
		return &files[index];
	vb_network_files(&network);
	return &network[index - VB_ARRAY_SIZE(files)];
}

size_t vb_file_index(const struct vb_file *file)
{
	if (file->request)
		return VB_ARRAY_SIZE(files) + (size_t)(file - vb_file_at(VB_ARRAY_SIZE(files)));
	return (size_t)(file - files);
}

bool vb_file_is_shown(const struct vb_file *file)
{
	return file->request || !strstr(file->path, "soft0") || vb_soft_local_requested();
}

bool vb_files_exist(void)
{
	return vb_soft_local_requested() || vb_file_count() > VB_ARRAY_SIZE(files);
}

/* A place is an entry, or some levels below one in directories that are not in the table. */
struct place {
	const struct vb_file *file;
	size_t levels_below;
};

static const struct vb_file *parent_of(const struct vb_file *file)
{
	size_t index = 0;

	while (strcmp(vb_file_at(index)->path, file->parent))
		index++;
	return vb_file_at(index);
}

static bool is_called(const char *own, const char *name, size_t length)
{
	return !strncmp(own, name, length) && !own[length];
}

static const struct vb_file *child_of(const struct vb_file *parent, const char *name, size_t length)
{
	bool stand_in = is_called(VB_FILES_INTERFACE, name, length);

	for (size_t index = 0, count = vb_file_count(); index < count; index++) {
		const struct vb_file *file = vb_file_at(index);

		if (is_called(stand_in ? basename(file->path) : file->name, name, length) &&
		    !strcmp(file->parent, parent->path) && vb_file_is_shown(file))
			return file;
	}
	return NULL;
}

/* A name that is not in the table may be a link, and then ".." would not undo it. */
static int walk(struct place *place, const char *path, bool has_no_links)
{
	for (size_t length; *path; path += length ?: 1) {
		const struct vb_file *child;

		length = strcspn(path, "/");
		if (!vb_file_is_directory(place->file))
			return ENOTDIR;
		if (length <= 1 && !strncmp(path, ".", length))
			continue;
		if (length == 2 && !strncmp(path, "..", length)) {
			if (place->levels_below)
				place->levels_below--;
			else
				place->file = parent_of(place->file);
			continue;
		}
		child = place->levels_below ? NULL : child_of(place->file, path, length);
		if (child)
			place->file = child;
		else if (has_no_links)
			place->levels_below++;
		else
			return ENOENT;
	}
	return 0;
}

int vb_files_find(const char *base, const char *path, const struct vb_file **found)
{
	struct place place = { .file = files };
	int error = walk(&place, base, true) ?: walk(&place, path, false);

	*found = place.file;
	return error ?: place.levels_below ? ENOENT : 0;
}

char *vb_put_number(char *to, unsigned int number, unsigned int base, int digits)
{
	if (number >= base || digits > 1)
		to = vb_put_number(to, number / base, base, digits - 1);
	*to++ = "0123456789abcdef"[number % base];
	*to = '\0';
	return to;
}

char *vb_put_groups(char *to, uint64_t value)
{
	for (int shift = 48; shift >= 0; shift -= 16)
		to = stpcpy(vb_put_number(to, (uint16_t)(value >> shift), 16, 4), shift ? ":" : "");
	return to;
}

/* By system call, so that a thread cannot be cancelled with the descriptor open. */
static int read_boot(struct vb_boot *boot)
{
	long fd = syscall(SYS_openat, AT_FDCWD, VB_BOOT_ID_PATH, O_RDONLY | O_CLOEXEC);
	long size;
	int error;

	if (fd < 0 && errno != ENOENT && errno != EACCES)
		return errno;
	size = fd < 0 ? 0 : syscall(SYS_read, fd, boot, sizeof(*boot));
	error = size < 0 && vb_is_shortage(errno) ? errno : 0;
	if (size <= 0)
		gethostname((char *)boot, sizeof(*boot));
	if (fd >= 0)
		syscall(SYS_close, fd);
	return error;
}

/* Makes the directory if need be, as listing the devices would. */
static int identify_fabric(uint64_t *identity)
{
	struct vb_span chosen = vb_word_of_variable("VERBENA_FABRIC");
	const char *path = vb_word_string(chosen);
	char usual[sizeof(VB_FABRIC_STEM "4294967295")];
	struct vb_boot boot = { 0 };
	struct stat status;
	int error;

	if (!*path) {
		vb_put_number(stpcpy(usual, VB_FABRIC_STEM), geteuid(), 10, 1);
		path = usual;
	}
	if ((mkdir(path, S_IRWXU) && errno != EEXIST) || stat(path, &status))
		return vb_is_shortage(errno) ? errno : ENODEV;
	error = read_boot(&boot);
	*identity = vb_fabric_identity(vb_fabric_inode(&status), &boot);
	return error;
}

int vb_file_read(const struct vb_file *file, char text[VB_FILE_TEXT_MAX])
{
	uint64_t identity = 0;
	int error;

	if (file->request && file->kind != VB_FILE_TEXT) {
		error = vb_network_file_read(file, text);
		if (!error)
			stpcpy(strchr(text, '\0'), "\n");
		return error;
	}
	error = file->kind == VB_FILE_TEXT ? 0 : identify_fabric(&identity);
	if (error)
		return error;
	if (file->kind == VB_FILE_GID)
		text = stpcpy(vb_put_groups(text, vb_fabric_subnet(identity)), ":");
	if (file->kind == VB_FILE_TEXT)
		text = stpcpy(text, file->text);
	else if (file->kind == VB_FILE_LID)
		text = vb_put_number(stpcpy(text, "0x"), vb_fabric_lid(identity), 16, 1);
	else
		text = vb_put_groups(text, vb_fabric_guid(identity));
	stpcpy(text, "\n");
	return 0;
}
