"""The C structures that libjpeg, the shim and the Huffman decoder share, on 64-bit machines.

libjpeg's fields have the names that `jpeglib.h` gives them. Runs that nothing here reads are lumped together.
"""

from typing import Any

import numpy as np

MOST_BLOCKS = 10  # in a group, which libjpeg calls an MCU
AC_BITS, DC_BITS = 10, 8  # that one lookup sees. Larger tables cost more to make and in cache misses
LONGEST_CODE = 16
BLOCK_BYTES = 2 * 64
HELD_BYTES = 4096 * BLOCK_BYTES  # two rows of 5,456 pixels, unless colour is sampled unusually
MOST_BYTES = 1 << 31  # of a file
GROUP_BYTES = MOST_BLOCKS * 64 * 4 + 64  # no group reads more: a coefficient has at most 31 bits


def _struct(*fields: Any) -> np.dtype:
    return np.dtype(list(fields), align=True)


def _all(kind: str, names: str) -> list[tuple[str, str]]:
    return [(name, kind) for name in names.split()]


ERROR_MANAGER = _struct(*_all("i8", "error_exit emit_message"))
SOURCE_MANAGER = _struct(*_all("i8", "next_input_byte bytes_in_buffer"))
ENTROPY_DECODER = _struct(*_all("i8", "start_pass decode_mcu"))
COMPONENT = _struct(
    *_all("i4", "component_id component_index h_samp_factor v_samp_factor quant_tbl_no dc_tbl_no ac_tbl_no")
)

# jpeg_decompress_struct, as far as it is the same in every version.
_START = (
    *_all("i8", "err mem progress client_data"),
    *_all("i4", "is_decompressor global_state"),
    ("src", "i8"),
    *_all("i4", "image_width image_height num_components jpeg_color_space"),
    *_all("i4", "out_color_space scale_num scale_denom"),
    ("output_gamma", "f8"),
    ("buffered_image_to_enable_2pass_quant", "i4", 12),
    *_all("i4", "output_width output_height out_color_components output_components"),
    *_all("i4", "rec_outbuf_height actual_number_of_colors"),
    ("colormap", "i8"),
    ("output_scanline_to_output_iMCU_row", "i4", 5),
    ("coef_bits_and_quant_tbl_ptrs", "i8", 5),
    ("huff_tbl_ptrs", "i8", 8),  # four for DC, then four for AC
    ("data_precision", "i4"),
    ("comp_info", "i8"),
)
INFO_START = _struct(*_START)

# The offsets of the later fields, which move with the version.
PLACES = _struct(
    *_all("i8", "arith_code restart_interval comps_in_scan cur_comp_info MCUs_per_row MCU_rows_in_scan"),
    *_all("i8", "blocks_in_MCU MCU_membership Ss entropy"),
)


def interface(version: int) -> tuple[int, tuple[int, ...]]:
    """The size of jpeg_decompress_struct in this JPEG_LIB_VERSION, and its PLACES."""
    is_newer = version >= 80
    info = _struct(
        *_START,
        *[("is_baseline", "i4")] * is_newer,
        *_all("i4", "progressive_mode arith_code"),
        ("arith_tables", "u1", 48),
        ("restart_interval", "u4"),
        ("saw_JFIF_marker_to_CCIR601_sampling", "i4", 6),
        ("marker_list", "i8"),
        ("max_h_samp_factor_to_total_iMCU_rows", "i4", 4 + is_newer),
        ("sample_range_limit", "i8"),
        ("comps_in_scan", "i4"),
        ("cur_comp_info", "i8", 4),
        *_all("i4", "MCUs_per_row MCU_rows_in_scan blocks_in_MCU"),
        ("MCU_membership", "i4", MOST_BLOCKS),
        *_all("i4", "Ss Se Ah Al"),
        *[("block_size", "i4"), ("natural_order", "i8"), ("lim_Se", "i4")] * is_newer,
        ("unread_marker", "i4"),
        *_all("i8", "master main coef post inputctl marker entropy idct upsample cconvert cquantize"),
    )
    offsets = offsets_of(info)
    return info.itemsize, tuple(offsets[name] for name in offsets_of(PLACES))


def offsets_of(struct: np.dtype) -> dict[str, int]:
    return {name: field[1] for name, field in (struct.fields or {}).items()}


# The rest are ours. This one is what every call of the shim needs to know, and begins with its address.
SETUP = _struct(*_all("i8", "shim version info_size seek_index"), ("places", PLACES))

# One file, and the window of it that is wanted.
_REQUEST = (
    *_all("i8", "data size"),
    *_all("i8", "space channels factor left top right bottom"),
    ("pixels", "i8"),  # the address for the window's rows
    ("filled", "i8"),  # the answer: 1, or 0 on any doubt
    ("recurs", "i8"),  # the file is likely to come again, so even a whole decode enters the seek index
)
REQUEST = _struct(*_REQUEST)

# A file of a batch. All its fields are words, since NumPy copies rows of numbers much faster than records.
FILE = _struct(
    *_REQUEST,
    *_all("i8", "height width"),
    ("sampling", "i8"),  # the most blocks that a group has side by side
    ("is_progressive", "i8"),
    *_all("i8", "origin row_stride"),  # of the decoded window: the address that pixel (0, 0) would have
)

# A Huffman table. For the codes that a lookup does not settle, it has two numbers for each length.
TABLE = _struct(
    ("limits", "i8", LONGEST_CODE + 1),  # the first code that is longer, with zeros up to LONGEST_CODE bits
    ("offsets", "i8", LONGEST_CODE + 1),  # from a code to its symbol's address
    ("entries", "i8", 1 << AC_BITS),  # `tables.py` says what they mean
)

# Where one of two rows that are read together has come to.
STREAM = _struct(
    ("member", "i8"),  # the number of the next block within its group
    ("stop", "i8"),  # the address after the row's last block
    ("predictions", "i8", 4),
)

# For one call of the shim. `client_data` points to it, and the scan's data follows it.
STATE = _struct(
    ("jump", "u1", 1024),  # larger than any platform's jmp_buf
    *_all("i8", "columns first_column stop_column"),  # of groups: all, and those of the window
    *_all("i8", "asked row column"),  # the number of the group that libjpeg asks for next, and its place
    ("next", "i8"),  # the number of the group that begins at `position`
    ("position", "i8"),  # in bits
    ("restart_interval", "i8"),
    *_all("i8", "run run_count"),  # restart markers divide the data into runs
    ("run_stop", "i8"),  # the number of the first group of the next run
    ("run_ends", "i8"),  # the address of a uint32 for each run: where it ends, in bytes
    ("landmarks", "i8"),  # the address of the file's part of the seek index, or 0
    ("known", "i8"),  # the groups that it covers
    ("spacing", "i8"),  # of its marks, in columns
    ("next_mark", "i8"),  # the column after whose group the next is due
    ("pairable_rows", "i8"),  # so many from the top may be read two at a time
    ("held_stop", "i8"),  # the row after the two that `held` has, or 0
    *_all("i8", "held_column held_bytes"),  # the first column that it has of them, and its bytes for each
    ("block_count", "i8"),
    ("components", "i8", MOST_BLOCKS),
    *[(name, "i8", MOST_BLOCKS) for name in ("dc_tables", "ac_tables")],  # their addresses
    ("predictions", "i8", 4),  # each component's last DC value
    ("singles", "i8", 1 << AC_BITS),  # while a table is made
    ("tables", "u1", 8 * TABLE.itemsize),
    ("streams", STREAM, 2),
    ("held", "u1", HELD_BYTES + 64),  # blocks, from its first whole cache line on
)


def state_bytes(file_size: int) -> int:
    """STATE, the data, and the ends of its runs, of which a file can have one for every two bytes."""
    return STATE.itemsize + file_size + GROUP_BYTES + 2 * file_size + 16
