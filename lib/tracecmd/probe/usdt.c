// SPDX-License-Identifier: MIT
#include "probe/usdt.h"

void usdt_places_deinit(struct usdt_places *places)
{
	vec_for_each(place, &places->list)
		free(place->name);
	vec_deinit(&places->list);
}

static int type_of(const struct usdt_place *place, unsigned int index)
{
	const struct usdt_argument *argument = &place->arguments[index];

	return index < place->nr_arguments ? 2 * (int)argument->bytes + argument->is_signed : -1;
}

static int compare_events(const struct usdt_place *a, const struct usdt_place *b)
{
	int order = strcmp(a->name, b->name);

	for (unsigned int i = 0; !order && i < USDT_MAX_ARGUMENTS; i++)
		order = type_of(a, i) - type_of(b, i);
	return order;
}

bool usdt_places_share_event(const struct usdt_place *a, const struct usdt_place *b)
{
	return !compare_events(a, b);
}

#ifdef HAVE_LIBDW

#include <gelf.h>
#include <stdio.h>

#include "base/bytes.h"
#include "base/cleanup.h"
#include "probe/usdt_operand.h"

#define NOTE_OWNER "stapsdt"
#define NOTE_TYPE 3

static Elf_Scn *find_section(Elf *elf, const char *name, GElf_Shdr *ret)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, ret) &&
		    str_equal(elf_strptr(elf, names, ret->sh_name) ?: "", name))
			return section;
	}
	return NULL;
}

/* Blanks part the arguments, except within the brackets of an Arm operand. */
static size_t argument_length(const char *text)
{
	size_t length = strcspn(text, " [");

	return text[length] == '[' ? (size_t)(strchrnul(text, ']') - text) + !!strchr(text, ']') :
				     length;
}

/* Each is [-]BYTES@OPERAND. An f before the @ marks floating point, which is not fetched. */
static void parse_arguments(const char *text, const struct usdt_context *context,
			    struct usdt_place *place)
{
	while (*(text += strspn(text, " ")) && place->nr_arguments < USDT_MAX_ARGUMENTS) {
		struct usdt_argument *argument = &place->arguments[place->nr_arguments++];
		cleanup_free char *word = strndup(text, argument_length(text));
		char *at = NULL;
		long bytes = word ? strtol(word, &at, 10) : 0;

		text += argument_length(text);
		if (!at || *at != '@' || !bytes || bytes < -8 || bytes > 8 ||
		    !powerof2(labs(bytes)))
			continue;
		argument->bytes = (unsigned int)labs(bytes);
		argument->is_signed = bytes < 0;
		usdt_operand_translate(at + 1, context, argument->source);
	}
}

/* A note has three addresses: the place, the section .stapsdt.base and the semaphore; and three strings. */
static struct tcmd_error *add_place(const struct elf_file *file, const char *note, size_t bytes,
				    uint64_t base, struct usdt_places *places)
{
	size_t word = gelf_getclass(file->elf) == ELFCLASS64 ? 8 : 4;
	const char *strings[3], *at = note + MIN(3 * word, bytes), *end = note + bytes;
	uint64_t addresses[3];

	for (size_t i = 0; i < 3; i++) {
		strings[i] = at;
		at = memchr(at, '\0', (size_t)(end - at));
		if (!at)
			return error_new(CORRUPT, "the note of a USDT probe is cut short");
		at++;
		addresses[i] = word == 8 ? load_u64(note + 8 * i, HOST_BIG_ENDIAN) :
					   load_u32(note + 4 * i, HOST_BIG_ENDIAN);
	}

	/* Prelinking moves the sections and leaves the notes alone. */
	uint64_t moved = base && addresses[1] ? base - addresses[1] : 0;
	struct usdt_context context = { file, addresses[0] + moved };
	struct usdt_place place = {};

	/* The linker leaves the notes of functions that it has dropped. */
	if (!addresses[0] || !elf_file_offset(file, context.address, &place.offset))
		return NULL;
	if (addresses[2] && !elf_file_offset(file, addresses[2] + moved, &place.semaphore))
		return error_new(CORRUPT, "the semaphore of a USDT probe lies outside the file");
	context.offset = place.offset;
	parse_arguments(strings[2], &context, &place);
	if (asprintf(&place.name, "%s:%s", strings[0], strings[1]) < 0)
		return error_nomem();
	if (vec_push(&places->list, place))
		return NULL;
	free(place.name);
	return error_nomem();
}

static int by_event(const void *left, const void *right)
{
	const struct usdt_place *a = left, *b = right;

	return compare_events(a, b) ?: (a->offset > b->offset) - (a->offset < b->offset);
}

struct tcmd_error *usdt_places_load(const struct elf_file *file, struct usdt_places *places)
{
	GElf_Shdr header;
	uint64_t base = find_section(file->elf, ".stapsdt.base", &header) ? header.sh_addr : 0;
	Elf_Scn *section = find_section(file->elf, ".note.stapsdt", &header);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	size_t owner_at, body_at;
	GElf_Nhdr note;

	for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &owner_at, &body_at));) {
		const char *bytes = data->d_buf;

		if (note.n_type == NOTE_TYPE && note.n_namesz == sizeof(NOTE_OWNER) &&
		    !memcmp(bytes + owner_at, NOTE_OWNER, sizeof(NOTE_OWNER)))
			TRY(add_place(file, bytes + body_at, note.n_descsz, base, places));
	}
	if (places->list.count)
		qsort(places->list.items, places->list.count, sizeof(struct usdt_place), by_event);
	return NULL;
}

#else

/* No file can be opened in this build. */
struct tcmd_error *usdt_places_load(const struct elf_file *file, struct usdt_places *places)
{
	return NULL;
}

#endif
