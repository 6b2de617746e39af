"""Has numba compile for a family of processors, so that kernels made in the build serve on another machine.

numba files its cache under the exact model of processor. Variables in the Dockerfile could name a family instead, but
could not suit it to the server, and a confined child inherits none. So a .pth file runs this in every interpreter.
"""

import os

X86_64_V3 = {"abm", "avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "movbe", "xsave"}


def family(description: str = "/proc/cpuinfo") -> str:
    try:
        with open(description) as lines:
            flags = next((line.split() for line in lines if line.startswith("flags")), [])
    except OSError:
        flags = []
    return "x86-64-v3" if X86_64_V3.issubset(flags) else "generic"


os.environ.setdefault("NUMBA_CPU_NAME", family())
os.environ.setdefault("NUMBA_CPU_FEATURES", "")
