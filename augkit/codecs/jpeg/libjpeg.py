"""Decode part of a JPEG with the libjpeg-turbo that Pillow has loaded.

Pillow offers no way to skip rows or columns, but its library does. That library reports an error by
calling a function that must not return, which takes `setjmp`, and so native code: the few lines of LLVM
below, compiled at first use. They also hand the library a faster Huffman decoder, `huffman.py`.

Reaching into Pillow's library is not a supported interface. So the result is compared with Pillow's before it
is trusted, and on any doubt, even a warning, the caller asks Pillow.
"""

import ctypes
import io
import os
import threading
from ctypes import c_char_p, c_long, c_void_p
from string import Template

import numpy as np

from augkit.codecs.jpeg.structures import (
    ERROR_MANAGER,
    INFO_START,
    MOST_BYTES,
    REQUEST,
    SETUP,
    interface,
    offsets_of,
    state_bytes,
)
from augkit.codecs.orientation import Window
from augkit.errors import ConfigError

# Each layout's J_COLOR_SPACE, and its channels.
LAYOUTS = {"gray": (1, 1), "rgb": (2, 3), "bgr": (8, 3), "rgba": (12, 4)}
# JPEG_LIB_VERSION in Pillow's wheels, and in conda's and Ubuntu's builds. The library refuses a version
# or a size of its structure that is not its own.
_VERSIONS = (62, 80)

# `$name` is the offset of a field in `structures.py`. The two buffers are larger than any platform needs.
_SHIM = Template("""
declare i32 @_setjmp(ptr) returns_twice
declare void @_longjmp(ptr, i32) noreturn
declare ptr @jpeg_std_error(ptr)
declare void @jpeg_CreateDecompress(ptr, i32, i64)
declare void @jpeg_mem_src(ptr, ptr, i64)
declare i32 @jpeg_read_header(ptr, i32)
declare i32 @jpeg_start_decompress(ptr)
declare i32 @jpeg_has_multiple_scans(ptr)
declare void @jpeg_crop_scanline(ptr, ptr, ptr)
declare i32 @jpeg_skip_scanlines(ptr, i32)
declare i32 @jpeg_read_scanlines(ptr, ptr, i32)
declare void @jpeg_destroy_decompress(ptr)
declare void @take_over(ptr, ptr, ptr, ptr)
declare i32 @decode_group(ptr, ptr)

define internal void @on_error(ptr %info) {
  %slot = getelementptr i8, ptr %info, i64 $client_data
  %jump = load ptr, ptr %slot
  call void @_longjmp(ptr %jump, i32 1)
  unreachable
}

; Levels from 0 up are traces. Below that it is a warning about damaged data.
define internal void @on_message(ptr %info, i32 %level) {
  %is_warning = icmp slt i32 %level, 0
  br i1 %is_warning, label %warning, label %trace
warning:
  call void @on_error(ptr %info)
  unreachable
trace:
  ret void
}

define internal void @set(ptr %info, i64 %offset, i32 %value) {
  %slot = getelementptr i8, ptr %info, i64 %offset
  store i32 %value, ptr %slot
  ret void
}

; Gives up unless a number is the one that the result was allocated for.
define internal void @expect(ptr %info, ptr %slot, i32 %expected) {
  %actual = load i32, ptr %slot
  %same = icmp eq i32 %actual, %expected
  br i1 %same, label %good, label %bad
bad:
  call void @on_error(ptr %info)
  unreachable
good:
  ret void
}

define internal i64 @word(ptr %record, i64 %offset) {
  %slot = getelementptr i8, ptr %record, i64 %offset
  %value = load i64, ptr %slot
  ret i64 %value
}

define internal i32 @int(ptr %record, i64 %offset) {
  %word = call i64 @word(ptr %record, i64 %offset)
  %value = trunc i64 %word to i32
  ret i32 %value
}

define internal ptr @address(ptr %record, i64 %offset) {
  %word = call i64 @word(ptr %record, i64 %offset)
  %value = inttoptr i64 %word to ptr
  ret ptr %value
}

; The request's window is not empty, and `state` begins with room for `setjmp`.
define void @decode(ptr %setup, ptr %request, ptr %state) {
entry:
  %info = alloca [1024 x i8], align 16
  %errors = alloca [512 x i8], align 16
  %crop_left = alloca i32
  %crop_width = alloca i32
  %row_slot = alloca ptr

  %version = call i32 @int(ptr %setup, i64 $version)
  %info_size = call i64 @word(ptr %setup, i64 $info_size)
  %data = call ptr @address(ptr %request, i64 $data)
  %size = call i64 @word(ptr %request, i64 $size)
  %out = call ptr @address(ptr %request, i64 $pixels)
  %space = call i32 @int(ptr %request, i64 $space)
  %channels = call i32 @int(ptr %request, i64 $channels)
  %factor = call i32 @int(ptr %request, i64 $factor)
  %left = call i32 @int(ptr %request, i64 $left)
  %top = call i32 @int(ptr %request, i64 $top)
  %right = call i32 @int(ptr %request, i64 $right)
  %bottom = call i32 @int(ptr %request, i64 $bottom)
  %width = sub i32 %right, %left
  %height = sub i32 %bottom, %top
  %filled = getelementptr i8, ptr %request, i64 $filled
  store i64 0, ptr %filled

  call ptr @jpeg_std_error(ptr %errors)
  %error_exit = getelementptr i8, ptr %errors, i64 $error_exit
  store ptr @on_error, ptr %error_exit
  %emit_message = getelementptr i8, ptr %errors, i64 $emit_message
  store ptr @on_message, ptr %emit_message
  %err = getelementptr i8, ptr %info, i64 $err
  store ptr %errors, ptr %err
  %client_data = getelementptr i8, ptr %info, i64 $client_data
  store ptr %state, ptr %client_data
  %jumped = call i32 @_setjmp(ptr %state) returns_twice
  %failed = icmp ne i32 %jumped, 0
  br i1 %failed, label %failure, label %start

start:
  call void @jpeg_CreateDecompress(ptr %info, i32 %version, i64 %info_size)
  call void @jpeg_mem_src(ptr %info, ptr %data, i64 %size)
  call i32 @jpeg_read_header(ptr %info, i32 1)
  call void @set(ptr %info, i64 $out_color_space, i32 %space)
  call void @set(ptr %info, i64 $scale_num, i32 1)
  call void @set(ptr %info, i64 $scale_denom, i32 %factor)
  call i32 @jpeg_start_decompress(ptr %info)
  %scans = call i32 @jpeg_has_multiple_scans(ptr %info)
  %is_all_read = icmp ne i32 %scans, 0
  br i1 %is_all_read, label %crop, label %one_scan

one_scan:
  call void @take_over(ptr %info, ptr %setup, ptr %request, ptr @decode_group)
  br label %crop

crop:
  store i32 %left, ptr %crop_left
  store i32 %width, ptr %crop_width
  call void @jpeg_crop_scanline(ptr %info, ptr %crop_left, ptr %crop_width)
  %output_width = getelementptr i8, ptr %info, i64 $output_width
  %output_components = getelementptr i8, ptr %info, i64 $output_components
  call void @expect(ptr %info, ptr %crop_left, i32 %left)
  call void @expect(ptr %info, ptr %output_width, i32 %width)
  call void @expect(ptr %info, ptr %output_components, i32 %channels)
  %stride = mul i32 %width, %channels
  %skipped = call i32 @jpeg_skip_scanlines(ptr %info, i32 %top)
  %at_top = icmp eq i32 %skipped, %top
  br i1 %at_top, label %read_row, label %failure

read_row:
  %row = phi ptr [%out, %crop], [%next_row, %advance]
  %remaining = phi i32 [%height, %crop], [%fewer, %advance]
  store ptr %row, ptr %row_slot
  %rows_read = call i32 @jpeg_read_scanlines(ptr %info, ptr %row_slot, i32 1)
  %got_row = icmp eq i32 %rows_read, 1
  br i1 %got_row, label %advance, label %failure

advance:
  %next_row = getelementptr i8, ptr %row, i32 %stride
  %fewer = sub i32 %remaining, 1
  %done = icmp eq i32 %fewer, 0
  br i1 %done, label %success, label %read_row

success:
  call void @jpeg_destroy_decompress(ptr %info)
  store i64 1, ptr %filled
  ret void

failure:
  call void @jpeg_destroy_decompress(ptr %info)
  ret void
}
""")
_SIGNATURE = ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_void_p)
_INDEX_VARIABLE, _INDEX_MEGABYTES, _MOST_INDEX_MEGABYTES = "AUGKIT_JPEG_INDEX_MB", 256, 100_000


class Decoder:
    """The compiled shim, bound to one library. Threads may share it, and it runs without the GIL."""

    def __init__(self, library: ctypes.CDLL, hooks: dict[str, int], seek_index: np.ndarray) -> None:
        """`hooks` are the addresses of `huffman.py`'s functions. Raises unless it decodes as Pillow does."""
        from llvmlite import binding as llvm

        offsets = offsets_of(ERROR_MANAGER) | offsets_of(INFO_START) | offsets_of(SETUP) | offsets_of(REQUEST)
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        module = llvm.parse_assembly(_SHIM.substitute(offsets), llvm.create_context())
        module.triple = llvm.get_process_triple()
        module.verify()
        machine = llvm.Target.from_triple(module.triple).create_target_machine(opt=0, jit=True)
        self._engine = llvm.create_mcjit_compiler(module, machine)  # it owns the machine code
        for function in module.functions:
            if function.is_declaration:
                owner = library if function.name.startswith("jpeg_") else ctypes.CDLL(None)
                address = hooks.get(function.name) or ctypes.cast(owner[function.name], c_void_p).value
                self._engine.add_global_mapping(function, address)
        self._engine.finalize_object()
        shim = self._engine.get_function_address("decode")
        self._decode, self.seek_index = _SIGNATURE(shim), seek_index
        for version in _VERSIONS:
            size, places = interface(version)
            self._setup = np.array([(shim, version, size, seek_index.ctypes.data, places)], SETUP)
            self.setup = self._setup.ctypes.data
            if self._agrees_with_pillow():
                return
        raise OSError("this libjpeg does not decode as Pillow does")

    def decode(self, data: bytes, layout: str, window: Window, factor: int = 1) -> np.ndarray | None:
        """A window of the image at 1/`factor` of its size, or None on any doubt.

        The window is not empty, and its left edge lies on a group of blocks.
        """
        if len(data) >= MOST_BYTES:
            return None
        left, top, right, bottom = window
        space, channels = LAYOUTS[layout]
        pixels = np.empty((bottom - top, right - left, channels), np.uint8)
        state = np.empty(state_bytes(len(data)), np.uint8)
        source = c_void_p.from_buffer(c_char_p(data)).value
        request = np.array(
            [(source, len(data), space, channels, factor, *window, pixels.ctypes.data, 0, 0)], REQUEST
        )
        self._decode(self.setup, request.ctypes.data, state.ctypes.data)
        return pixels if request["filled"][0] else None

    def _agrees_with_pillow(self) -> bool:
        from PIL import Image, JpegImagePlugin

        noise = (np.arange(56 * 72 * 3) ** 2 % 251).astype(np.uint8).reshape(56, 72, 3)
        file = io.BytesIO()

        Image.fromarray(noise).save(file, "JPEG", subsampling="4:2:0", quality=95)
        data = file.getvalue()
        expected = np.asarray(JpegImagePlugin.JpegImageFile(io.BytesIO(data)))
        whole = self.decode(data, "rgb", (0, 0, 72, 56))
        # The second time, the seek index leads to it.
        parts = [self.decode(data, "bgr", (16, 19, 44, 45)) for _ in range(2)]
        return (
            whole is not None
            and np.array_equal(whole, expected)
            and all(
                part is not None and np.array_equal(part[:, 2:-2], expected[19:45, 18:42, ::-1])
                for part in parts
            )
            and self.decode(data[: len(data) // 2], "rgb", (0, 0, 72, 56)) is None
        )


_loaded: list[Decoder | None] = []
_lock = threading.Lock()

if hasattr(os, "register_at_fork"):
    # A child that began while another thread was compiling would inherit LLVM's lock, held.
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def decoder() -> Decoder | None:
    """The process's decoder, or None where Pillow's library is out of reach, as on Windows."""
    if not _loaded:
        if os.environ.get("AUGKIT_JPEG") == "pillow":
            return None
        index_bytes = _index_bytes()
        # Compiling takes a lock that a fork waits for too, so it is not done under ours.
        parts = _parts()
        with _lock:
            if not _loaded:
                _loaded.append(_load(*parts, index_bytes) if parts else None)
    return _loaded[0]


def _index_bytes() -> int:
    text = os.environ.get(_INDEX_VARIABLE) or str(_INDEX_MEGABYTES)
    if not (text.isdecimal() and int(text) <= _MOST_INDEX_MEGABYTES):
        raise ConfigError(
            f"{_INDEX_VARIABLE} is {text!r}. It must be a whole number of megabytes up to "
            f"{_MOST_INDEX_MEGABYTES}, or 0 for no seek index."
        )
    return int(text) * 10**6


def _parts() -> tuple[ctypes.CDLL, dict[str, int]] | None:
    """The library and the hooks, which are compiled only for a library that can use them."""
    if not ctypes.sizeof(c_void_p) == ctypes.sizeof(c_long) == 8:
        return None  # the shim is written for 64-bit Unix
    try:
        from PIL import _imaging

        library = ctypes.CDLL(_imaging.__file__)  # a lookup in it also searches what it links to
        library["jpeg_crop_scanline"]
        from augkit.codecs.jpeg.huffman import decode_group, take_over

        return library, {"take_over": take_over.address, "decode_group": decode_group.address}
    except Exception:  # whatever went wrong, Pillow still decodes every file
        return None


def _load(library: ctypes.CDLL, hooks: dict[str, int], index_bytes: int) -> Decoder | None:
    from augkit.codecs.jpeg.seeking import new_index

    try:
        return Decoder(library, hooks, new_index(index_bytes))
    except Exception:
        return None
