"""The node as a process, between a sender and an archive."""

import random
import resource
import signal
import socket
import ssl
import stat
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydicom import uid

from MammoDensityLib import analyze, report
from MammoDensityLib.cli import main
from MammoDensityLib.reports.sr_predecessors import referenced_uids
from Testing.io.dicom_factory import mammogram_dataset
from Testing.pacs.network import HOST, Archive, Serving, free_port, running, saved, send, study, system_tool, until

pytestmark = pytest.mark.filterwarnings("ignore:Invalid value for VR")


@pytest.fixture(scope="module")
def unit(tmp_path_factory):
    """One destination is never up."""
    store, down = tmp_path_factory.mktemp("unit") / "store", f"DOWN@{HOST}:{free_port()}"
    with Archive() as archive, Serving(store, "--send", down, "--send", archive.address) as node:
        yield node, archive


def exam_of(node, images):
    [exam] = [each for each in report(node.store).exams if each.id == images[0].StudyInstanceUID]
    return exam


def delivered(node, archive, images, sent=None, times=1):
    assert set(send(node.port, sent or images)) == {0}
    node.finished(images, times)
    return until(lambda: archive.of(images)[times - 1 :])[0]


def test_a_study_gives_the_numbers_of_analyze_and_three_kinds_of_object(unit, tmp_path):
    node, archive = unit
    images = study("whole", AccessionNumber="A7", StationName="ROOM1", DeviceSerialNumber="42")
    delivered(node, archive, images)
    until(lambda: len(archive.of(images, "SEG")) == 4)
    assert (len(archive.of(images)), len(archive.of(images, "OT"))) == (1, 1)
    stored, [direct] = exam_of(node, images), analyze(saved(images, tmp_path)).exams
    assert stored.birads.probabilities == pytest.approx(direct.birads.probabilities, abs=1e-6)
    assert (stored.area, stored.review, stored.accession_number) == (direct.area, direct.review, "A7")
    assert (stored.images[0].station_name, stored.images[0].serial_number) == ("ROOM1", "42")
    until(lambda: not any((node.store / "inbox").iterdir()))
    assert "Doe" not in node.log
    assert "whole" not in node.log
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (node.store, *node.store.rglob("*"))} == {0}


def test_a_late_image_gives_a_report_of_all_four_that_names_the_first(unit, tmp_path):
    node, archive = unit
    images = study("late")
    first = delivered(node, archive, images, images[:3])
    assert "lacks L MLO" in first.to_json()
    second = delivered(node, archive, images, images[3:], times=2)
    assert referenced_uids(second, "PredecessorDocumentsSequence") == [first.SOPInstanceUID]
    assert len(referenced_uids(second, "CurrentRequestedProcedureEvidenceSequence")) == 4
    stored, [direct] = exam_of(node, images), analyze(saved(images, tmp_path)).exams
    assert (stored.vas.mean, stored.area) == (pytest.approx(direct.vas.mean, abs=1e-3), direct.area)
    assert "missing_views" not in stored.review_codes


def test_a_correction_replaces_its_image_and_the_name(unit):
    node, archive = unit
    images = study("corrected")
    first = delivered(node, archive, images)
    images[0].PatientName, images[0].PixelData = "Roe^Jane", study(density=70)[0].PixelData
    second = delivered(node, archive, images, images[:1], times=2)
    assert referenced_uids(second, "PredecessorDocumentsSequence") == [first.SOPInstanceUID]
    assert (second.PatientName, len(exam_of(node, images).images)) == ("Roe^Jane", 4)


def test_images_that_move_to_another_woman_leave_the_first(unit):
    node, archive = unit
    images = study("wrong")
    delivered(node, archive, images)
    old, new = images[0].StudyInstanceUID, uid.generate_uid()
    for image in images:
        image.PatientID, image.StudyInstanceUID = "right", new
    delivered(node, archive, images)
    until(lambda: node.log.count(f"Study {old}: ") == 2)
    assert {"wrong", "right"} & {exam.patient_id for exam in report(node.store).exams} == {"right"}


def test_repeats_and_our_own_outputs_start_nothing(unit):
    node, archive = unit
    images, after = study("twice"), study("after")
    delivered(node, archive, images, images + images[:2])
    until(lambda: len(archive.of(images, "SEG")) == 4)
    own = [each for modality in ("SR", "OT", "SEG") for each in archive.of(images, modality)]
    assert set(send(node.port, images + own)) == {0}
    delivered(node, archive, after)
    assert node.log.count(f"Study {images[0].StudyInstanceUID}: ") == 1
    assert len(exam_of(node, images).images) == 4


def test_the_prior_comes_from_the_store_unless_the_id_is_another_womans(unit):
    node, archive = unit
    prior, now = study("again", "20220301", 70), study("again", "20240301", 10)
    other = study("again", "20250301", 70, PatientName="Poe^Ann")
    delivered(node, archive, prior)
    assert "since her prior exam" in delivered(node, archive, now).to_json()
    assert "since her prior exam" not in delivered(node, archive, other).to_json()
    assert exam_of(node, now).change.prior_id == prior[0].StudyInstanceUID
    assert exam_of(node, other).change is None
    assert "shared_id" in exam_of(node, other).review_codes


def test_a_bad_study_stops_no_other_and_no_uid_is_a_path(unit):
    node, archive = unit
    bad = study("bad", StudyInstanceUID="../../escaped")
    bad[0].SOPInstanceUID = "../../escaped"
    for image in bad:
        image.PixelData = image.PixelData[:100]
    send(node.port, bad)
    node.finished(bad)
    delivered(node, archive, study("good"))
    assert sum("escaped" in item.path for item in report(node.store).skipped) == 4
    assert not [*node.store.parent.parent.glob("escaped*"), *node.store.parent.rglob("escaped*")]


def test_every_kind_of_transfer_syntax_is_stored_and_read(unit):
    node, _ = unit
    pixels, study_uid = study()[1].pixel_array, uid.generate_uid()
    syntaxes = [
        *(uid.ImplicitVRLittleEndian, uid.ExplicitVRBigEndian, uid.DeflatedExplicitVRLittleEndian, uid.RLELossless),
        *(uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless),
    ]
    images = [mammogram_dataset(pixels, each, PatientID="syntax", StudyInstanceUID=study_uid) for each in syntaxes]
    assert send(node.port, images) == [0] * len(syntaxes)
    node.finished(images)
    assert len(exam_of(node, images).images) == len(syntaxes)


def test_four_senders_at_once_lose_nothing_and_new_software_is_logged(unit):
    node, archive = unit
    studies = [study(f"S{n}", f"2024040{n + 1}", StationName="ROOM2", SoftwareVersions=f"v{n // 3}") for n in range(4)]
    with ThreadPoolExecutor(4) as senders:
        assert [*senders.map(lambda images: send(node.port, images), studies)] == [[0] * 4] * 4
    until(lambda: all(map(archive.of, studies)))
    until(lambda: "new software version, v1" in node.log)


def test_a_second_node_on_the_store_is_refused(unit, capsys):
    assert main(["serve", "--store", str(unit[0].store), "--port", "0"]) == 1
    assert "is using the store" in capsys.readouterr().err


def test_after_kills_at_any_moment_the_archive_has_one_report_for_each_study(tmp_path):
    studies, port, moments = [study(f"K{n}") for n in range(4)], free_port(), random.Random(0)
    options = "--send", f"PACS@{HOST}:{port}"
    with Serving(tmp_path / "store", *options, wait=30) as node:
        assert set(send(node.port, [image for images in studies for image in images][:-2])) == {0}
    with Archive(port) as archive:
        for sent in studies[-1][2:], [], []:
            with Serving(tmp_path / "store", *options, wait=2 if sent else 0) as node:
                assert not sent or send(node.port, sent) == [0, 0]
                time.sleep(moments.uniform(1, 2.5))
        with Serving(tmp_path / "store", *options) as node:
            until(lambda: not any(node.store.glob("*box/*")))
            assert node.stop(signal.SIGINT) == 0
        assert [[len(archive.of(each, kind)) for kind in ("SR", "OT", "SEG")] for each in studies] == [[1, 1, 4]] * 4
    assert [len(exam.images) for exam in report(node.store).exams] == [4] * 4


def test_a_full_disk_a_stranger_and_a_destination_that_is_down_and_then_refuses(tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000))

    port, images = free_port(), study()
    options = "--allow", f"SCANNER@{HOST}", "--send", f"PACS@{HOST}:{port}", "--outputs", "sr", "seg"
    with Serving(tmp_path / "store", *options, preexec_fn=small_disk) as node:
        assert send(node.port, images, title="STRANGER") is None
        assert send(node.port, study(rows=1300)[:1]) == [0xA700]
        assert not any((node.store / "inbox").iterdir())
        assert send(node.port, images) == [0] * 4
        until(lambda: "does not answer" in node.log)
        refusals = iter([0xA700])
        with Archive(port, lambda dataset: next(refusals, 0)) as archive:
            until(lambda: len(archive.objects) == 5)
            assert [each.Modality for each in archive.objects.values()] == ["SEG"] * 4 + ["SR"]
        with socket.create_connection((HOST, node.port)):
            assert node.stop() == 0
        assert "Traceback" not in node.log


def test_dcmtk_sends_and_receives(tmp_path):
    port, kept = free_port(), tmp_path / "kept"
    kept.mkdir()
    with (
        running([system_tool("storescp"), "-od", kept, port], port, tmp_path),
        Serving(tmp_path / "store", "--send", f"STORESCP@{HOST}:{port}") as node,
    ):
        subprocess.run([system_tool("echoscu"), HOST, str(node.port)], check=True)
        folder = saved(study(), tmp_path / "exam")
        subprocess.run([system_tool("storescu"), HOST, str(node.port), *folder.iterdir()], check=True)
        until(lambda: len([*kept.iterdir()]) == 6)


def test_tls_both_ways_and_a_stalled_caller_holds_up_nobody(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    subject = "-subj", "/CN=test", "-addext", f"subjectAltName=IP:{HOST}"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate]
    subprocess.run([*command, *subject], check=True, capture_output=True)
    client, anonymous = (ssl.create_default_context(cafile=certificate) for _ in range(2))
    server = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    for context in client, server:
        context.load_cert_chain(certificate, key)
    images, tls = study(), ("--tls-cert", certificate, "--tls-key", key, "--tls-ca", certificate)
    with (
        Archive(tls=server) as archive,
        Serving(tmp_path / "store", "--send", archive.address, *tls) as node,
        socket.create_connection((HOST, node.port)),
    ):
        assert send(node.port, images) is None
        assert send(node.port, images, tls_args=(anonymous, HOST)) is None
        assert send(node.port, images, tls_args=(client, HOST)) == [0] * 4
        until(lambda: archive.of(images))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--bind", "0.0.0.0"], "add --allow"),
        (["--send", "PACS@127.0.0.1"], "--send is AET@HOST:PORT"),
        (["--allow", "127.0.0.1"], "--allow is AET@HOST"),
        (["--ae-title", "A" * 17], "1 to 16"),
        (["--wait", "nan"], "--wait is from 0"),
        (["--tls-ca", "absent.pem"], "--tls-cert"),
        ([], "holds other files"),
    ],
)
def test_what_cannot_be_right_is_refused_before_it_listens(tmp_path, capsys, options, message):
    (tmp_path / "letter.txt").touch()
    assert main(["serve", "--store", str(tmp_path), *options]) == 1
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["letter.txt"]
