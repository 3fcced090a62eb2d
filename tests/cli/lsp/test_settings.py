"""A project's settings in the language server."""

import pytest
from lsprotocol import types

TABLE = "[tool.regraft]\n"


def test_settings_are_per_file_and_are_read_again(session, tmp_path):
    watching = types.DidChangeWatchedFilesClientCapabilities(dynamic_registration=True)
    able = types.WorkspaceClientCapabilities(did_change_watched_files=watching)
    with session(tmp_path, workspace=able) as editor:
        settings = TABLE + 'include-dirs = ["../lib"]'
        editor.write({"lib/ops.pdll": "Op a.b;", "a/pyproject.toml": settings})
        assert editor.type('#include "ops.pdll"', "a/r.pdll") == []
        [missing] = editor.type('#include "ops.pdll"', "r.pdll")
        assert missing.message.startswith("cannot find 'ops.pdll'")
        [asked] = editor.registrations
        assert "**/pyproject.toml" in str(asked.register_options)

        editor.write({"a/pyproject.toml": TABLE + "include = []"})
        event = types.FileEvent(
            editor.uri("a/pyproject.toml"), types.FileChangeType.Changed
        )

        async def tell():
            params = types.DidChangeWatchedFilesParams([event])
            editor.client.workspace_did_change_watched_files(params)

        editor.run(tell)
        editor.until("a/r.pdll", bool)
        fault = editor.client.diagnostics[editor.uri("a/r.pdll")][0]
        assert fault.message.startswith("in pyproject.toml:2:1: ")
        assert fault.related_information[0].location.uri == event.uri


@pytest.mark.parametrize("allowed", [False, True])
def test_a_projects_program_runs_only_if_allowed(session, tmp_path, allowed):
    program, ran = tmp_path / "bin/llvm-tblgen", tmp_path / "ran"
    with session(tmp_path, options={"allowProjectTblgen": allowed}) as editor:
        editor.write({"bin/llvm-tblgen": f"#!/bin/sh\ntouch '{ran}'", "ops.td": ""})
        program.chmod(0o755)
        for setting in ['tblgen = "bin/llvm-tblgen"', 'include-dirs = ["include"]']:
            editor.write({"pyproject.toml": TABLE + setting})
            assert editor.type("") == []
            said = [found.message for found in editor.type('#include "ops.td"')]
            assert any("--allow-project-tblgen" in m for m in said) != allowed
            assert ran.exists() == allowed
            ran.unlink(missing_ok=True)


def test_a_new_file_that_hides_an_include_is_noticed(session, tmp_path):
    with session(tmp_path, options={"includeDirs": ["lib"]}) as editor:
        editor.write({"lib/ops.pdll": "Constraint Good(x: Op);"})
        rule = '#include "ops.pdll"\nPattern { let r = op<a.b>; Good(r); erase r; }'
        assert editor.type(rule, "r.pdll") == []
        editor.write({"ops.pdll": ""})
        editor.type("", "ops.pdll")
        editor.until("r.pdll", bool)
        [fault] = editor.client.diagnostics[editor.uri("r.pdll")]
        assert "Good" in fault.message
