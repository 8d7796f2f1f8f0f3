"""Independent readers of our structured reports: dicom3tools, DCMTK and Orthanc."""

import json
import os
import shutil
import subprocess

from Testing.conftest import missing

# With both of its servers off, Orthanc opens no port at all; this script uses its REST API from inside.
_ORTHANC_SCRIPT = """
function Initialize()
  pcall(function()
    for path in io.lines("files.txt") do RestApiPost("/instances", io.open(path, "rb"):read("*a")) end
    for _, level in ipairs({"patients", "studies", "series"}) do
      io.open(level .. ".json", "w"):write(RestApiGet("/" .. level .. "?expand")):close()
    end
  end)
  RestApiPost("/tools/shutdown", "")
end
"""


def run(tool, *arguments, **options):
    program = shutil.which(tool, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin") or missing(f"{tool} is absent")
    done = subprocess.run([program, *arguments], capture_output=True, timeout=120, **options)
    output = (done.stdout + done.stderr).decode(errors="replace")
    assert done.returncode == 0, output
    return output


def assert_valid(report):
    verdict = run("dciodvfy", report)
    assert "ComprehensiveSR" in verdict
    assert "Error" not in verdict, verdict
    dump = run("dsrdump", report)
    assert "Comprehensive SR Document" in dump
    # DCMTK says of any UTF-8 file that it cannot check the characters.
    assert [line for line in dump.splitlines() if line[:2] in ("W:", "E:", "F:") and "VR checker" not in line] == []


def filed_by_orthanc(files, folder):
    """What a new Orthanc holds after it is sent ``files``: its patients, studies and series."""
    folder.mkdir()
    settings = {"HttpServerEnabled": False, "DicomServerEnabled": False, "LuaScripts": ["file.lua"]}
    (folder / "orthanc.json").write_text(json.dumps(settings))
    (folder / "file.lua").write_text(_ORTHANC_SCRIPT)
    (folder / "files.txt").write_text("\n".join(map(str, files)), encoding="utf-8")
    run("Orthanc", folder / "orthanc.json", cwd=folder)
    return [json.loads((folder / f"{level}.json").read_bytes()) for level in ("patients", "studies", "series")]
