/* SPDX-License-Identifier: MIT */
#include "probe/elf_symbols.h"

void elf_symbols_deinit(struct elf_symbols *symbols)
{
	vec_for_each(function, &symbols->functions)
		free(function->name);
	vec_deinit(&symbols->functions);
}

const struct elf_function *elf_symbols_find(const struct elf_symbols *symbols, uint64_t offset)
{
	const struct elf_function *all = symbols->functions.items;
	size_t low = 0, high = symbols->functions.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (all[middle].offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return NULL;

	const struct elf_function *found = &all[low - 1];

	while (found > all && found[-1].offset == found->offset)
		found--;
	return offset - found->offset < MAX(found->bytes, 1) ? found : NULL;
}

#ifdef HAVE_LIBBPF

#include <fcntl.h>
#include <gelf.h>
#include <sys/fsuid.h>
#include <sys/stat.h>

#include "base/buf.h"
#include "base/cleanup.h"

DEFINE_CLEANUP(Elf *, elf_end)

/* The path may be a traced process's choice, so nothing but a regular file is waited for. */
static Elf *open_elf(const char *path, int *fd)
{
	/* The real user must not learn what is in files that only root may read. */
	uid_t before = (uid_t)setfsuid(getuid());
	struct stat status;

	if (!stat(path, &status) && S_ISREG(status.st_mode))
		*fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	setfsuid(before);
	elf_version(EV_CURRENT);

	Elf *elf = *fd < 0 ? NULL : elf_begin(*fd, ELF_C_READ, NULL);

	if (elf && elf_kind(elf) == ELF_K_ELF)
		return elf;
	elf_end(elf);
	return NULL;
}

static bool file_offset(Elf *elf, uint64_t address, uint64_t *ret)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) {
			*ret = address - segment.p_vaddr + segment.p_offset;
			return true;
		}
	}
	return false;
}

/* @table is a section of @tables, which is @program or its debug file. */
static struct tcmd_error *add_table(Elf *program, Elf *tables, Elf_Data *table, size_t strings,
				    struct elf_symbols *out)
{
	GElf_Sym symbol;

	for (int i = 0; table && gelf_getsym(table, i, &symbol); i++) {
		unsigned int type = GELF_ST_TYPE(symbol.st_info);
		const char *name = elf_strptr(tables, strings, symbol.st_name);
		struct elf_function function = { .bytes = symbol.st_size,
						 .indirect = type == STT_GNU_IFUNC };

		if ((type != STT_FUNC && !function.indirect) || symbol.st_shndx == SHN_UNDEF ||
		    !name || !*name || !file_offset(program, symbol.st_value, &function.offset))
			continue;
		function.rank = 2 * (unsigned int)strspn(name, "_") +
				(GELF_ST_BIND(symbol.st_info) == STB_LOCAL);
		function.name = strndup(name, strcspn(name, "@\n"));
		if (!function.name || !vec_push(&out->functions, function)) {
			free(function.name);
			return error_nomem();
		}
	}
	return NULL;
}

static struct tcmd_error *add_tables(Elf *program, Elf *tables, struct elf_symbols *out)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(tables, section));) {
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
			TRY(add_table(program, tables, elf_getdata(section, NULL), header.sh_link,
				      out));
	}
	return NULL;
}

static void find_debug_path(Elf *elf, struct buf *path)
{
	GElf_Shdr header;
	GElf_Nhdr note;
	size_t name_at, id_at;

	for (Elf_Scn *section = NULL; !path->len && (section = elf_nextscn(elf, section));) {
		bool is_note = gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE;
		Elf_Data *data = is_note ? elf_getdata(section, NULL) : NULL;

		if (!data || !gelf_getnote(data, 0, &note, &name_at, &id_at) ||
		    note.n_type != NT_GNU_BUILD_ID)
			continue;
		buf_add_str(path, "/usr/lib/debug/.build-id/");
		for (size_t i = 0; i < note.n_descsz; i++)
			buf_printf(path, i ? "%02x" : "%02x/",
				   ((const uint8_t *)data->d_buf)[id_at + i]);
		buf_add_str(path, ".debug");
	}
}

static int by_place(const void *left, const void *right)
{
	const struct elf_function *a = left, *b = right;

	if (a->offset != b->offset)
		return a->offset < b->offset ? -1 : 1;
	return a->rank != b->rank ? (int)a->rank - (int)b->rank : strcmp(a->name, b->name);
}

struct tcmd_error *elf_symbols_load(const char *path, struct elf_symbols *ret)
{
	cleanup_close int fd = -1, debug_fd = -1;
	cleanup_buf struct buf debug_path = {};

	if (access(path, R_OK))
		return error_from_errno(errno, "read %s", path);

	cleanup_with(elf_end) Elf *elf = open_elf(path, &fd);

	if (!elf)
		return error_new(INVALID, "%s is not an ELF program or library", path);
	find_debug_path(elf, &debug_path);

	cleanup_with(elf_end) Elf *debug = open_elf(buf_str(&debug_path), &debug_fd);
	struct tcmd_error *err = add_tables(elf, elf, ret);

	if (!err && debug)
		err = add_tables(elf, debug, ret);
	if (ret->functions.count)
		qsort(ret->functions.items, ret->functions.count, sizeof(struct elf_function),
		      by_place);
	return err;
}

#else

struct tcmd_error *elf_symbols_load(const char *path, struct elf_symbols *ret)
{
	return error_new(UNSUPPORTED, "the symbols of %s need libelf, which this build lacks",
			 path);
}

#endif
