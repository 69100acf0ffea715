import json

import pytest
from lsprotocol import types

from tests.support.editor import PLAIN, VS_CODE, editor
from tests.support.probing import function, until

pytestmark = pytest.mark.asyncio(loop_scope="session")

CONDITIONAL = f'#include "flag.h"\n#if FLAG\n{function("f", "todo_on")}#else\n{function("f", "todo_off")}#endif\n'


def saved(editor, path, text):
    kind = types.FileChangeType.Changed if path.exists() else types.FileChangeType.Created
    path.write_text(text)
    editor.notify(types.WORKSPACE_DID_CHANGE_WATCHED_FILES, {"changes": [{"uri": path.as_uri(), "type": kind.value}]})


async def becomes(buffer, expected):
    """For changes that leave the buffer's version as it is: the request shows that the server has seen them."""
    await buffer.ask("codeLens")
    assert await buffer.marked() == expected


async def test_a_header_that_appears_or_changes_on_disk(either, tmp_path):
    buffer = either.open(tmp_path / "a.c", CONDITIONAL)
    assert await buffer.marked() == ["todo_off"]
    saved(either, tmp_path / "flag.h", "#define FLAG 1\n")
    await becomes(buffer, ["todo_on"])
    saved(either, tmp_path / "flag.h", "#define FLAG 0\n")
    await becomes(buffer, ["todo_off"])


async def test_a_header_that_appears_elsewhere_in_the_project(plain, tmp_path):
    buffer = plain.open(tmp_path / "a.c", CONDITIONAL)
    assert await buffer.marked() == ["todo_off"]
    (tmp_path / "include").mkdir()
    saved(plain, tmp_path / "include/flag.h", "#define FLAG 1\n")
    await becomes(buffer, ["todo_on"])


async def test_a_pull_notices_a_changed_header_without_a_watcher(vs_code, tmp_path):
    buffer = vs_code.open(tmp_path / "a.c", CONDITIONAL)
    assert await buffer.marked() == ["todo_off"]
    (tmp_path / "flag.h").write_text("#define FLAG 1\n")
    assert await buffer.marked() == ["todo_on"]


async def test_an_unsaved_header_wins_until_it_is_closed(either, tmp_path):
    (tmp_path / "flag.h").write_text("#define FLAG 0\n")
    buffer, header = either.open(tmp_path / "a.c", CONDITIONAL), either.open(tmp_path / "flag.h", "#define FLAG 0\n")
    assert await buffer.marked() == ["todo_off"]
    header.retype("0", "1")
    await becomes(buffer, ["todo_on"])
    header.close()
    await becomes(buffer, ["todo_off"])


async def test_the_editor_is_asked_to_watch_and_to_refresh(vs_code, tmp_path):
    await vs_code.open(tmp_path / "a.c", CONDITIONAL).idle()
    assert "fuselens.toml" in str(vs_code.registrations)
    vs_code.refreshes.clear()
    before = vs_code.client.diagnostic_refresh_count
    saved(vs_code, tmp_path / "flag.h", "#define FLAG 1\n")
    await until(lambda: len(set(vs_code.refreshes)) == 2 and vs_code.client.diagnostic_refresh_count > before)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("fuselens.toml", 'defines = ["FLAG"]'),
        ("compile_flags.txt", "-DFLAG\n"),
        ("compile_commands.json", json.dumps([{"directory": ".", "file": "a.c", "command": "cc -D FLAG=1 a.c"}])),
    ],
)
async def test_a_new_settings_file_takes_effect(plain, tmp_path, name, text):
    buffer = plain.open(tmp_path / "a.c", CONDITIONAL)
    assert await buffer.marked() == ["todo_off"]
    saved(plain, tmp_path / name, text)
    await becomes(buffer, ["todo_on"])


@pytest.mark.parametrize("name", ["builddir/compile_commands.json", "build/arm/compile_commands.json", "out/db.json"])
async def test_the_status_follows_the_target_of_a_database(vs_code, tmp_path, name):
    (tmp_path / "fuselens.toml").write_text(f'compile-commands = "{name}"' if name == "out/db.json" else "")
    buffer = vs_code.open(tmp_path / "a.c", function("f"))
    assert (await buffer.idle()).target["triple"] == ""
    assert "json" in str(vs_code.registrations)
    (tmp_path / name).parent.mkdir(parents=True)
    for compiler, machine in [("arm-none-eabi-gcc", "arm"), ("riscv64-unknown-elf-gcc", "riscv64")]:
        entry = {"directory": str(tmp_path), "file": "a.c", "command": f"{compiler} -c a.c"}
        saved(vs_code, tmp_path / name, json.dumps([entry]))
        await buffer.ask("codeLens")
        target = (await buffer.idle()).target
        assert target["triple"].startswith(machine) and compiler in target["reason"]


async def test_a_bad_settings_file_is_named_once_and_analysis_goes_on(vs_code, tmp_path):
    (tmp_path / "fuselens.toml").write_text("hints = true\nlens = false\n")
    buffer = vs_code.open(tmp_path / "a.c", function("f", "todo_a"))
    buffer.retype("todo_a", "todo_b")
    assert await buffer.marked() == ["todo_b"]
    (message,) = vs_code.client.messages
    assert "fuselens.toml:2: unknown setting `lens`; did you mean `lenses`?" in message.message


async def test_each_folder_has_its_own_settings_which_win_over_the_file(tmp_path, probes):
    one, two, three = folders = [tmp_path / name for name in ("one", "two", "three")]
    (tmp_path / "fuselens.toml").write_text('[levels]\nprobe = "hint"')
    async with editor([one, two], VS_CODE, probes.environment) as started:
        for folder, level in [(two, "error"), (three, "off")]:
            started.client.set_configuration(
                {"levels": {"probe": level}}, section="fuselens", scope_uri=folder.as_uri()
            )
        started.notify(types.WORKSPACE_DID_CHANGE_CONFIGURATION, {"settings": None})
        buffers = [started.open(folder / "a.c", function("f", "todo_a")) for folder in folders]
        assert [[each.severity for each in await buffer.diagnostics("probe")] for buffer in buffers] == [[4], [1], [4]]
        event = {"added": [{"uri": three.as_uri(), "name": "three"}], "removed": []}
        started.notify(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS, {"event": event})
        await becomes(buffers[2], [])


async def test_settings_given_at_the_start_or_pushed_later(tmp_path, probes):
    async with editor([tmp_path], PLAIN, probes.environment, {"settings": {"defines": ["FLAG"]}}) as started:
        buffer = started.open(tmp_path / "a.c", CONDITIONAL)
        assert await buffer.marked() == ["todo_on"]
        started.notify(types.WORKSPACE_DID_CHANGE_CONFIGURATION, {"settings": {"fuselens": {"hints": "no", "path": 1}}})
        await becomes(buffer, ["todo_off"])
        assert [each.message for each in started.client.messages] == [
            "Fuselens: in the editor's settings, `hints` must be true or false"
        ]
