// SPDX-License-Identifier: MIT
/* Kernel addresses as names. */
#include "event/printk.h"
#include "event/symbols.h"
#include "print/run.h"

static bool find_symbol(const struct print_run *run, const struct symbol_table *symbols,
			uint64_t address, struct symbol *ret)
{
	if (!run->kernel_style)
		return symbols_find_at(symbols, address, run->input->raw_ts, ret);
	return symbols_find_first_at(symbols, address, run->input->raw_ts, ret);
}

static void add_unresolved(uint64_t address, enum symbol_form form, struct buf *out)
{
	if (form == SYMBOL_GRAPH || form == SYMBOL_FRAME)
		buf_add_hex(out, "", address, 1);
	else if (form != SYMBOL_CALL_SITE)
		buf_add_hex(out, "0x", address, form == SYMBOL_TIMER ? 8 : 1);
}

static void add_resolved(const struct print_run *run, const struct symbol *symbol, uint64_t address,
			 enum symbol_form form, struct buf *out)
{
	if (form == SYMBOL_CALL_SITE)
		buf_add_char(out, '(');
	buf_add(out, symbol->name, symbol->name_length);
	if (form == SYMBOL_OFFSET || form == SYMBOL_CALL_SITE || form == SYMBOL_FUNCTION)
		buf_add_hex(out, "+0x", address - symbol->address, 1);

	if (form == SYMBOL_CALL_SITE) {
		buf_add_str(out, ") ");
	} else if (form == SYMBOL_FUNCTION) {
		buf_add_char(out, ' ');
	} else if (form == SYMBOL_TIMER) {
		buf_add_hex(out, "/0x", symbol->address - address, 1);
	} else if (form == SYMBOL_FRAME) {
		buf_add_hex(out, " (", address, 1);
		buf_add_char(out, ')');
	} else if (run->kernel_style && form <= SYMBOL_OFFSET) {
		if (form == SYMBOL_OFFSET)
			buf_add_hex(out, "/0x", symbol->size, 1);
		if (symbol->module)
			buf_printf(out, " [%.*s]", (int)symbol->module_length, symbol->module);
	}
}

void print_symbol(const struct print_run *run, uint64_t address, enum symbol_form form,
		  struct buf *out)
{
	const struct symbol_table *symbols = catalog_symbols(run->catalog);
	uintptr_t source = form | symbols_version(symbols) << 4;
	struct text_cache_entry *slot = text_cache_slot(run, source, address);
	size_t start = out->len;
	struct symbol symbol;

	if (likely(text_cache_recall(run, slot, source, address, out)))
		return;
	if (find_symbol(run, symbols, address, &symbol))
		add_resolved(run, &symbol, address, form, out);
	else
		add_unresolved(address, form, out);
	if (symbols_depend_on_time(symbols, address))
		*run->used_time = true;
	else
		text_cache_store(run, slot, source, address, out, start);
}

void print_kernel_string(const struct print_run *run, uint64_t address, struct buf *out)
{
	const struct printk_format *string = printk_find(catalog_printk(run->catalog), address);

	if (string) {
		bool drop_newline = !run->kernel_style && string->length &&
				    string->text[string->length - 1] == '\n';

		buf_add(out, string->text, string->length - drop_newline);
	} else if (!address && run->kernel_style) {
		buf_add_str(out, "(null)");
	} else {
		buf_add_hex(out, "", address, 1);
	}
}
