#include "utils/preload/paths.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/*
 * Until this is set the skeleton is what it is, so that a program that copies or removes Verbena's
 * own directories finds no files there.
 */
static atomic_bool visited;

bool paths_visited(void)
{
	return atomic_load_explicit(&visited, memory_order_relaxed);
}

static void visit(void)
{
	atomic_store_explicit(&visited, true, memory_order_relaxed);
}

/* The loader keeps the string. */
static const char *own_path(void)
{
	static const char *_Atomic path;
	Dl_info info;

	if (!path)
		path = dladdr(&visited, &info) ? info.dli_fname : "";
	return path;
}

size_t paths_stand_in_size(const struct vb_file *file)
{
	return strlen(own_path()) + sizeof(VB_FILES_SKELETON VB_FILES_NETWORK) + strlen(file->path);
}

const char *paths_stand_in(const struct vb_file *file, char *buffer)
{
	const char *own = own_path(), *slash = strrchr(own, '/');

	if (file->kind == VB_FILE_ANCESTOR)
		return *file->path ? file->path : "/";
	if (file->kind != VB_FILE_DIRECTORY)
		return "/dev/null";
	stpcpy(stpcpy(mempcpy(buffer, own, slash ? slash - own : 0), vb_file_skeleton(file)),
	       file->path);
	return buffer;
}

void paths_visit(const struct vb_file *file)
{
	if (file->kind == VB_FILE_DIRECTORY)
		visit();
}

void paths_name_descriptor(int fd, char path[PATHS_DESCRIPTOR_MAX])
{
	vb_put_number(stpcpy(path, "/proc/self/fd/"), (unsigned int)fd, 10, 1);
}

static const char *outside_skeleton(const char *path)
{
	const char *skeleton = paths_visited() ? strstr(path, VB_FILES_SKELETON "/") : NULL;

	if (!skeleton)
		return path;
	path = skeleton + strlen(VB_FILES_SKELETON);
	return strncmp(path, VB_FILES_NETWORK "/", sizeof(VB_FILES_NETWORK))
		       ? path
		       : path + strlen(VB_FILES_NETWORK);
}

/* By system call, as the C library's functions would come back here. */
static bool name_directory(int directory, char *name, size_t size)
{
	char link[PATHS_DESCRIPTOR_MAX];
	long length;

	if (directory == AT_FDCWD)
		return syscall(SYS_getcwd, name, size) > 0 && *name == '/';
	paths_name_descriptor(directory, link);
	length = syscall(SYS_readlinkat, AT_FDCWD, link, name, size);
	if (length <= 0 || (size_t)length == size)
		return false;
	name[length] = '\0';
	return *name == '/';
}

/* A quarter of PATH_MAX spares a signal handler's stack. */
#define BASE_MAX 1024

static VB_NOINLINE int find_from(int directory, const char *path, const struct vb_file **file)
{
	char base[BASE_MAX];

	if (!name_directory(directory, base, sizeof(base)))
		return ENOENT;
	return vb_files_find(outside_skeleton(base), path, file);
}

static bool starts_with_our_name(const char *path)
{
	size_t length = strcspn(path, "/");

	for (size_t i = 1, count = vb_file_count(); i < count; i++) {
		const char *name = vb_file_at(i)->name;

		if (*name == *path && !strncmp(name, path, length) && !name[length])
			return true;
	}
	return false;
}

/* Spares nearly every other path a system call. */
static bool may_be_ours(const char *path)
{
	if (strstr(path, "infiniband"))
		return true;
	return *path != '/' && paths_visited() && starts_with_our_name(path + strspn(path, "./"));
}

int paths_find(int directory, const char *path, const struct vb_file **file)
{
	int before = errno, error;

	if (!path || !may_be_ours(path) || !vb_files_exist())
		return ENOENT;
	if (*path == '/')
		return vb_files_find("", outside_skeleton(path), file);
	error = find_from(directory, path, file);
	errno = before;
	return error;
}

const struct vb_file *paths_missed(int directory, const char *path, int before)
{
	const struct vb_file *file = NULL;
	int error = errno == ENOENT ? paths_find(directory, path, &file) : errno;

	errno = error ?: before;
	return error ? NULL : file;
}

void paths_opened(int directory, const char *path)
{
	const struct vb_file *file;

	if (!paths_visited() && !paths_find(directory, path, &file))
		paths_visit(file);
}

const struct vb_file *paths_of_descriptor(int fd)
{
	const struct vb_file *file;
	int before = errno;
	bool ours = paths_visited() && !find_from(fd, "", &file) &&
		    file->kind == VB_FILE_DIRECTORY && vb_files_exist();

	errno = before;
	return ours ? file : NULL;
}

static VB_NOINLINE bool is_skeleton(int directory)
{
	char name[BASE_MAX];
	int before = errno;
	bool is = name_directory(directory, name, sizeof(name)) && outside_skeleton(name) != name;

	errno = before;
	return is;
}

bool paths_in_skeleton(int directory, const char *path)
{
	return paths_visited() && path && *path != '/' && is_skeleton(directory);
}

void paths_entered(void)
{
	char here[BASE_MAX];
	const struct vb_file *file;
	int before = errno;

	if (name_directory(AT_FDCWD, here, sizeof(here)) && strstr(here, "/infiniband") &&
	    (strstr(here, VB_FILES_SKELETON "/") || !vb_files_find(here, "", &file)))
		visit();
	errno = before;
}

/* A shell may have entered one of our directories, and then started this process. */
__attribute__((constructor)) static void start(void)
{
	own_path();
	vb_file_count();
	paths_entered();
}
