"""Builds the Cython kernels. Those in _kernels/vector are compiled once per instruction set."""

import os
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

KERNELS = Path("fastpwm/_kernels")
GENERATED = Path("build/generated")
PLATFORM = sysconfig.get_platform()
MSVC = PLATFORM.startswith("win")
CHECKED = bool(os.environ.get("FASTPWM_BOUNDSCHECK"))

# Without contraction into fused multiply-adds, every backend rounds alike.
COMMON_FLAGS = ["/O2"] if MSVC else ["-O3", "-g0", "-ffp-contract=off"]
# The kernels count on `inline` to specialise loops, and compilers decline the hint in large functions.
FORCED_INLINE = (
    "CYTHON_INLINE",
    "__forceinline" if MSVC else "inline __attribute__((always_inline, unused))",
)


def backends():
    """Compiler flags by backend, for the target architecture."""
    target = os.environ.get("ARCHFLAGS") or PLATFORM
    x86 = "x86_64" in target or "amd64" in target
    arm = "aarch64" in target or "arm64" in target
    flags = {"portable": []}
    if x86 and not arm:
        flags["avx2"] = ["/arch:AVX2"] if MSVC else ["-mavx2"]
        flags["avx512"] = ["/arch:AVX512"] if MSVC else ["-mavx512bw", "-mavx512vbmi"]
    if arm and not x86:
        flags["neon"] = []
    return flags


def extension(name, source, flags=(), macros=()):
    return Extension(
        f"fastpwm._kernels.{name}",
        [str(source)],
        include_dirs=[str(KERNELS), str(KERNELS / "simd")],
        depends=[str(header) for header in sorted(KERNELS.rglob("*.h"))],
        define_macros=list(macros),
        extra_compile_args=[*COMMON_FLAGS, *flags],
    )


def extensions():
    for source in sorted(KERNELS.glob("*.pyx")):
        yield extension(source.stem, source)
    GENERATED.mkdir(parents=True, exist_ok=True)
    for source in sorted(KERNELS.glob("vector/*.pyx")):
        for backend, flags in backends().items():
            # Cython names a module after its file, so each backend gets a one-line file of its own.
            alias = GENERATED / f"{source.stem}_{backend}.pyx"
            if not alias.exists():
                alias.write_text(f'include "{source.name}"\n')
            macros = [(f"FASTPWM_{backend.upper()}", None), FORCED_INLINE]
            yield extension(f"vector.{alias.stem}", alias, flags, macros)


setup(
    ext_modules=cythonize(
        list(extensions()),
        build_dir="build/cython",
        include_path=[".", str(KERNELS / "vector")],
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
