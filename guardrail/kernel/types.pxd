ctypedef Py_ssize_t Int
ctypedef unsigned long long Bits
ctypedef bint Flag
ctypedef const unsigned char[::1] Bytes
ctypedef unsigned char[::1] WritableBytes
ctypedef const signed char[::1] SignedBytes
ctypedef long long[::1] IntView
ctypedef double[::1] FloatView
ctypedef object AnyText
ctypedef unsigned long long[::1] BitsView
