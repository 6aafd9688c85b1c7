"""Machine code in executable memory. It needs no LLVM."""

from libc.string cimport memcpy
from posix.dlfcn cimport RTLD_NOW, dlclose, dlopen, dlsym
from posix.mman cimport (
    MAP_ANON,
    MAP_FAILED,
    MAP_PRIVATE,
    PROT_EXEC,
    PROT_READ,
    PROT_WRITE,
    mmap,
    mprotect,
    munmap,
)

import collections
import os

cdef extern from *:
    void clear_instruction_cache "__builtin___clear_cache"(char*, char*)

#: Code that holds no address. `functions` has the place of each that it defines, and `imports` the place where it
#: needs the address of each that it calls.
Image = collections.namedtuple("Image", "content functions imports")


cdef class Code:
    """A loaded image, whose imports are looked up in the shared library at `path` and in those that it needs."""

    cdef char* memory
    cdef size_t size
    #: Of its functions, by name.
    cdef readonly dict addresses

    def __init__(self, image, path=__file__):
        cdef bytes content = image.content
        cdef void* found = mmap(NULL, len(content), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0)
        if found == MAP_FAILED:
            raise OSError("there is no memory for machine code")
        self.memory, self.size = <char*>found, len(content)
        memcpy(self.memory, <char*>content, self.size)
        cdef void* library = dlopen(os.fsencode(path), RTLD_NOW)
        try:
            for name, place in image.imports.items():
                found = dlsym(library, name.encode())
                if found == NULL:
                    raise OSError(f"machine code calls {name}, which is not there")
                memcpy(self.memory + <size_t>place, &found, sizeof(found))
        finally:
            if library != NULL:
                dlclose(library)
        if mprotect(self.memory, self.size, PROT_READ | PROT_EXEC):
            raise OSError("the system forbids executable memory")
        clear_instruction_cache(self.memory, self.memory + self.size)
        self.addresses = {name: <size_t>self.memory + place for name, place in image.functions.items()}

    def __dealloc__(self):
        if self.memory != NULL:
            munmap(self.memory, self.size)


def preload(path):
    """Loads a shared library without the GIL, which `ctypes` would hold meanwhile."""
    cdef bytes encoded = os.fsencode(path)
    cdef char* name = encoded
    with nogil:
        dlopen(name, RTLD_NOW)
