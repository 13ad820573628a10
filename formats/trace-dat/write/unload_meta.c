// SPDX-License-Identifier: MIT
#include "trace-dat/write/unload_meta.h"

#include "base/io.h"
#include "trace-dat/meta/blocks.h"
#include "trace-dat/page/codec.h"
#include "trace-dat/write/linked.h"

static bool is_bulky(const struct dat_block *block)
{
	return block && (block->id == DAT_OPT_KALLSYMS || block->id == DAT_OPT_BTF);
}

struct tcmd_error *dat_writer_unload_meta(struct dat_writer *writer)
{
	for (const struct dat_block *block = dat_blocks; block < dat_blocks + DAT_BLOCK_COUNT;
	     block++) {
		if (is_bulky(block) && writer->meta->texts[block->text])
			TRY(dat_meta_set_text(writer->meta, block->text, "", 0));
	}
	return NULL;
}

static struct tcmd_error *recall_block(struct dat_writer *writer, const struct dat_block *block,
				       const struct dat_extent *extent)
{
	cleanup_buf struct buf section = {};
	char *data = buf_reserve(&section, extent->bytes);

	if (!data)
		return error_nomem();
	TRY(io_pread(writer->fd, data, extent->bytes, extent->offset, writer->path));

	struct bytes in = bytes_over(data, extent->bytes, writer->big_endian, block->name);

	if (dat_sum(data, extent->bytes) != extent->sum ||
	    !bytes_take(&in, DAT_SECTION_HEADER_BYTES))
		return bytes_corrupt(&in, "it has changed on disk");
	return dat_block_parse_packed(block, &in, DAT_COMPRESSION_ZSTD, writer->meta);
}

struct tcmd_error *dat_writer_recall(struct dat_writer *writer)
{
	vec_for_each(extent, &writer->sections) {
		const struct dat_block *block = dat_block_find(extent->id);

		if (is_bulky(block))
			TRY(recall_block(writer, block, extent));
	}
	return NULL;
}
