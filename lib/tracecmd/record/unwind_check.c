// SPDX-License-Identifier: MIT
/* The formats are those of the LSB's "Exception Frames", and of DWARF 5, section 6.4. */
#include "record/unwind_check.h"

#ifdef HAVE_LIBDW

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>
#include <sys/stat.h>

#include "base/compare.h"
#include "base/map.h"
#include "base/varint.h"

#define OPERAND_BITS 0x3f /* of an instruction that has an operand in its first byte */
#define HEADER_BYTES 12 /* of .eh_frame_hdr, before its search table */

/* Where libdw looks: in the sections, or else by PT_GNU_EH_FRAME. */
struct frames {
	const unsigned char *ident;
	Elf_Data *entries, *header;
	uint64_t address, header_address;
};

/* What a CIE says of the form of its FDEs. */
struct form {
	uint8_t address_bytes;
	bool has_augmentation;
};

struct walk {
	struct map cies; /* the index of each one's form, by its offset */
	VEC(struct form) forms;
	VEC(uint64_t) fdes; /* their offsets, rising */
};

/* r: a register. n: any other LEB128 number. b: a block. a: an address. A digit: so many bytes. */
static const char *const operands[OPERAND_BITS + 1] = {
	[DW_CFA_set_loc] = "a",
	[DW_CFA_advance_loc1] = "1",
	[DW_CFA_advance_loc2] = "2",
	[DW_CFA_advance_loc4] = "4",
	[DW_CFA_offset_extended] = "rn",
	[DW_CFA_restore_extended] = "r",
	[DW_CFA_undefined] = "r",
	[DW_CFA_same_value] = "r",
	[DW_CFA_register] = "rn",
	[DW_CFA_def_cfa] = "nn",
	[DW_CFA_def_cfa_register] = "n",
	[DW_CFA_def_cfa_offset] = "n",
	[DW_CFA_def_cfa_expression] = "b",
	[DW_CFA_expression] = "rb",
	[DW_CFA_offset_extended_sf] = "rn",
	[DW_CFA_def_cfa_sf] = "nn",
	[DW_CFA_def_cfa_offset_sf] = "n",
	[DW_CFA_val_offset] = "rn",
	[DW_CFA_val_offset_sf] = "rn",
	[DW_CFA_val_expression] = "rb",
	[DW_CFA_MIPS_advance_loc8] = "8",
	[DW_CFA_GNU_args_size] = "n",
	[DW_CFA_GNU_negative_offset_extended] = "rn",
};

static bool take_operand(struct bytes *in, char kind, struct form form)
{
	uint64_t number;

	switch (kind) {
	case 'r':
		return bytes_varint(in, &number) && number < UNWIND_REGISTER_LIMIT;
	case 'n':
		return bytes_varint(in, &number);
	case 'b':
		return bytes_varint(in, &number) && bytes_take(in, number);
	case 'a':
		return bytes_take(in, form.address_bytes);
	default:
		return bytes_take(in, kind - '0');
	}
}

static bool check_instructions(struct bytes in, struct form form)
{
	unsigned int remembered = 0;

	for (uint8_t code; bytes_u8(&in, &code);) {
		const char *kinds = code <= OPERAND_BITS		    ? operands[code] :
				    (code & ~OPERAND_BITS) == DW_CFA_offset ? "n" :
									      NULL;

		for (; kinds && *kinds; kinds++) {
			if (!take_operand(&in, *kinds, form))
				return false;
		}
		if (code == DW_CFA_remember_state && ++remembered > UNWIND_MAX_REMEMBERED)
			return false;
		if (code == DW_CFA_restore_state && remembered)
			remembered--;
	}
	return true;
}

/* Return: 0 unless it is fixed. */
static uint8_t encoded_bytes(uint8_t encoding)
{
	static const uint8_t sizes[8] = {
		[DW_EH_PE_absptr] = 8,
		[DW_EH_PE_udata2] = 2,
		[DW_EH_PE_udata4] = 4,
		[DW_EH_PE_udata8] = 8,
	};

	return (encoding & 0x70) == DW_EH_PE_aligned ? 0 : sizes[encoding & 7];
}

static bool read_form(const Dwarf_CIE *cie, struct form *ret)
{
	struct bytes in =
		bytes_over(cie->augmentation_data, cie->augmentation_data_size, false, NULL);
	const char *letter = cie->augmentation;
	uint8_t encoding;

	*ret = (struct form){ encoded_bytes(DW_EH_PE_absptr), *letter == 'z' };
	if (!ret->has_augmentation)
		return !*letter;
	while (*++letter) {
		if (strchr("SBG", *letter))
			continue;
		if (!strchr("LPR", *letter) || !bytes_u8(&in, &encoding))
			return false;
		if (*letter == 'R')
			ret->address_bytes = encoded_bytes(encoding);
		if (*letter == 'P' &&
		    !(encoded_bytes(encoding) && bytes_take(&in, encoded_bytes(encoding))))
			return false;
	}
	return ret->address_bytes;
}

static struct bytes bytes_between(const uint8_t *start, const uint8_t *end)
{
	return bytes_over(start, start < end ? (size_t)(end - start) : 0, false, NULL);
}

static bool add_cie(struct walk *walk, const Dwarf_CIE *cie, uint64_t offset)
{
	struct bytes in = bytes_between(cie->initial_instructions, cie->initial_instructions_end);
	struct form form;

	if (!read_form(cie, &form) || !check_instructions(in, form))
		return false;

	struct map_entry *entry = map_put(&walk->cies, offset);

	if (entry)
		entry->value = walk->forms.count;
	return entry && vec_push(&walk->forms, form);
}

static bool add_fde(struct walk *walk, const Dwarf_FDE *fde, uint64_t offset)
{
	const struct map_entry *cie = map_find(&walk->cies, fde->CIE_pointer);
	struct bytes in = bytes_between(fde->start, fde->end);

	if (!cie || cie->value >= walk->forms.count)
		return false;

	struct form form = walk->forms.items[cie->value];

	/* The function's address and size come first. */
	return bytes_take(&in, 2ULL * form.address_bytes) &&
	       (!form.has_augmentation || take_operand(&in, 'b', form)) &&
	       check_instructions(in, form) && vec_push(&walk->fdes, offset);
}

/* Notes the entries up to the first bad one. Return: whether an end came before that. */
static bool walk_entries(struct walk *walk, const struct frames *frames)
{
	bool has_ended = false;

	for (Dwarf_Off at = 0, next; at < frames->entries->d_size; at = next) {
		Dwarf_CFI_Entry entry;
		int result =
			dwarf_next_cfi(frames->ident, frames->entries, true, at, &next, &entry);

		if (result > 0) {
			/* A search table may lead past a terminator. */
			has_ended = true;
			next = at + sizeof(uint32_t);
		} else if (result < 0 || next <= at ||
			   !(dwarf_cfi_cie_p(&entry) ? add_cie(walk, &entry.cie, at) :
						       add_fde(walk, &entry.fde, at))) {
			return has_ended;
		}
	}
	return true;
}

static uint64_t load_offset(const uint8_t *at)
{
	return (uint64_t)(int32_t)load_u32(at, false);
}

/* The address of the entries, as the header has it. Return: false for a form that is not known. */
static bool read_header(const struct frames *frames, uint64_t *ret)
{
	const uint8_t *header = frames->header->d_buf;

	if (!header || frames->header->d_size < 8 || header[0] != 1 ||
	    header[1] != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
		return false;
	*ret = frames->header_address + 4 + load_offset(header + 4);
	return true;
}

/* With a search table, libdw reads only what that leads to; without one, up to the first end. */
static bool reaches_only(const struct frames *frames, const struct walk *walk, bool has_ended)
{
	uint64_t address;

	if (!frames->header)
		return has_ended;
	if (!read_header(frames, &address))
		return false;

	const uint8_t *header = frames->header->d_buf;
	size_t bytes = frames->header->d_size;

	if (header[2] == DW_EH_PE_omit)
		return has_ended;
	if (bytes < HEADER_BYTES || header[2] != DW_EH_PE_udata4 ||
	    header[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return false;

	size_t count = load_u32(header + 8, false);

	if (count > (bytes - HEADER_BYTES) / 8 || (count && !walk->fdes.count))
		return false;
	for (size_t i = 0; i < count; i++) {
		uint64_t offset = frames->header_address - frames->address +
				  load_offset(header + HEADER_BYTES + 8 * i + 4);

		if (!bsearch(&offset, walk->fdes.items, walk->fdes.count, sizeof(offset),
			     compare_u64))
			return false;
	}
	return has_ended || (count && address == frames->address);
}

static bool find_sections(Elf *elf, struct frames *frames)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names) || !names)
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr about;
		const char *name = gelf_getshdr(section, &about) ?
					   elf_strptr(elf, names, about.sh_name) :
					   NULL;

		if (name && str_equal(name, ".eh_frame_hdr")) {
			frames->header = elf_rawdata(section, NULL);
			frames->header_address = about.sh_addr;
		} else if (name && str_equal(name, ".eh_frame")) {
			frames->entries = elf_rawdata(section, NULL);
			frames->address = about.sh_addr;
			return true;
		}
	}
	return false;
}

/* Nothing tells where the entries end, so they are taken up to the end of the file. */
static void find_segment(const struct elf_file *file, struct frames *frames)
{
	GElf_Phdr segment;
	struct stat status;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type != PT_GNU_EH_FRAME)
			continue;
		frames->header = elf_getdata_rawchunk(file->elf, (int64_t)segment.p_offset,
						      segment.p_filesz, ELF_T_BYTE);
		frames->header_address = segment.p_vaddr;
		if (!frames->header || !read_header(frames, &frames->address) ||
		    fstat(file->fd, &status))
			return;

		uint64_t offset = frames->address - segment.p_vaddr + segment.p_offset;

		if (offset < (uint64_t)status.st_size)
			frames->entries = elf_getdata_rawchunk(file->elf, (int64_t)offset,
							       status.st_size - offset, ELF_T_BYTE);
		return;
	}
}

bool unwind_rules_are_bounded(const struct elf_file *file)
{
	struct frames frames = { .ident = (const unsigned char *)elf_getident(file->elf, NULL) };
	struct walk walk = {};

	if (!frames.ident || frames.ident[EI_CLASS] != ELFCLASS64 ||
	    frames.ident[EI_DATA] != ELFDATA2LSB)
		return false;
	if (!find_sections(file->elf, &frames))
		find_segment(file, &frames);
	if (!frames.entries || !frames.entries->d_buf)
		return false;

	bool are_bounded = reaches_only(&frames, &walk, walk_entries(&walk, &frames));

	map_deinit(&walk.cies);
	vec_deinit(&walk.forms);
	vec_deinit(&walk.fdes);
	return are_bounded;
}

#endif
