// SPDX-License-Identifier: MIT
#include "trace-dat/write/item.h"

#include "base/io.h"

struct tcmd_error *dat_writer_write_item(struct dat_writer *writer)
{
	struct tcmd_error *err = buf_error(&writer->item) ?:
					 io_pwrite(writer->fd, writer->item.data, writer->item.len,
						   writer->end, writer->path);

	if (err)
		buf_deinit(&writer->item);
	return err;
}

struct tcmd_error *dat_writer_add_slot(struct dat_writer *writer, const struct buf *content,
				       uint32_t room_bytes, uint64_t *ret_offset)
{
	writer->item.len = 0;
	TRY(dat_emit_slot_head(room_bytes, writer->big_endian, &writer->item));
	*ret_offset = writer->end + writer->item.len;
	buf_add(&writer->item, content->data, content->len);
	buf_fill(&writer->item, 0, room_bytes - content->len);
	TRY(dat_writer_write_item(writer));
	writer->end += writer->item.len;
	buf_deinit(&writer->item); /* it may have held all of kallsyms */
	return NULL;
}
