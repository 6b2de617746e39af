import io
import json
import zipfile

import numpy as np


def leaves_of(path):
    """Every value in a study file, by where it stands."""

    def leaves(item, place):
        if isinstance(item, dict) and "$array" in item:
            array = np.load(io.BytesIO(archive.read(item["$array"])))
            yield place, (array.shape, array.tobytes())
        elif isinstance(item, dict | list):
            for key, part in item.items() if isinstance(item, dict) else enumerate(item):
                yield from leaves(part, (*place, key))
        else:
            yield place, item

    with zipfile.ZipFile(path) as archive:
        return dict(leaves(json.loads(archive.read("header.json"))["content"], ()))
