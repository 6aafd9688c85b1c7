"""Joins the sections of an ELF object into one image that runs at any address, so that loading it needs no LLVM."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

from .code import Image

_AARCH64 = 183
_SYMBOL_TABLE, _RELOCATIONS = 2, 4
_IS_LOADED = 2
_FUNCTION = 2
_ALIGNMENT = 64
#: By machine: the code that jumps to the address in the 8 bytes after it.
_STUBS = {False: bytes.fromhex("ff2502000000cccc"), True: struct.pack("<II", 0x58000050, 0xD61F0200)}

_X86_RELATIVE = (2, 4)  # PC32 and PLT32
_ARM_RELATIVE, _ARM_PAGE, _ARM_BRANCHES = 261, 275, (282, 283)
#: The low 12 bits of an address, by how far an access of that size shifts them.
_ARM_OFFSET_SHIFTS = {277: 0, 278: 0, 284: 1, 285: 2, 286: 3, 299: 4}


class _Section(NamedTuple):
    kind: int
    flags: int
    content: bytes
    link: int
    #: Of relocations, the section that they change.
    target: int


def _sections(file: bytes) -> Iterator[_Section]:
    start, size, count = struct.unpack_from("<Q10xHH", file, 40)
    for place in range(start, start + size * count, size):
        kind, flags, offset, length, link, target = struct.unpack_from("<4xIQ8xQQII", file, place)
        yield _Section(kind, flags, file[offset : offset + length], link, target)


def link(file: bytes) -> Image:
    is_arm, sections = struct.unpack_from("<H", file, 18)[0] == _AARCH64, [*_sections(file)]
    image, starts = bytearray(), {}

    def append(content: bytes) -> int:
        image.extend(bytes(-len(image) % _ALIGNMENT) + content)
        return len(image) - len(content)

    for number, section in enumerate(sections):
        if section.flags & _IS_LOADED:
            starts[number] = append(section.content)
    (table,) = (x for x in sections if x.kind == _SYMBOL_TABLE)
    names, places, functions, imports = sections[table.link].content, [], {}, {}
    for name_start, traits, number, value in struct.iter_unpack("<IBxHQ8x", table.content):
        name = names[name_start : names.index(0, name_start)].decode()
        places.append(append(_STUBS[is_arm] + bytes(8)) if name and not number else starts.get(number, 0) + value)
        if name and not number:
            imports[name] = len(image) - 8
        elif traits & 15 == _FUNCTION:
            functions[name] = places[-1]
    for section in (x for x in sections if x.kind == _RELOCATIONS and x.target in starts):
        for offset, kind, symbol, addend in struct.iter_unpack("<QIIq", section.content):
            place = starts[section.target] + offset
            (word,) = struct.unpack_from("<I", image, place)
            struct.pack_into("<I", image, place, _relocated(word, kind, place, places[symbol] + addend) % 2**32)
    return Image(bytes(image), functions, imports)


def _relocated(word: int, kind: int, place: int, target: int) -> int:
    """An image is loaded at the start of a page, so its places keep their low 12 bits."""
    if kind in _X86_RELATIVE or kind == _ARM_RELATIVE:
        return target - place
    if kind in _ARM_BRANCHES:
        return word | (target - place) >> 2 & 0x3FFFFFF
    if kind == _ARM_PAGE:
        pages = (target >> 12) - (place >> 12)
        return word | (pages & 3) << 29 | (pages >> 2 & 0x7FFFF) << 5
    if kind in _ARM_OFFSET_SHIFTS:
        return word | (target & 0xFFF) >> _ARM_OFFSET_SHIFTS[kind] << 10
    raise OSError(f"the linker has no relocation of type {kind}")
