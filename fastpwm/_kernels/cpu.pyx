"""What the processor can run."""

cdef extern from "cpu.h":
    bint cpu_has_avx2()
    bint cpu_has_avx512()


def supports(backend):
    """Whether a backend that was built for this architecture runs on this processor."""
    return {"avx512": cpu_has_avx512(), "avx2": cpu_has_avx2()}.get(backend, True)
