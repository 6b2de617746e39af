"""Harmless pickles that do one thing, as they are loaded or as they predict."""

import pickle

LOADER = """
def model(X):
    {action}
    return X["u"]
"""


class Call:
    """Unpickles as `function(*arguments)`."""

    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


def function_pickle(action):
    """A model that runs one line of Python, and then predicts `u`. It needs `builtins` to be trusted."""
    source = LOADER.format(action=action)
    return pickle.dumps(Call(eval, f"(lambda names: exec({source!r}, names) or names['model'])({{}})"))
