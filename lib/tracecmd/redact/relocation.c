// SPDX-License-Identifier: MIT
#include "redact/relocation.h"

#include <inttypes.h>
#include <xxhash.h>

#include "event/printk.h"
#include "event/symbols.h"
#include "trace-dat/meta/meta.h"

/* Variables below this are offsets into the per-CPU area. */
#define LOWEST_ADDRESS MIB
/* A symbol's size is the distance to the next, which past this tells of the layout. */
#define MAX_SYMBOL_BYTES (256 * KIB)
#define SMALLEST_PAGE_BYTES 4096
#define MARK_BYTES 16
/* The strings follow the room of the symbols. */
#define SYMBOL_ROOM (256 * MIB)

void relocation_deinit(struct relocation *relocation)
{
	map_deinit(&relocation->places);
	buf_deinit(&relocation->symbols);
	buf_deinit(&relocation->strings);
}

uint64_t relocation_base(const struct tcmd_catalog *catalog)
{
	return catalog->long_bytes == 8 ? 0xffffffff10000000 : 0xa0000000;
}

static void add_line(struct buf *out, uint64_t address, const struct symbol *symbol)
{
	buf_printf(out, "%08" PRIx64 " %c %.*s", address, symbol->type, (int)symbol->name_length,
		   symbol->name);
	if (symbol->module)
		buf_printf(out, "\t[%.*s]", (int)symbol->module_length, symbol->module);
	buf_add_char(out, '\n');
}

/* A symbol reaches as far as the next of the same owner. */
static void add_mark(struct buf *out, uint64_t address, const char *name, struct symbol owner)
{
	owner.name = name;
	owner.name_length = (uint32_t)strlen(name);
	owner.type = 't';
	add_line(out, address, &owner);
}

static uint64_t add_symbol(struct relocation *relocation, uint64_t base,
			   const struct symbol *symbol, uint64_t bytes)
{
	if (!relocation->symbol_bytes) {
		add_mark(&relocation->symbols, base, "_stext", (struct symbol){});
		relocation->symbol_bytes = MARK_BYTES;
	}

	uint64_t address = base + relocation->symbol_bytes;

	/* Its name is a user's, with a hash of the program. */
	if (symbol->module_length == strlen("bpf") && !memcmp(symbol->module, "bpf", strlen("bpf")))
		add_mark(&relocation->symbols, address, "bpf_prog", *symbol);
	else
		add_line(&relocation->symbols, address, symbol);
	add_mark(&relocation->symbols, address + bytes, "(end)", *symbol);
	relocation->symbol_bytes += roundup(bytes + 1, MARK_BYTES);
	return address;
}

/* The kernels of a merged file may differ in word size, and in what they have at an address. */
static struct map_entry *place_of(struct relocation *relocation, const struct tcmd_catalog *catalog,
				  uint64_t address, const char *text, size_t length)
{
	struct map_entry *entry =
		map_put(&relocation->places,
			XXH3_64bits_withSeed(text, length, key_mix(address, catalog->long_bytes)));

	relocation->failed |= !entry;
	return entry;
}

static uint64_t move_string(struct relocation *relocation, const struct tcmd_catalog *catalog,
			    uint64_t address, bool is_format)
{
	const struct printk_format *string = printk_find(catalog_printk(catalog), address);
	struct map_entry *place = string ?
					  place_of(relocation, catalog, key_mix(address, is_format),
						   string->text, string->length) :
					  NULL;

	if (!place || place->value)
		return place ? place->value : 0;
	place->value = relocation_base(catalog) + SYMBOL_ROOM + 8 * ++relocation->string_count;
	buf_printf(&relocation->strings, "0x%" PRIx64 " : \"", place->value);
	for (const char *at = string->escaped; *at; at++)
		buf_fill(&relocation->strings, *at, is_format && *at == '%' ? 2 : 1);
	buf_add_str(&relocation->strings, "\"\n");
	return place->value;
}

uint64_t relocation_move_format(struct relocation *relocation, const struct tcmd_catalog *catalog,
				uint64_t address)
{
	return move_string(relocation, catalog, address, true);
}

uint64_t relocation_move(struct relocation *relocation, const struct tcmd_record *record,
			 uint64_t address)
{
	const struct tcmd_catalog *catalog = record->event->catalog;
	struct symbol symbol;
	bool has_symbol =
		symbols_find_at(catalog_symbols(catalog), address, record->raw_ts, &symbol) &&
		symbol.address >= (symbol_is_code(&symbol) ? 1 : LOWEST_ADDRESS);
	uint64_t string = move_string(relocation, catalog, address, false);

	if (string || !has_symbol)
		return string;

	uint64_t bytes = MIN(symbol.size ?: SMALLEST_PAGE_BYTES, MAX_SYMBOL_BYTES);

	if (address - symbol.address >= bytes)
		return 0;

	struct map_entry *place =
		place_of(relocation, catalog, symbol.address, symbol.name, symbol.name_length);

	if (place && !place->value && relocation->symbol_bytes < SYMBOL_ROOM - 2 * MAX_SYMBOL_BYTES)
		place->value = add_symbol(relocation, relocation_base(catalog), &symbol, bytes);
	return place && place->value ? place->value + (address - symbol.address) : 0;
}

struct tcmd_error *relocation_store(const struct relocation *relocation, struct dat_meta *meta)
{
	const struct buf *symbols = &relocation->symbols, *strings = &relocation->strings;

	if (relocation->failed || symbols->failed || strings->failed)
		return error_nomem();
	TRY(dat_meta_set_text(meta, DAT_TEXT_KALLSYMS, symbols->data ?: "", symbols->len));
	return dat_meta_set_text(meta, DAT_TEXT_PRINTK, strings->data ?: "", strings->len);
}
