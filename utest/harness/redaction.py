"""Looking into a trace and its redacted copy."""

import json

from .process import ours


def unpacked(path, folder):
    """All the bytes of a trace, with nothing compressed but the origins of a merged one."""
    plain = folder / "unpacked.dat"
    plain.unlink(missing_ok=True)
    ours("convert", "--compression", "none", "-i", path, "-o", plain)
    return plain.read_bytes()


def _numbers(value):
    if isinstance(value, dict):
        return {key: _numbers(item) for key, item in value.items() if not isinstance(item, str)}
    if isinstance(value, list):
        return sorted((_numbers(item) for item in value if not isinstance(item, str)), key=repr)
    return value


def figures(path):
    """The numbers that summary and latency give. Sorted, as names decide ties."""
    return [_numbers(json.loads(ours(name, "--json", path).out)) for name in ("summary", "latency")]


def private_data(path):
    """The rows of the listing, by kind."""
    answer = json.loads(ours("summary", "--table", "private_data", "--json", path).out)
    return {row["kind"]: row for row in answer["private_data"]}
