cimport cython
from libc.string cimport memcpy

from guardrail.kernel.types cimport AnyText, Int, IntView, WritableBytes


@cython.final
cdef class Ints:
    cdef object _store
    cdef IntView items
    cdef public Int size

    cdef int reserve(self, Int size) except -1 nogil
    cpdef int append(self, Int value) except -1 nogil
    cpdef object part(self, Int start, Int end)


@cython.final
cdef class Buffer:
    cdef readonly bytearray store
    cdef WritableBytes items
    cdef public Int size

    cdef int reserve(self, Int size) except -1 nogil
    cdef int append(self, Int byte) except -1 nogil
    cdef int append_character(self, Int code) except -1 nogil
    cdef int copy(self, Buffer source, Int start, Int end) except -1 nogil
    cdef Int find(self, Buffer sought, Int at, Int end) except -1 nogil
    cpdef Int characters(self, Int start, Int end) except -1 nogil
    cdef Int character_at(self, Int at) except -1 nogil
    cdef Int after_character(self, Int at) except -1 nogil
    cdef Int hexadecimal(self, Int start, Int end, Int limit) except -2 nogil
    cpdef int extend(self, bytes data) except -1
    cpdef bytes encoded(self, Int start, Int end)
    cpdef str text(self, Int start, Int end)


@cython.final
cdef class Texts:
    cdef readonly Buffer buffer
    cdef readonly Ints starts, ends

    cdef int add(self, Int start, Int end) except -1 nogil
    cpdef int add_text(self, AnyText text) except -1
    cpdef str text(self, Int number)
