/*
 * ways_in ROOT PATH...: asks about each ROOT/PATH in every way that the C library offers, and
 * prints each answer and what became of errno. The PATHs "NULL" and "BAD" stand for such pointers.
 */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

/* What conda's binaries, built for glibc 2.17, and fortified ones call. */
#if defined(__x86_64__)
#define STAT_VERSION 1
#define OLD(name, version) __asm__(".symver old_" #name ", " #name "@GLIBC_" version)
#else
#define STAT_VERSION 0
#define OLD(name, version) __asm__(".symver old_" #name ", " #name "@GLIBC_2.17")
#endif

#define DECLARE(bits)                                                                              \
	int old___xstat##bits(int, const char *, struct stat##bits *);                             \
	int old___lxstat##bits(int, const char *, struct stat##bits *);                            \
	int old___fxstat##bits(int, int, struct stat##bits *);                                     \
	int old___fxstatat##bits(int, int, const char *, struct stat##bits *, int);                \
	int old_glob##bits(const char *, int, void *, glob##bits##_t *);                           \
	int __open##bits##_2(const char *, int);                                                   \
	int __openat##bits##_2(int, const char *, int)

DECLARE();
DECLARE(64);
OLD(__xstat, "2.2.5");
OLD(__xstat64, "2.2.5");
OLD(__lxstat, "2.2.5");
OLD(__lxstat64, "2.2.5");
OLD(__fxstat, "2.2.5");
OLD(__fxstat64, "2.2.5");
OLD(__fxstatat, "2.4");
OLD(__fxstatat64, "2.4");
OLD(glob, "2.2.5");
OLD(glob64, "2.2.5");
char *__realpath_chk(const char *, char *, size_t);
ssize_t __readlink_chk(const char *, char *, size_t, size_t);
ssize_t __readlinkat_chk(int, const char *, char *, size_t, size_t);

static const char *root;
/* NULL, where the compiler cannot see it. */
static const char *volatile nothing;

/* Starts a line with the call and its errno. No call here has a reason to give EDOM. */
#define TRY(call)                                                                                  \
	({                                                                                         \
		errno = EDOM;                                                                      \
		__auto_type result_ = call;                                                        \
		printf("\n%s: [%s]", #call, strerrorname_np(errno));                               \
		result_;                                                                           \
	})

#define STATUS(call, mode) printf(" %o", TRY(call) ? 0 : (mode))
#define NUMBER(call) printf(" %ld", (long)TRY(call))

static void show_descriptor(int fd)
{
	char text[128];
	ssize_t length = fd < 0 ? 0 : read(fd, text, sizeof(text));

	printf(" fd %d, flags %d, %zd bytes %.*s", fd, fcntl(fd, F_GETFD), length,
	       length > 0 ? (int)length - 1 : 0, text);
	close(fd);
}

static void show_stream(FILE *stream)
{
	if (stream) {
		show_descriptor(dup(fileno(stream)));
		printf(" flags %d", fcntl(fileno(stream), F_GETFD));
		fclose(stream);
	}
}

static void show_path(const char *path)
{
	printf(" %s", !path ? "-" : path + (strncmp(path, root, strlen(root)) ? 0 : strlen(root)));
}

static void show_and_free(char *path)
{
	show_path(path);
	free(path);
}

/* The order is the file system's own, so names are summed. */
static unsigned long hash(const char *name, unsigned long type)
{
	while (*name)
		type = type * 131 + (unsigned char)*name++;
	return type;
}

#define DEFINE_WAYS(bits)                                                                          \
	static void by_pointer##bits(const char *path)                                             \
	{                                                                                          \
		struct stat##bits s;                                                               \
                                                                                                   \
		STATUS(stat##bits(path, &s), s.st_mode);                                           \
		STATUS(lstat##bits(path, &s), s.st_mode);                                          \
		STATUS(fstatat##bits(AT_FDCWD, path, &s, 0), s.st_mode);                           \
		STATUS(old___xstat##bits(STAT_VERSION, path, &s), s.st_mode);                      \
		STATUS(old___lxstat##bits(STAT_VERSION, path, &s), s.st_mode);                     \
		STATUS(old___fxstatat##bits(STAT_VERSION, AT_FDCWD, path, &s, 0), s.st_mode);      \
		NUMBER(statfs##bits(path, &(struct statfs##bits){ 0 }));                           \
		NUMBER(statvfs##bits(path, &(struct statvfs##bits){ 0 }));                         \
		show_descriptor(TRY(open##bits(path, O_RDONLY)));                                  \
		show_descriptor(TRY(open##bits(path, O_RDWR)));                                    \
		show_descriptor(TRY(open##bits(path, O_RDONLY | O_DIRECTORY)));                    \
		show_descriptor(TRY(openat##bits(AT_FDCWD, path, O_RDONLY | O_CLOEXEC)));          \
		show_descriptor(TRY(__open##bits##_2(path, O_RDONLY)));                            \
		show_descriptor(TRY(__openat##bits##_2(AT_FDCWD, path, O_RDONLY)));                \
		show_stream(TRY(fopen##bits(path, "re")));                                         \
		show_stream(TRY(fopen##bits(path, "r+")));                                         \
	}                                                                                          \
                                                                                                   \
	static void by_descriptor##bits(const char *path)                                          \
	{                                                                                          \
		struct stat##bits s, named = { 0 };                                                \
		int fd = open(path, O_RDONLY);                                                     \
                                                                                                   \
		stat##bits(path, &named);                                                          \
		STATUS(fstat##bits(fd, &s), s.st_mode + (s.st_ino != named.st_ino));               \
		STATUS(old___fxstat##bits(STAT_VERSION, fd, &s), s.st_mode);                       \
		STATUS(fstatat##bits(fd, "", &s, AT_EMPTY_PATH), s.st_mode);                       \
		STATUS(fstatat##bits(fd, "node_type", &s, 0), s.st_mode);                          \
		show_descriptor(TRY(openat##bits(fd, "./ports/../ports/1/lid", O_RDONLY)));        \
		close(fd);                                                                         \
	}                                                                                          \
                                                                                                   \
	static void show_directory##bits(DIR *stream)                                              \
	{                                                                                          \
		struct dirent##bits room, *entry;                                                  \
		unsigned long sum = 0, again = 0;                                                  \
                                                                                                   \
		if (!stream)                                                                       \
			return;                                                                    \
		errno = 0;                                                                         \
		while ((entry = readdir##bits(stream)))                                            \
			sum += hash(entry->d_name, entry->d_type);                                 \
		rewinddir(stream);                                                                 \
		while (!readdir##bits##_r(stream, &room, &entry) && entry)                         \
			again += hash(entry->d_name, entry->d_type);                               \
		printf(" errno %d, %lx %lx", errno, sum, again);                                   \
		closedir(stream);                                                                  \
	}                                                                                          \
                                                                                                   \
	static int visible##bits(const struct dirent##bits *entry)                                 \
	{                                                                                          \
		return *entry->d_name != '.';                                                      \
	}                                                                                          \
                                                                                                   \
	static void show_list##bits(int count, struct dirent##bits ***list)                        \
	{                                                                                          \
		for (int i = 0; i < count; i++) {                                                  \
			printf(" %s", (*list)[i]->d_name);                                         \
			free((*list)[i]);                                                          \
		}                                                                                  \
		if (count >= 0)                                                                    \
			free(*list);                                                               \
	}                                                                                          \
                                                                                                   \
	static void show_matches##bits(int error, glob##bits##_t *found)                           \
	{                                                                                          \
		printf(" %d", error);                                                              \
		for (size_t i = 0; !error && i < found->gl_pathc; i++)                             \
			show_path(found->gl_pathv[i]);                                             \
		if (!error) {                                                                      \
			printf(" flags %x", found->gl_flags);                                      \
			globfree##bits(found);                                                     \
		}                                                                                  \
	}                                                                                          \
                                                                                                   \
	static void by_name##bits(const char *path)                                                \
	{                                                                                          \
		FILE *spare = fopen("/dev/null", "r");                                             \
		char pattern[PATH_MAX + 8];                                                        \
		struct dirent##bits **list;                                                        \
		glob##bits##_t found;                                                              \
		int fd;                                                                            \
                                                                                                   \
		show_stream(TRY(freopen##bits(path, "r", spare)));                                 \
		show_directory##bits(TRY(opendir(path)));                                          \
		if ((fd = open(path, O_RDONLY | O_DIRECTORY)) >= 0)                                \
			show_directory##bits(TRY(fdopendir(fd)));                                  \
		show_list##bits(TRY(scandir##bits(path, &list, visible##bits, alphasort##bits)),   \
				&list);                                                            \
		show_list##bits(                                                                   \
			TRY(scandirat##bits(AT_FDCWD, path, &list, NULL, alphasort##bits)),        \
			&list);                                                                    \
		snprintf(pattern, sizeof(pattern), "%s/*", path);                                  \
		show_matches##bits(TRY(glob##bits(pattern, GLOB_MARK, NULL, &found)), &found);     \
		show_matches##bits(TRY(old_glob##bits(pattern, 0, NULL, &found)), &found);         \
	}

DEFINE_WAYS()
DEFINE_WAYS(64)

/* These leave the pointer to the kernel. */
static void ask_kernel(const char *path)
{
	char text[PATH_MAX];
	struct statx x;

	by_pointer(path);
	by_pointer64(path);
	STATUS(statx(AT_FDCWD, path, 0, STATX_BASIC_STATS, &x), x.stx_mode);
	NUMBER(access(path, R_OK));
	NUMBER(access(path, W_OK));
	NUMBER(access(path, X_OK));
	NUMBER(eaccess(path, R_OK));
	NUMBER(euidaccess(path, R_OK));
	NUMBER(faccessat(AT_FDCWD, path, R_OK, AT_EACCESS));
	NUMBER(readlink(path, text, sizeof(text)));
	NUMBER(readlinkat(AT_FDCWD, path, text, sizeof(text)));
	NUMBER(__readlink_chk(path, text, sizeof(text), sizeof(text)));
	NUMBER(__readlinkat_chk(AT_FDCWD, path, text, sizeof(text), sizeof(text)));
	printf(" %d", TRY(getxattr(path, "user.absent", NULL, 0) < 0 && errno == ENOENT));
	printf(" %d", TRY(lgetxattr(path, "user.absent", NULL, 0) < 0 && errno == ENOENT));
	printf(" %d", TRY(listxattr(path, NULL, 0) < 0));
	printf(" %d", TRY(llistxattr(path, NULL, 0) < 0));
}

static void ask_library(const char *path)
{
	int here = open(".", O_RDONLY);
	char text[PATH_MAX];

	by_descriptor(path);
	by_descriptor64(path);
	by_name(path);
	by_name64(path);
	show_path(TRY(realpath(path, text)));
	show_path(TRY(__realpath_chk(path, text, sizeof(text))));
	show_and_free(TRY(realpath(path, NULL)));
	show_and_free(TRY(canonicalize_file_name(path)));
	if (!TRY(chdir(path))) {
		by_pointer("node_type");
		by_name(".");
	}
	NUMBER(fchdir(here));
	close(here);
}

int main(int argc, char **argv)
{
	char path[PATH_MAX];

	root = argv[1];
	printf("dlerror: %s", dlerror() ?: "none");
	for (int i = 2; i < argc; i++) {
		printf("\n== %s", argv[i]);
		snprintf(path, sizeof(path), "%s%s", root, argv[i]);
		if (!strcmp(argv[i], "NULL") || !strcmp(argv[i], "BAD")) {
			ask_kernel(*argv[i] == 'B' ? (char *)1 : nothing);
			continue;
		}
		ask_kernel(path);
		ask_library(path);
	}
	puts("");
	return 0;
}
