"""The first run, and what the panel says when something goes wrong."""

import os

import slicer
from MammoDensitySlicer import dependencies

from MammoDensityLib.models.published import DINOV2_SMALL, cached_file
from Testing.desktop import steps


async def test_the_first_run_names_the_packages_the_download_and_the_terms(user):
    await steps.load(user, steps.phantom(user))
    dependencies.LOWEST_VERSIONS["onnxruntime"], dependencies.has_backbone = "999", lambda: False
    await user.click(user.panel.analyze_button)
    dialog = await user.dialog()
    assert all(words in user.text(dialog) for words in ("onnxruntime", "88 MB", "huggingface.co", "non-commercial"))
    await user.click(user.button("Cancel", dialog))
    await user.finish()
    assert "Nothing was installed" in user.text()


async def test_a_blocked_download_is_mended_from_the_panel(user):
    await steps.load(user, steps.phantom(user))
    expected = await steps.analyze(user)
    user.logic.cancel()
    from_the_browser = cached_file(DINOV2_SMALL)
    os.environ |= {"HF_HUB_CACHE": str(user.home / "empty"), "HF_HUB_OFFLINE": "1"}
    await user.click(user.panel.analyze_button)
    await user.finish()
    user.photograph("blocked")
    assert "The Settings tab can take the file" in user.panel.activity.error.text
    assert "command line" not in user.text()
    await user.pick_tab("Settings")
    await user.click(user.panel.settings.file_button)
    await user.choose_path(from_the_browser)
    await user.finish()
    user.photograph("settings")
    await user.pick_tab("Study")
    assert await steps.analyze(user) == expected


async def test_a_killed_worker_is_called_so_and_the_message_goes_with_its_scene(user):
    folder = steps.phantom(user)
    await steps.load(user, folder)
    await steps.analyze(user)
    user.logic.cancel()
    marker = user.home / "pid"
    (user.home / "sitecustomize.py").write_text(f"import os; open({str(marker)!r}, 'w').write(str(os.getpid()))")
    os.environ["PYTHONPATH"] += os.pathsep + str(user.home)
    await user.click(user.panel.analyze_button)
    os.kill(int(await user.until(lambda: marker.exists() and marker.read_text())), 9)
    await user.finish()
    assert user.panel.activity.error.text.startswith("The analysis process was killed or crashed")
    assert "exit code" not in user.text()
    slicer.mrmlScene.Clear()
    await user.rest()
    assert "killed" not in user.text()
    await steps.load(user, folder)
    await steps.analyze(user)
