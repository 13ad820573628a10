/* SPDX-License-Identifier: MIT */
#include "event/elf/functions.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/cleanup.h"

#define DEBUG_FOLDER "/usr/lib/debug/.build-id"

void elf_functions_deinit(struct elf_functions *functions)
{
	vec_for_each(function, &functions->list)
		free(function->name);
	vec_deinit(&functions->list);
}

const struct elf_function *elf_functions_find(const struct elf_functions *functions,
					      uint64_t address)
{
	const struct elf_function *all = functions->list.items;
	size_t low = 0, high = functions->list.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (all[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return NULL;

	const struct elf_function *found = &all[low - 1];

	while (found > all && found[-1].address == found->address)
		found--;
	return address - found->address < MAX(found->bytes, 1) ? found : NULL;
}

static bool open_debug_file(int dir_fd, const char *path, const char *build_id,
			    struct elf_file *ret)
{
	tcmd_error_destroy(elf_file_open(dir_fd, path, ret));
	if (!str_equal(ret->build_id, build_id))
		elf_file_close(ret);
	return ret->elf;
}

struct tcmd_error *elf_functions_load(struct elf_functions *functions, const struct elf_file *file,
				      int root_fd)
{
	char path[sizeof(DEBUG_FOLDER) + BUILD_ID_MAX_DIGITS + 16];
	cleanup_elf_file struct elf_file debug = {};
	const char *id = file->build_id;

	TRY(elf_functions_add(functions, file));
	if (!*id)
		return NULL;
	snprintf(path, sizeof(path), DEBUG_FOLDER "/%.2s/%s.debug", id, id + 2);
	if ((root_fd >= 0 && open_debug_file(root_fd, path + 1, id, &debug)) ||
	    open_debug_file(AT_FDCWD, path, id, &debug))
		return elf_functions_add(functions, &debug);
	return NULL;
}

#ifdef HAVE_LIBDW

#include <gelf.h>

/* A place in the ordinary and dynamic tables of a file. Set the first member, and zero the rest. */
struct symbol_walk {
	Elf *elf;
	Elf_Scn *section;
	GElf_Shdr header;
	Elf_Data *table;
	int index;

	GElf_Sym symbol;
	const char *name;
};

static bool next_table(struct symbol_walk *walk)
{
	while ((walk->section = elf_nextscn(walk->elf, walk->section))) {
		if (gelf_getshdr(walk->section, &walk->header) &&
		    (walk->header.sh_type == SHT_SYMTAB || walk->header.sh_type == SHT_DYNSYM)) {
			walk->table = elf_getdata(walk->section, NULL);
			walk->index = 0;
			return true;
		}
	}
	return false;
}

/* Steps to the next symbol that the file defines. */
static bool next_symbol(struct symbol_walk *walk)
{
	do {
		while (walk->table && gelf_getsym(walk->table, walk->index++, &walk->symbol)) {
			walk->name =
				elf_strptr(walk->elf, walk->header.sh_link, walk->symbol.st_name);
			if (walk->name && *walk->name && walk->symbol.st_shndx != SHN_UNDEF)
				return true;
		}
	} while (next_table(walk));
	return false;
}

static int by_place(const void *left, const void *right)
{
	const struct elf_function *a = left, *b = right;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	return a->rank != b->rank ? (int)a->rank - (int)b->rank : strcmp(a->name, b->name);
}

struct tcmd_error *elf_functions_add(struct elf_functions *functions, const struct elf_file *file)
{
	struct tcmd_error *err = NULL;

	for (struct symbol_walk walk = { file->elf }; !err && next_symbol(&walk);) {
		unsigned int type = GELF_ST_TYPE(walk.symbol.st_info);
		struct elf_function function = { walk.symbol.st_value, walk.symbol.st_size,
						 .indirect = type == STT_GNU_IFUNC };

		if (type != STT_FUNC && !function.indirect)
			continue;
		function.rank = 2 * (unsigned int)strspn(walk.name, "_") +
				(GELF_ST_BIND(walk.symbol.st_info) == STB_LOCAL);
		function.name = strndup(walk.name, strcspn(walk.name, "@\n"));
		if (!function.name || !vec_push(&functions->list, function)) {
			free(function.name);
			err = error_nomem();
		}
	}
	if (functions->list.count)
		qsort(functions->list.items, functions->list.count, sizeof(struct elf_function),
		      by_place);
	return err;
}

bool elf_find_variable(const struct elf_file *file, const char *name, uint64_t *ret_address)
{
	bool found = false;

	for (struct symbol_walk walk = { file->elf }; next_symbol(&walk);) {
		if (GELF_ST_TYPE(walk.symbol.st_info) != STT_OBJECT || !str_equal(walk.name, name))
			continue;
		if (found && *ret_address != walk.symbol.st_value)
			return false;
		*ret_address = walk.symbol.st_value;
		found = true;
	}
	return found;
}

#else

/* No file can be opened in this build. */
struct tcmd_error *elf_functions_add(struct elf_functions *functions, const struct elf_file *file)
{
	return NULL;
}

bool elf_find_variable(const struct elf_file *file, const char *name, uint64_t *ret_address)
{
	return false;
}

#endif
