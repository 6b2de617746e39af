"""Which names a pickle may ask for. This is a filter that catches the obvious; the lockdown is the boundary."""

from collections.abc import Iterable, Sequence

LIBRARIES = (
    "sklearn",
    "_loss",
    "_cyutility",
    "numpy",
    "scipy",
    "pandas",
    "pyarrow.lib",
    "xgboost",
    "lightgbm",
    "catboost",
    "_catboost",
    "joblib.numpy_pickle",
    "datetime",
    "zoneinfo",
)
NEVER_PART_OF_A_MODEL = (
    "numpy.testing",
    "numpy.f2py",
    "numpy.ctypeslib",
    "numpy.lib._npyio_impl",
    "numpy.load",
    "pandas.io",
    "pandas.read_pickle",
    "pandas.eval",
    "pandas.core.computation",
    "sklearn.datasets",
)
NAMES = {
    "builtins": {
        "bool",
        "bytearray",
        "bytes",
        "complex",
        "dict",
        "float",
        "frozenset",
        "int",
        "list",
        "object",
        "range",
        "set",
        "slice",
        "str",
        "tuple",
    },
    "_codecs": {"encode"},
    "collections": {"Counter", "OrderedDict", "defaultdict", "deque"},
    "copyreg": {"_reconstructor", "__newobj__"},
    "dill._dill": {"_load_type", "_create_array"},  # merely importing dill makes joblib write these
    "functools": {"partial"},
    "operator": {"itemgetter"},
    "re": {"_compile"},
}
OLD_SPELLINGS = {"__builtin__": "builtins", "copy_reg": "copyreg"}
# Pickles name a function by where it is defined, which is not what people would list.
DEFINED_IN = {"os": "posix", "io": "_io", "socket": "_socket", "operator": "_operator"}


def is_allowed(module: str, name: str, trusted: Sequence[str]) -> bool:
    module = OLD_SPELLINGS.get(module, module)
    if _is_within(module, [*trusted, *(DEFINED_IN[entry] for entry in trusted if entry in DEFINED_IN)]):
        return True
    in_a_library = _is_within(module, LIBRARIES) and not _is_within(f"{module}.{name}", NEVER_PART_OF_A_MODEL)
    return in_a_library or name in NAMES.get(module, ())


def _is_within(module: str, packages: Iterable[str]) -> bool:
    return any(f"{module}.".startswith(f"{package}.") for package in packages)
