"""The C structures that libjpeg, the shim and the Huffman decoder share, on 64-bit machines.

libjpeg's fields have the names that `jpeglib.h` gives them. Runs that nothing here reads are lumped together.
"""

from typing import Any

import numpy as np

MOST_BLOCKS = 10  # in a group, which libjpeg calls an MCU
QUICK_BITS = 11  # codes up to this length take one lookup
BUFFER_BYTES = 16 << 10
GROUP_BYTES = MOST_BLOCKS * 64 * 4 + 64  # no group reads more: a coefficient has at most 31 bits


def _struct(*fields: Any) -> np.dtype:
    return np.dtype(list(fields), align=True)


def _all(kind: str, names: str) -> list[tuple[str, str]]:
    return [(name, kind) for name in names.split()]


ERROR_MANAGER = _struct(*_all("i8", "error_exit emit_message"))
SOURCE_MANAGER = _struct(*_all("i8", "next_input_byte bytes_in_buffer"))
ENTROPY_DECODER = _struct(*_all("i8", "start_pass decode_mcu"))
COMPONENT = _struct(("id_to_quant_tbl_no", "i4", 5), *_all("i4", "dc_tbl_no ac_tbl_no"))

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
    *_all("i8", "arith_code restart_interval cur_comp_info blocks_in_MCU MCU_membership Ss entropy")
)


def interface(version: int) -> tuple[int, bytes]:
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
    return info.itemsize, np.array([offsets[name] for name in offsets_of(PLACES)], np.int64).tobytes()


def offsets_of(struct: np.dtype) -> dict[str, int]:
    return {name: field[1] for name, field in (struct.fields or {}).items()}


# Ours, for one call of the shim. `client_data` points to it.
STATE = _struct(
    ("jump", "u1", 1024),  # larger than any platform's jmp_buf
    ("next", "i8"),  # the first byte of the file that has not gone into `buffer`
    ("end", "i8"),
    ("at_marker", "i8"),  # `next` is where this run of data ends
    ("filled", "i8"),  # bytes in `buffer`
    ("position", "i8"),  # bits of them that have been read
    ("restart_interval", "i8"),
    ("groups", "i8"),  # decoded since the last restart
    ("restarts", "i8"),
    ("block_count", "i8"),
    ("components", "i8", MOST_BLOCKS),
    ("table_numbers", "i8", 2 * MOST_BLOCKS),  # DC and AC for each block, as places in `huff_tbl_ptrs`
    ("predictions", "i8", 4),  # each component's last DC value
    ("unwanted", "i2", 64),  # takes the blocks that libjpeg skips
    ("quick", "u4", 8 << QUICK_BITS),
    ("pairs", "i8", 4 << QUICK_BITS),
    ("buffer", "u1", BUFFER_BYTES + GROUP_BYTES),  # the data without its stuffed zeros
)
