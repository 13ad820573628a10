// SPDX-License-Identifier: MIT
/* What spans, functions and frames are called. */
#include <inttypes.h>

#include "base/buf.h"
#include "event/symbols.h"
#include "event/syscall_names.h"
#include "model/private.h"

#define MINOR_BITS 20

const char *const state_kind_names[] = { "unknown", "running", "runnable", "sleeping", "blocked" };
const char *const span_kind_names[] = { "irq",	    "softirq", "timer", "syscall", "work",
					"function", "marker",  "block", "async",   "pair" };
const char *const ending_names[] = { "seen", "trace", "gap", "missing", "death" };
const char *const gap_kind_names[] = { "loss", "damage", "clock step", "tracing changed",
				       "missing piece" };

const char *model_intern(struct model *model, const char *text, size_t length)
{
	const char *name = intern(&model->names, text, length);

	model->failed |= !name;
	return name ?: "";
}

static const char *cached(const struct model *model, uint64_t key)
{
	const struct map_entry *entry = map_find(&model->cached_names, key);

	return entry ? entry->ptr : NULL;
}

static const char *cache(struct model *model, uint64_t key, struct buf *text)
{
	const char *name = model_intern(model, buf_str(text), SIZE_MAX);
	struct map_entry *entry = model_checked(model, map_put(&model->cached_names, key));

	model->failed |= text->failed;
	if (entry)
		entry->ptr = (void *)name;
	return name;
}

static const char *function_name_at(struct model *model, const struct tcmd_catalog *catalog,
				    uint64_t address, uint64_t raw_ts)
{
	const struct symbol_table *symbols = catalog_symbols(catalog);
	uint64_t key = key_mix((uintptr_t)catalog + symbols_version(symbols), address);
	const char *name = cached(model, key);
	cleanup_buf struct buf text = {};
	struct symbol symbol;

	if (likely(name))
		return name;
	if (symbols_find_at(symbols, address, raw_ts, &symbol))
		buf_add(&text, symbol.name, symbol.name_length);
	else
		buf_printf(&text, "0x%" PRIx64, address);
	/* Several modules may hold one address in turn. */
	if (symbols_depend_on_time(symbols, address))
		return model_intern(model, buf_str(&text), SIZE_MAX);
	return cache(model, key, &text);
}

const char *model_function_name(struct model *model, const struct tcmd_catalog *catalog,
				uint64_t address)
{
	return function_name_at(model, catalog, address,
				model->is_finished ? SYMBOLS_ANY_TIME :
						     model->event.record->raw_ts);
}

const char *model_frame_name(struct model *model, const struct stack *stack, unsigned int index)
{
	uint64_t address = stack->frames[index];
	cleanup_buf struct buf text = {};

	if (index < stack->kernel_count)
		return function_name_at(model, stack->catalog, address, stack->raw_ts);

	const char *name = tcmd_catalog_user_symbol(stack->catalog, stack->process, address, NULL);

	if (!name)
		buf_printf(&text, "0x%" PRIx64, address);
	return model_intern(model, name ?: buf_str(&text), SIZE_MAX);
}

static void add_syscall(struct buf *out, const struct span *span)
{
	/* sys_enter_openat and sys_exit_openat have the name; sys_enter has only a number. */
	const char *name = strchr(span->event->name + strlen("sys_"), '_');

	name = name ? name + 1 :
		      syscall_name(span->event->catalog, (int64_t)span->id, span->is_compat);
	if (name)
		buf_add_str(out, name);
	else
		buf_printf(out, "syscall %" PRId64, (int64_t)span->id);
}

static void add_irq(struct buf *out, const struct span *span)
{
	const char *event = span->event->name;

	if (str_equal(span->event->system, "irq"))
		buf_printf(out, "%" PRId64 "%s%s", (int64_t)span->id, span->text ? " " : "",
			   span->text ?: "");
	else
		buf_add(out, event, (size_t)(strrchr(event, '_') - event));
}

const char *model_span_name(struct model *model, const struct span *span)
{
	enum span_kind kind = span->kind;

	if (kind == SPAN_MARKER || kind == SPAN_ASYNC)
		return model_intern(model, span->text ?: "", SIZE_MAX);
	if (span->id && (kind == SPAN_CALL || kind == SPAN_WORK || kind == SPAN_TIMER))
		return span->interval.ending == ENDING_SEEN ?
			       model_function_name(model, span->event->catalog, span->id) :
			       function_name_at(model, span->event->catalog, span->id,
						SYMBOLS_ANY_TIME);

	/* Texts may lie a byte apart, so the kind goes above any address. */
	uint64_t key = key_mix(
		key_mix((uintptr_t)span->event + span->is_compat, kind == SPAN_PAIR ? 0 : span->id),
		(uintptr_t)span->text + ((uint64_t)kind << 56));
	const char *name = cached(model, key);
	cleanup_buf struct buf text = {};

	if (likely(name))
		return name;
	if (kind == SPAN_SYSCALL)
		add_syscall(&text, span);
	else if (kind == SPAN_IRQ)
		add_irq(&text, span);
	else if (kind == SPAN_SOFTIRQ)
		buf_add_str(&text, softirq_name(span->id) ?: "unknown");
	else if (kind == SPAN_BLOCK)
		buf_printf(&text, "%u:%u", (uint32_t)span->id >> MINOR_BITS,
			   (uint32_t)span->id & ((1U << MINOR_BITS) - 1));
	else
		buf_add_str(&text, span->event->name);
	return cache(model, key, &text);
}
