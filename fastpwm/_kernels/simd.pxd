from libc.stdint cimport int32_t, uint8_t, uint64_t


cdef extern from "simd.h" nogil:
    enum: LANES, WORD_BASES, TABLE_BYTES
    const uint64_t ALL_LANES
    const double LOOKUP_CYCLES  # rough cost of one load, lookup and add

    ctypedef struct vbytes:
        pass
    ctypedef struct vtable:
        pass
    ctypedef struct vfloats:
        pass
    ctypedef struct vints:
        pass

    vbytes b_load(const uint8_t *)
    void b_store(uint8_t *, vbytes)
    vbytes b_splat(uint8_t)
    vbytes b_and(vbytes, vbytes)
    vbytes b_add_saturating(vbytes, vbytes)
    uint64_t b_equal(vbytes, vbytes)  # one bit per lane
    vtable b_table(const uint8_t *)
    vbytes b_lookup(vtable, vbytes)  # indices must be below TABLE_BYTES

    vfloats f_load(const float *)
    void f_store(float *, vfloats)
    vfloats f_splat(float)
    vfloats f_add(vfloats, vfloats)
    vfloats f_mul(vfloats, vfloats)
    vfloats f_div(vfloats, vfloats)
    vfloats f_swap_pairs(vfloats)
    float f_sum(vfloats)  # in the same order on every backend

    vints i_load(const int32_t *)
    void i_store(int32_t *, vints)
    vints i_splat(int32_t)
    vints i_add(vints, vints)
    vints i_max(vints, vints)
    unsigned i_greater(vints, vints)  # one bit per lane

    int lowest_bit(uint64_t)
    void prefetch(const void *)
    uint64_t flush_subnormals()
    void restore_subnormals(uint64_t)
