"""CelebA's list_attr_celeba.txt: a count, the attributes' names, then an image's name and its values on each line."""

import io

import pyarrow as pa

from mtsim_core.io.files import Budget, Part

HEAD_BYTES = 65_536
BYTE_ORDER_MARK = b"\xef\xbb\xbf"


def with_tabs_if_attribute_list(part: Part, budget: Budget) -> Part:
    """Any other file comes back as it is. The count is not held against the rows, since people cut the list short."""
    with part.open() as stream:
        head, size = stream.read(HEAD_BYTES).removeprefix(BYTE_ORDER_MARK).splitlines()[:3], stream.size()
    if len(head) < 3 or not head[0].strip().isdigit() or any(mark in head[1] + head[2] for mark in b",;|"):
        return part
    names = head[1].split()
    if not names or len(head[2].split()) != len(names) + 1:
        return part
    budget.hold(part.name, size)
    sink = pa.BufferOutputStream()
    sink.write(b"\n" + b"\t".join([b"image file" if b"image" in names else b"image", *names]) + b"\n")
    with io.BufferedReader(part.open()) as lines:
        for number, line in enumerate(lines):
            if number >= 2:
                sink.write(b"\t".join(line.rsplit(None, len(names))).strip() + b"\n")
    return Part(part.name, sink.getvalue())
