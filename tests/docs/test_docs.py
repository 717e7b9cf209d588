"""The manual's commands, as written. Tiny checkpoints stand in folders named like the Hub's models."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
import typer

from processes import RAZBOR, environment
from razbor.cli.main import app
from razbor.client.definitions import task_from
from razbor.contracts.model import DEFAULT_EMBEDDER, DEFAULT_MODEL
from web.served import serving

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), *(ROOT / "examples").glob("*/README.md")]
# A page may use what those before it have made. The last one erases things.
ORDER = ("README", "jobs", "learning", "reviews", "desk", "forms", "extraction", "match", "http", "training")
# These install, build or measure. The server that `razbor up` would start is running already.
NOT_RUN = re.compile(r"(make|pip|apt|docker|printf|razbor up|python( -m)? benchmarks|(\w+=\w+ )?pytest)\b")


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    return [(language, code) for language, code in found if language in languages]


def script_of(page, folder):
    lines = []
    for number, (language, code) in enumerate(blocks(page, "sh", "python")):
        if language == "python":
            (folder / f"block_{number}.py").write_text(code, encoding="utf-8")
            lines.append(f'env "${{SERVERS[@]}}" python block_{number}.py <<< roads')
        else:
            lines += [line for line in code.splitlines() if not NOT_RUN.match(line)]
    return "\n".join(lines)


def test_every_command_and_program_runs_as_written(new_settings, tiny_model, tiny_embedder, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    stand_ins = {
        DEFAULT_MODEL: tiny_model,
        "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1": tiny_model,
        DEFAULT_EMBEDDER: tiny_embedder,
    }
    for name, folder in stand_ins.items():
        shutil.copytree(folder, tmp_path / name)
    settings = new_settings()
    with serving("up", settings, tmp_path) as server:
        urls = server.client.session.settings
        servers = f"SERVERS=('RAZBOR_DATABASE_URL={urls.database_url}' 'RAZBOR_BROKER_URL={urls.broker_url}')"
        variables = environment(settings) | {
            "HF_HUB_OFFLINE": "1",
            "HOME": str(tmp_path),
            "no_proxy": "127.0.0.1",
        }
        variables["PATH"] = f"{Path(RAZBOR).parent}:{variables['PATH']}"
        for page in sorted(
            PAGES, key=lambda page: (*ORDER, page.stem).index(page.stem) + (page.stem == "operations")
        ):
            script = f'{servers}\ncurl() {{ command curl --fail "$@"; }}\n{script_of(page, tmp_path)}'
            for program in tmp_path.glob("block_*.py"):
                program.write_text(program.read_text().replace("http://127.0.0.1:8000", server.url))
            command = ["bash", "-exo", "pipefail", "-c", script.replace("http://127.0.0.1:8000", server.url)]
            done = subprocess.run(
                command, cwd=tmp_path, env=variables, capture_output=True, text=True, timeout=400
            )
            assert done.returncode == 0, f"{page.name}: {done.stderr[-2_000:]}"
    assert all(
        (tmp_path / made).exists() for made in ("out.xlsx", "report.html", "city-2", "ru-jev", "restored")
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_commands_links_and_task_files_named_in_a_page_exist(page, tmp_path):
    text = page.read_text(encoding="utf-8")
    for line in re.findall(
        r"(?:`|^|bin/)razbor ([a-z-][^`\n#|]*)",
        "\n".join(re.findall(r"```.*?```|`[^`]+`", text, re.DOTALL)),
        re.MULTILINE,
    ):
        command, words = typer.main.get_command(app), line.split()
        while words and words[0] in getattr(command, "commands", ()):
            command = command.commands[words.pop(0)]
        flags = {"--help"} | {flag for parameter in command.params for flag in parameter.opts}
        assert command.name or words[0] in flags, line
        assert set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", " ".join(words))) <= flags, line
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if heading:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", own).lower().replace(" ", "-") for own in headings], (
                heading
            )
    for _, code in blocks(page, "yaml"):
        (tmp_path / "task.yaml").write_text(code, encoding="utf-8")
        assert task_from(tmp_path / "task.yaml").name
