# SplitMix64 (Steele, Lea & Flood 2014): the same stream on every platform, from one word of state.

from libc.stdint cimport uint64_t


cdef inline double uniform(uint64_t* state) noexcept nogil:
    """A number in [0, 1)."""
    state[0] += 0x9E3779B97F4A7C15ULL
    cdef uint64_t z = state[0]
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ z >> 27) * 0x94D049BB133111EBULL
    return <long long>((z ^ z >> 31) >> 11) * (1.0 / 9007199254740992.0)
