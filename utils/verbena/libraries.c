#include "utils/verbena/libraries.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "utils/tool/tool.h"

/* The loader splits its lists at the first three and expands the last. None can be quoted. */
#define LOADER_SPECIALS " :;$"

static bool holds(const char *directory, const char *file)
{
	char *path = tool_format("%s/%s", directory, file);
	bool readable = access(path, R_OK) == 0;

	free(path);
	return readable;
}

/* The real path of base/relative, if that holds the file. */
static char *look_in(const char *base, const char *relative, const char *file)
{
	char *directory = tool_format("%s/%s", base, relative);
	char *found = holds(directory, file) ? realpath(directory, NULL) : NULL;

	free(directory);
	return found;
}

char *libraries_own_directory(void)
{
	char *bin = realpath("/proc/self/exe", NULL);

	if (!bin) {
		tool_complain("cannot find its own path in /proc/self/exe: %s", strerror(errno));
		return NULL;
	}
	*strrchr(bin, '/') = '\0';
	return bin;
}

/* An installed prefix, then a build tree. */
static char *look_beside(const char *bin)
{
	return look_in(bin, VERBENA_BIN_TO_LIB, LIBRARIES_CORE)
		       ?: look_in(bin, "../lib", LIBRARIES_CORE);
}

char *libraries_find(const char *bin)
{
	char *found = look_beside(bin);

	if (!found)
		tool_complain("cannot find " LIBRARIES_CORE " in %s/" VERBENA_BIN_TO_LIB
			      ": move bin and lib together, or use a symbolic link",
			      bin);
	return found;
}

char *libraries_directory(void)
{
	char *bin = libraries_own_directory();
	char *directory = bin ? libraries_find(bin) : NULL;

	free(bin);
	return directory;
}

bool libraries_lack_soft0(void)
{
	char *bin = libraries_own_directory();
	char *directory = bin ? look_beside(bin) : NULL;
	bool lacking = directory && !holds(directory, VB_PROVIDER_DIR "/soft.so");

	free(directory);
	free(bin);
	return lacking;
}

char *libraries_find_pkgconfig(const char *directory)
{
	return look_in(directory, "pkgconfig", "libibverbs.pc");
}

char *libraries_find_manual(const char *bin)
{
	return look_in(bin, VERBENA_BIN_TO_MAN, "man1/verbena.1")
		       ?: look_in(bin, VERBENA_BIN_TO_MAN, "man1/verbena.1.gz");
}

/* FNV-1a. */
static uint64_t hash_text(const char *text)
{
	uint64_t hash = 0xcbf29ce484222325ULL;

	while (*text)
		hash = (hash ^ (unsigned char)*text++) * 0x100000001b3ULL;
	return hash;
}

static char *alias_directory(void)
{
	const char *base = getenv("TMPDIR");

	if (!base || base[0] != '/' || strpbrk(base, LOADER_SPECIALS))
		base = "/tmp";
	return tool_format("%s/verbena-links-%u", base, geteuid());
}

/* Whoever can write there chooses the code that the command loads. */
static bool make_private_directory(const char *path)
{
	struct stat status;

	if ((mkdir(path, 0700) && errno != EEXIST) || lstat(path, &status))
		return tool_complain("cannot create %s: %s", path, strerror(errno));
	if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || (status.st_mode & 077))
		return tool_complain("%s is not a directory of this user's with mode 0700", path);
	return true;
}

static bool make_link(const char *target, const char *link)
{
	char existing[PATH_MAX];
	ssize_t length;

	if (symlink(target, link) == 0)
		return true;
	if (errno != EEXIST)
		return tool_complain("cannot create %s: %s", link, strerror(errno));
	length = readlink(link, existing, sizeof(existing));
	if (length != (ssize_t)strlen(target) || memcmp(existing, target, length))
		return tool_complain("%s exists, and is not a link to %s", link, target);
	return true;
}

char *libraries_loader_name(const char *directory)
{
	char *parent, *alias;

	if (!strpbrk(directory, LOADER_SPECIALS))
		return tool_format("%s", directory);

	/* The link outlives us, since the command's children need it; later runs use it again. */
	parent = alias_directory();
	alias = tool_format("%s/%016" PRIx64, parent, hash_text(directory));
	if (!make_private_directory(parent) || !make_link(directory, alias)) {
		tool_complain("the dynamic loader needs that link, because '%s' contains a space, "
			      "':', ';' or '$'; TMPDIR chooses where it goes",
			      directory);
		free(alias);
		alias = NULL;
	}
	free(parent);
	return alias;
}
