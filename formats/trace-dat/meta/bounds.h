/* SPDX-License-Identifier: MIT */
/*
 * What a trace file may claim. Each bound lies well above real use; past it a
 * file is refused before anything is allocated for it.
 */
#ifndef TRACE_DAT_META_BOUNDS_H
#define TRACE_DAT_META_BOUNDS_H

#define DAT_MAX_CPUS 8192u
#define DAT_MAX_BUFFERS 4096u
#define DAT_MAX_STREAMS (1u << 18) /* CPUs summed over all buffers */
#define DAT_MAX_OPTIONS (1u << 19)
#define DAT_MAX_FORMATS (1u << 17)
#define DAT_MAX_BLOBS 4096u
#define DAT_MAX_NAME_BYTES 4096u /* a buffer's, clock's or blob's name */
#define DAT_MAX_SYSTEM_BYTES 255u /* a directory's name, which each of its formats holds */
#define DAT_MIN_PAGE_BYTES 256u
#define DAT_MAX_PAGE_BYTES (1u << 20)
#define DAT_MAX_CHUNK_BYTES (16u << 20)
#define DAT_MAX_PACKED_BYTES (2 * DAT_MAX_CHUNK_BYTES)
#define DAT_MAX_SECTION_BYTES (512u << 20)
#define DAT_MAX_INDEX_BYTES (2048u << 20) /* that of a billion events may take 600 MB */

/* The pages that we put in one chunk: the fastest size for every known reader. */
#define DAT_CHUNK_BYTES (128u << 10)

#endif
