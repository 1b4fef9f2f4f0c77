#include "imports.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/lib-names.h>
#include <infiniband/verbs.h>
#include <limits.h>
#include <link.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/compiler.h"
#include "holdings.h"
#include "shortage.h"
#include "tests/lib/peer.h"

#define OFFSET_BITS 28
#define SOCKETS_LIBRARY "libverbena-sockets.so"
#if __ELF_NATIVE_CLASS == 64
#define SYMBOL_OF(info) ELF64_R_SYM(info)
#else
#define SYMBOL_OF(info) ELF32_R_SYM(info)
#endif

/* Every argument and result is a word, so one type serves them all. */
typedef long any_function(long, long, long, long, long, long, long);

/* Those whose calls a site can name. A tail call comes from the first. */
static struct {
	const char *name;
	uintptr_t base, end;
} libraries[] = {
	{ .name = "elsewhere" },       { .name = "libibverbs.so.1" },
	{ .name = "librdmacm.so.1" },  { .name = "libverbena-files.so" },
	{ .name = "libibumad.so.3" },  { .name = SOCKETS_LIBRARY },
	{ .name = "libmlx5.so.1" },    { .name = "verbena/hfi.so" },
	{ .name = "verbena/mlx4.so" }, { .name = "verbena/mlx5.so" },
	{ .name = "verbena/soft.so" },
};

static long intercept(enum function function, const long *arguments, uintptr_t caller);

#define WRAP(name, convention)                                                                     \
	static long wrap_##name(long a, long b, long c, long d, long e, long f, long g)            \
	{                                                                                          \
		return intercept(CALL_##name, (const long[ARGUMENTS]){ a, b, c, d, e, f, g },      \
				 (uintptr_t)__builtin_return_address(0));                          \
	}
FUNCTIONS(WRAP)

#define DESCRIBE(name, convention) { #name, convention, wrap_##name, NULL },
static struct {
	const char *name;
	enum convention convention;
	any_function *wrapper, *real;
} functions[] = { FUNCTIONS(DESCRIBE) };

static site_t site_of(uintptr_t caller)
{
	for (site_t i = 1; i < VB_ARRAY_SIZE(libraries); i++) {
		if (caller >= libraries[i].base && caller < libraries[i].end)
			return i << OFFSET_BITS | (site_t)(caller - 1 - libraries[i].base);
	}
	return 0;
}

const char *site_name(site_t site)
{
	static char text[64];

	snprintf(text, sizeof(text), "%s+%#x", libraries[site >> OFFSET_BITS].name,
		 site & ((1U << OFFSET_BITS) - 1));
	return text;
}

bool imports_cover_provider(void)
{
	return libraries[VB_ARRAY_SIZE(libraries) - 1].end;
}

/* Only the loader can set what dlerror() says. */
static void *load_without_descriptors(const char *path, int flags)
{
	struct rlimit limit;
	void *handle;

	getrlimit(RLIMIT_NOFILE, &limit);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, limit.rlim_max });
	handle = dlopen(path, flags);
	setrlimit(RLIMIT_NOFILE, &limit);
	return handle;
}

static long refuse(enum function function, const long *arguments, int error)
{
	enum convention convention = functions[function].convention;

	if (function == CALL_dlopen)
		return (long)load_without_descriptors((const char *)arguments[0],
						      (int)arguments[1]);
	if (convention == GIVES_ERRNO)
		return error;
	errno = error;
	if (convention == GIVES_EAI)
		return error == ENOMEM ? EAI_MEMORY : EAI_SYSTEM;
	return convention == GIVES_NULL ? 0 : -1;
}

static long intercept(enum function function, const long *arguments, uintptr_t caller)
{
	const long *a = arguments;
	int saved_errno, error;
	site_t site;
	long result;

	/* Closing a device does this thousands of times. */
	if (function == CALL_free && !a[0])
		return 0;
	site = site_of(caller);
	saved_errno = errno;
	error = shortage_strikes(function, arguments, site);
	if (error)
		return refuse(function, arguments, error);
	holdings_release(function, arguments);
	errno = saved_errno;
	result = functions[function].real(a[0], a[1], a[2], a[3], a[4], a[5], a[6]);
	saved_errno = errno;
	holdings_acquire(function, arguments, result, site);
	if (functions[function].convention == GIVES_ERRNO)
		shortage_notice((int)result);
	else if (functions[function].convention == GIVES_MINUS_ONE && (int)result == -1)
		shortage_notice(saved_errno);
	if (function == CALL_dlopen && result)
		imports_redirect(false);
	errno = saved_errno;
	return result;
}

struct object {
	const struct dl_phdr_info *info;
	uintptr_t tags[DT_NUM];
	/* The pages that the loader has made read-only. */
	uintptr_t sealed, sealed_end;
	bool listed;
};

/* On some processors the loader leaves the dynamic section's addresses as offsets. */
static const void *table(const struct object *object, int tag)
{
	uintptr_t address = object->tags[tag], base = object->info->dlpi_addr;

	return (const void *)(address < base ? base + address : address);
}

static void redirect_table(const struct object *object, int tag, size_t size, bool addends)
{
	const ElfW(Sym) *symbols = table(object, DT_SYMTAB);
	const char *names = table(object, DT_STRTAB), *entries = table(object, tag);

	for (size_t at = 0; at < size; at += addends ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel))) {
		const ElfW(Rel) *entry = (const void *)(entries + at);
		const ElfW(Sym) *symbol = &symbols[SYMBOL_OF(entry->r_info)];
		any_function **slot = (void *)(object->info->dlpi_addr + entry->r_offset);

		if (!symbol->st_name || symbol->st_shndx != SHN_UNDEF)
			continue;
		for (size_t i = 0; i < FUNCTION_COUNT; i++) {
			if (strcmp(names + symbol->st_name, functions[i].name))
				continue;
			*slot = functions[i].wrapper;
			if (object->listed)
				printf("slot %s %s\n", object->info->dlpi_name, functions[i].name);
		}
	}
}

static void protect(const struct object *object, int protection)
{
	if (mprotect((void *)object->sealed, object->sealed_end - object->sealed, protection))
		peer_fail("cannot rewrite %s: %m", object->info->dlpi_name);
}

/*
 * The sockets' library replaces syscall(), and makes its own calls through a pointer to the
 * original. The other libraries' calls then go past it, so that none is intercepted twice.
 */
static void redirect_own_system_calls(const struct object *object, uintptr_t end)
{
	any_function *original = dlsym(dlopen(LIBC_SO, RTLD_NOW | RTLD_NOLOAD), "syscall");

	/* It finds the original at its first use. */
	syscall(SYS_gettid);
	functions[CALL_syscall].real = original;
	for (any_function **word = (void *)object->sealed_end; (uintptr_t)(word + 1) <= end;
	     word++) {
		if (*word == original)
			*word = wrap_syscall;
	}
}

/* Its path below the folder of libibverbs; NULL if it is not one of ours. */
static const char *our_name(const char *path, char resolved[PATH_MAX])
{
	static char folder[PATH_MAX];
	Dl_info core;

	if (!*folder) {
		if (!dladdr(dlsym(RTLD_NEXT, "ibv_alloc_pd"), &core) ||
		    !realpath(core.dli_fname, folder))
			peer_fail("cannot find libibverbs");
		strrchr(folder, '/')[1] = '\0';
	}
	if (!realpath(path, resolved) || strncmp(resolved, folder, strlen(folder)))
		return NULL;
	return resolved + strlen(folder);
}

static int redirect_object(struct dl_phdr_info *info, size_t size VB_UNUSED, void *listed)
{
	struct object object = { .info = info, .listed = *(bool *)listed };
	uintptr_t page = (uintptr_t)getpagesize(), end = 0;
	char path[PATH_MAX];
	const char *name = our_name(info->dlpi_name, path);

	if (!name)
		return 0;
	for (int i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *header = &info->dlpi_phdr[i];
		uintptr_t start = info->dlpi_addr + header->p_vaddr;

		end = vb_max(end, (uintptr_t)(start + header->p_memsz));
		if (header->p_type == PT_GNU_RELRO) {
			object.sealed = start & -page;
			object.sealed_end = (start + header->p_memsz) & -page;
		}
		if (header->p_type != PT_DYNAMIC)
			continue;
		for (const ElfW(Dyn) *entry = (const void *)start; entry->d_tag; entry++) {
			if (entry->d_tag < DT_NUM)
				object.tags[entry->d_tag] = entry->d_un.d_val;
		}
	}
	for (size_t i = 0; i < VB_ARRAY_SIZE(libraries); i++) {
		if (strncmp(name, libraries[i].name, strlen(libraries[i].name)))
			continue;
		/* Other threads may be calling through its slots by now. */
		if (libraries[i].end && !object.listed)
			return 0;
		libraries[i].base = info->dlpi_addr;
		libraries[i].end = end;
	}
	protect(&object, PROT_READ | PROT_WRITE);
	redirect_table(&object, DT_JMPREL, object.tags[DT_PLTRELSZ],
		       object.tags[DT_PLTREL] == DT_RELA);
	redirect_table(&object, DT_RELA, object.tags[DT_RELASZ], true);
	redirect_table(&object, DT_REL, object.tags[DT_RELSZ], false);
	protect(&object, PROT_READ);
	if (!strcmp(name, SOCKETS_LIBRARY) && !object.listed)
		redirect_own_system_calls(&object, end);
	return 0;
}

void imports_replace(enum function function, void *stand_in)
{
	functions[function].real = (any_function *)stand_in;
}

void imports_redirect(bool listed)
{
	for (size_t i = 0; i < FUNCTION_COUNT; i++) {
		if (!functions[i].real)
			functions[i].real = (any_function *)dlsym(RTLD_DEFAULT, functions[i].name);
	}
	dl_iterate_phdr(redirect_object, &listed);
}
