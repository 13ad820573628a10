// SPDX-License-Identifier: MIT
#include "event/elf/symbol_folder.h"

#include <fcntl.h>
#include <fts.h>

#include "base/cleanup.h"
#include "base/quote.h"
#include "event/elf/demangle.h"
#include "event/elf/functions.h"

DEFINE_CLEANUP(FTS *, fts_close)

static struct tcmd_error *name_frames(const struct elf_file *file, struct user_file *wanted)
{
	cleanup_elf_functions struct elf_functions functions = {};
	cleanup_buf struct buf name = {};

	TRY(elf_functions_add(&functions, file));
	vec_for_each(frame, &wanted->frames) {
		const struct elf_function *function =
			elf_functions_find(&functions, frame->link_address - frame->is_return);

		if (!function)
			continue;
		name.len = 0;
		demangle(function->name, &name);
		if (!user_frame_set_function(frame->frame, buf_str(&name),
					     frame->link_address - function->address))
			return error_nomem();
		wanted->has_names = true;
	}
	return buf_error(&name);
}

/* Most of what lies in a folder is not ELF, which is no fault. */
static struct tcmd_error *try_file(const char *path, struct user_symbols *table)
{
	cleanup_elf_file struct elf_file file = {};
	cleanup_error struct tcmd_error *err = elf_file_open(AT_FDCWD, path, &file);

	if (err)
		return tcmd_error_kind(err) == TCMD_ERROR_UNSUPPORTED ? take_ptr(err) : NULL;

	struct user_file *wanted = user_symbols_file(table, file.build_id);

	return wanted ? name_frames(&file, wanted) : NULL;
}

static void tell_of_missing(const char *folder, const struct user_symbols *table,
			    const struct tcmd_observer *observer)
{
	for (const struct user_file *file = NULL; (file = user_symbols_next_file(table, file));) {
		cleanup_buf struct buf name = {};

		if (file->has_names)
			continue;
		quote_printable(&name, file->name, strlen(file->name));
		notice_warning(observer, "%s has no symbols for %s, whose build id is %s", folder,
			       buf_str(&name), file->build_id);
	}
}

struct tcmd_error *symbol_folder_apply(const char *folder, struct user_symbols *table,
				       const struct tcmd_observer *observer)
{
	char *roots[] = { (char *)folder, NULL };

	if (access(folder, R_OK))
		return error_from_errno(errno, "read symbols from %s", folder);
	if (!user_symbols_next_file(table, NULL))
		return NULL;

	/* Links to files are followed when they are opened; those to folders are not. */
	cleanup_with(fts_close) FTS *walk =
		fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);

	if (!walk)
		return error_from_errno(errno, "read symbols from %s", folder);
	for (const FTSENT *entry; (entry = fts_read(walk));) {
		if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
			TRY(try_file(entry->fts_path, table));
	}
	tell_of_missing(folder, table, observer);
	return NULL;
}
