"""python -m benchmarks.extraction DATA PART..."""

import argparse
import json
from pathlib import Path

from benchmarks.extraction import generate, quality, speed

PARTS = {"quality": quality.run, "speed": speed.run}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Which extracted fields need a person.")
    parser.add_argument("data", type=Path, help="the folder that holds receipts/")
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument(
        "--cache", type=Path, default=Path(".cache/extraction"), help="for the model's responses"
    )
    arguments = parser.parse_args()
    responses = arguments.cache / "responses.jsonl"
    if not responses.exists():
        arguments.cache.mkdir(parents=True, exist_ok=True)
        generate.write(arguments.data, responses.with_suffix(".draft"))
        responses.with_suffix(".draft").replace(responses)
    rows = [json.loads(line) for line in responses.read_text(encoding="utf-8").splitlines()]
    for part in arguments.parts:
        PARTS[part](rows)
        print()
