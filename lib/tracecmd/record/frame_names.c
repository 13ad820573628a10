// SPDX-License-Identifier: MIT
#include "record/frame_names.h"

#include <inttypes.h>

#include "event/elf/demangle.h"
#include "event/user_symbols.h"

void frame_names_deinit(struct frame_names *names)
{
	map_deinit(&names->answered);
	buf_deinit(&names->symbols);
	buf_deinit(&names->files);
}

static void write_lines(struct frame_names *names, uint32_t tgid, const struct chain_frame *frame,
			const struct mapping *mapping, const struct code_view *view)
{
	const struct elf_functions *functions =
		code_file_functions(mapping->file, view, names->mappings_lock);
	const struct elf_file *elf = &mapping->file->elf;
	uint64_t offset = frame->address - mapping->start + mapping->offset, address = 0;
	bool is_placed = elf_file_address(elf, offset - frame->is_return, &address);
	const struct elf_function *function =
		is_placed ? elf_functions_find(functions, address) : NULL;

	address = is_placed ? address + frame->is_return : 0;
	buf_printf(&names->symbols, "%" PRIx32 " %" PRIx64 " %" PRIx64 " ", tgid, frame->address,
		   function ? address - function->address : offset);
	if (function) {
		demangle(function->name, &names->symbols);
	} else {
		buf_add_str(&names->symbols, mapping->file->name);
		buf_printf(&names->files, "%" PRIx32 " %" PRIx64 " %" PRIx64 " %d %s\n", tgid,
			   frame->address, address, frame->is_return,
			   is_placed && *elf->build_id ? elf->build_id : "-");
	}
	buf_add_char(&names->symbols, '\n');
}

/* Return: whether the frame stays. */
static bool add_frame(struct frame_names *names, struct mappings *mappings, uint32_t tgid,
		      const struct call_chain *chain, unsigned int index)
{
	const struct chain_frame *frame = &chain->frames[index];
	const struct mapping *mapping =
		mappings_find(mappings, chain->space, frame->address - frame->is_return);
	uint64_t key = key_mix(tgid, frame->address);

	if (!mapping)
		return !index && !map_find(&names->answered, key);

	struct map_entry *entry = map_put(&names->answered, key);
	uint64_t place = key_mix((uintptr_t)mapping->file, mapping->start - mapping->offset);

	if (entry && !entry->value) {
		struct code_view view = mappings_view(mappings, chain->space, mapping);
		const struct mapping copy = *mapping; /* news may come in the meantime */

		entry->value = place;
		write_lines(names, tgid, frame, &copy, &view);
	}
	return entry && entry->value == place;
}

void frame_names_add(struct frame_names *names, struct mappings *mappings, uint32_t tgid,
		     struct call_chain *chain)
{
	uint64_t mark = key_mix(tgid, USER_STACK_CUT);
	unsigned int kept = 0;

	while (kept < chain->count && add_frame(names, mappings, tgid, chain, kept))
		kept++;
	chain->is_cut |= kept < chain->count;
	chain->count = kept;
	if (chain->is_cut && !map_find(&names->answered, mark) && map_put(&names->answered, mark))
		buf_printf(&names->symbols, "%" PRIx32 " %x 0 " USER_STACK_CUT_NAME "\n", tgid,
			   USER_STACK_CUT);
}
