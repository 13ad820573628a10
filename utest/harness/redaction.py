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
    """The numbers that the analyses give. Sorted, as names decide ties."""
    answers = [ours(name, "--json", path, status=None) for name in ("summary", "latency", "why")]
    return [(ran.status, _numbers(json.loads(ran.out or "null"))) for ran in answers]


def private_data(path):
    """The rows of the listing, by kind."""
    answer = json.loads(ours("summary", "--table", "private_data", "--json", path).out)
    return {row["kind"]: row for row in answer["private_data"]}
