// SPDX-License-Identifier: MIT
#include "probe/program.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/buf.h"
#include "base/cleanup.h"
#include "tracefs/names.h"

/* Adds each place where a shared library may lie, the C library's folder first. */
static struct tcmd_error *add_library_dirs(struct names *dirs)
{
	Dl_info libc;
	const char *slash =
		dladdr(stdin, &libc) && libc.dli_fname ? strrchr(libc.dli_fname, '/') : NULL;

	if (slash)
		TRY(names_addf(dirs, "%.*s", (int)(slash - libc.dli_fname), libc.dli_fname));
	return names_split(dirs, "/usr/local/lib:/usr/lib64:/lib64:/usr/lib:/lib", ":");
}

/* A bare name is a program on the PATH, or a library. */
static struct tcmd_error *resolve_file(const char *name, char **ret)
{
	cleanup_names struct names dirs = {};

	if (!strchr(name, '/'))
		TRY(strstr(name, ".so") ?
			    add_library_dirs(&dirs) :
			    names_split(&dirs, getenv("PATH") ?: "/usr/bin:/bin", ":"));
	names_each(dir, &dirs) {
		cleanup_buf struct buf path = {};

		buf_printf(&path, "%s/%s", dir, name);
		if (!access(buf_str(&path), R_OK) && (*ret = realpath(buf_str(&path), NULL)))
			return NULL;
	}
	/* Through /proc/PID/root lies a container's file, which has no other name here. */
	if (access(name, R_OK) ||
	    !(*ret = str_has_prefix(name, "/proc/") ? strdup(name) : realpath(name, NULL)))
		return error_from_errno(errno, "%s", name);
	return NULL;
}

struct tcmd_error *program_open(const char *name, struct held_files *held, struct program *ret)
{
	TRY(resolve_file(name, &ret->path));
	if (held)
		TRY(setuid_hold_file(held, &ret->path));
	if (strpbrk(ret->path, " \t\n#"))
		return error_new(UNSUPPORTED, "the kernel takes no blank or '#' in the path %s",
				 ret->path);
	return elf_file_open(AT_FDCWD, ret->path, &ret->file);
}

void program_close(struct program *program)
{
	elf_file_close(&program->file);
	free(take_ptr(program->path));
}
