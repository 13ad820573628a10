// SPDX-License-Identifier: MIT
/*
 * Schemas and batches in Arrow's C structures. A consumer may move any child
 * out and release it apart, so each node owns its own allocation.
 */
#include "arrow/batch.h"

/* NOLINTBEGIN(bugprone-sizeof-expression): Arrow lists children by pointer. */

static void release_schema(struct ArrowSchema *schema)
{
	for (int64_t i = 0; i < schema->n_children; i++) {
		if (schema->children[i]->release)
			schema->children[i]->release(schema->children[i]);
	}
	free(schema->private_data);
	schema->release = NULL;
}

/* @format is a literal. The children are left empty. */
static bool schema_init(struct ArrowSchema *schema, const char *format, const char *name,
			size_t child_count)
{
	struct ArrowSchema *children =
		calloc(1, child_count * (sizeof(*children) + sizeof(children)) + strlen(name) + 1);

	if (!children)
		return false;

	struct ArrowSchema **pointers = (struct ArrowSchema **)(children + child_count);

	for (size_t i = 0; i < child_count; i++)
		pointers[i] = &children[i];
	*schema = (struct ArrowSchema){
		.format = format,
		.name = memcpy(pointers + child_count, name, strlen(name) + 1),
		.flags = ARROW_FLAG_NULLABLE,
		.n_children = (int64_t)child_count,
		.children = pointers,
		.release = release_schema,
		.private_data = children,
	};
	return true;
}

static bool copy_schema(const struct ArrowSchema *from, struct ArrowSchema *to)
{
	if (!schema_init(to, from->format, from->name, (size_t)from->n_children))
		return false;
	to->flags = from->flags;
	for (int64_t i = 0; i < from->n_children; i++) {
		if (!copy_schema(from->children[i], to->children[i])) {
			release_schema(to);
			return false;
		}
	}
	return true;
}

struct tcmd_error *arrow_schema_copy(const struct ArrowSchema *schema, struct ArrowSchema *ret)
{
	return copy_schema(schema, ret) ? NULL : error_nomem();
}

static const char *value_format(const struct column_spec *spec)
{
	static const char *const numbers[2][4] = { { "C", "S", "I", "L" }, { "c", "s", "i", "l" } };

	if (spec->format)
		return spec->format;
	if (spec->layout == COLUMN_NUMBER || spec->layout == COLUMN_NUMBER_LIST)
		return numbers[spec->is_signed][__builtin_ctz(spec->number_bytes)];
	return spec->layout == COLUMN_BINARY ? "z" : "u";
}

static bool is_list(const struct column_spec *spec)
{
	return spec->layout == COLUMN_NUMBER_LIST || spec->layout == COLUMN_TEXT_LIST;
}

static bool name_is_taken(const struct ArrowSchema *table, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++) {
		if (str_equal(table->children[i]->name, name))
			return true;
	}
	return false;
}

static bool describe_map(struct ArrowSchema *schema, const char *name)
{
	if (!schema_init(schema, "+m", name, 1) ||
	    !schema_init(schema->children[0], "+s", "entries", 2))
		return false;

	struct ArrowSchema *entries = schema->children[0];

	if (!schema_init(entries->children[0], "u", "key", 0) ||
	    !schema_init(entries->children[1], "d:20,0", "value", 0))
		return false;
	entries->flags = entries->children[0]->flags = 0;
	return true;
}

/* A name that an earlier column has, as sched_wakeup's field "pid" does, gains a prefix. */
static bool describe_column(struct ArrowSchema *table, size_t index, const struct column_spec *spec)
{
	struct ArrowSchema *schema = table->children[index];
	cleanup_buf struct buf name = {};

	buf_add_str(&name, spec->name);
	for (unsigned int tries = 1; !name.failed && name_is_taken(table, index, buf_str(&name));
	     tries++) {
		name.len = 0;
		if (tries == 1)
			buf_printf(&name, "field_%s", spec->name);
		else
			buf_printf(&name, "field%zu_%s", index + tries - 2, spec->name);
	}
	if (name.failed)
		return false;
	if (spec->layout == COLUMN_NUMBER_MAP)
		return describe_map(schema, buf_str(&name));
	if (!is_list(spec))
		return schema_init(schema, value_format(spec), buf_str(&name), 0);
	return schema_init(schema, "+l", buf_str(&name), 1) &&
	       schema_init(schema->children[0], value_format(spec), "item", 0);
}

struct tcmd_error *arrow_schema(const struct column_spec *specs, size_t count,
				struct ArrowSchema *ret)
{
	if (!schema_init(ret, "+s", "", count))
		return error_nomem();
	ret->flags = 0;
	for (size_t i = 0; i < count; i++) {
		if (!describe_column(ret, i, &specs[i])) {
			release_schema(ret);
			return error_nomem();
		}
	}
	return NULL;
}

struct tcmd_error *arrow_event_schema(const struct tcmd_event *event, const char *const *names,
				      struct ArrowSchema *ret)
{
	cleanup_free struct column_spec *specs = NULL;
	size_t count;

	TRY(extras_specs(event, names, &specs, &count));
	return arrow_schema(specs, count, ret);
}

struct tcmd_error *tcmd_table_schema(const struct tcmd_event *event, struct ArrowSchema *ret)
{
	return arrow_event_schema(event, NULL, ret);
}

struct array_node {
	struct tcmd_batch *batch;
	const void *buffers[3];
	struct ArrowArray children[]; /* then pointers to them */
};

static void release_array(struct ArrowArray *array)
{
	struct array_node *node = array->private_data;

	for (int64_t i = 0; i < array->n_children; i++) {
		if (array->children[i]->release)
			array->children[i]->release(array->children[i]);
	}
	tcmd_batch_destroy(node->batch);
	free(node);
	array->release = NULL;
}

/* An array without nulls. @first and @second are its other buffers, as far as it has them. */
static bool array_init(struct ArrowArray *array, struct tcmd_batch *batch, size_t length,
		       const void *first, const void *second, size_t child_count)
{
	struct array_node *node =
		calloc(1, sizeof(*node) + child_count * (sizeof(*array) + sizeof(array)));

	if (!node)
		return false;

	struct ArrowArray **pointers = (struct ArrowArray **)(node->children + child_count);

	for (size_t i = 0; i < child_count; i++)
		pointers[i] = &node->children[i];
	node->batch = batch_hold(batch);
	node->buffers[1] = first;
	node->buffers[2] = second;
	*array = (struct ArrowArray){
		.length = (int64_t)length,
		.n_buffers = 1 + !!first + !!second,
		.n_children = (int64_t)child_count,
		.buffers = node->buffers,
		.children = pointers,
		.release = release_array,
		.private_data = node,
	};
	return true;
}

/* NOLINTEND(bugprone-sizeof-expression) */

static bool export_map(struct ArrowArray *array, struct tcmd_batch *batch,
		       const struct column_data *column)
{
	size_t count = column->item_offsets.len / 4 - 1;

	if (!array_init(array, batch, batch->rows, column->offsets.data, NULL, 1) ||
	    !array_init(array->children[0], batch, count, NULL, NULL, 2))
		return false;

	struct ArrowArray **parts = array->children[0]->children;

	return array_init(parts[0], batch, count, column->item_offsets.data, column->values.data,
			  0) &&
	       array_init(parts[1], batch, count, column->map_values.data, NULL, 0);
}

static bool export_values(struct ArrowArray *array, struct tcmd_batch *batch,
			  const struct column_data *column)
{
	const char *values = column->values.data, *offsets = column->offsets.data;

	if (column->spec.layout == COLUMN_NUMBER)
		return array_init(array, batch, batch->rows, values, NULL, 0);
	if (column->spec.layout == COLUMN_NUMBER_MAP)
		return export_map(array, batch, column);
	if (!is_list(&column->spec))
		return array_init(array, batch, batch->rows, offsets, values, 0);
	if (!array_init(array, batch, batch->rows, offsets, NULL, 1))
		return false;
	if (column->spec.layout == COLUMN_NUMBER_LIST)
		return array_init(array->children[0], batch,
				  column->values.len / column->spec.number_bytes, values, NULL, 0);
	return array_init(array->children[0], batch, column->item_offsets.len / 4 - 1,
			  column->item_offsets.data, values, 0);
}

struct tcmd_error *tcmd_batch_export(struct tcmd_batch *batch, struct ArrowArray *ret)
{
	if (!array_init(ret, batch, batch->rows, NULL, NULL, batch->column_count))
		return error_nomem();
	for (size_t i = 0; i < batch->column_count; i++) {
		const struct column_data *column = &batch->columns[i];

		if (!export_values(ret->children[i], batch, column)) {
			release_array(ret);
			return error_nomem();
		}
		ret->children[i]->null_count = (int64_t)column->null_count;
		ret->children[i]->buffers[0] = column->validity.data;
	}
	return NULL;
}
