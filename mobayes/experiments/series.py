"""What mobayes computed from public releases and ships, so that a user needs none of their files."""

import json
from pathlib import Path
from typing import Any

FORMAT_VERSION = 1
PRESETS = Path(__file__).parent / "presets"


def series_file(release: str) -> Path:
    return PRESETS / f"{release}.json"


def read_series(release: str) -> dict[str, Any]:
    return dict(json.loads(series_file(release).read_text(encoding="utf-8")))


def series_text(release: str, credit: str, content: dict[str, Any]) -> str:
    """JSON with a line for each key."""
    about = {"format_version": FORMAT_VERSION, "computed_by": f"mobayes release {release} --series", "from": credit}
    lines = [
        f"{json.dumps(key)}: {json.dumps(value, separators=(',', ':'))}" for key, value in (about | content).items()
    ]
    return "{\n" + ",\n".join(lines) + "\n}\n"
